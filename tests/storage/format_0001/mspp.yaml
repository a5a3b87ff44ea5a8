# A stored project that every later release must open unchanged. Its data is synthetic.
name: stored
periods: {from: 2020, to: 2021}
statuses: {checked: [unknown, good]}
datasets:
  flow: {file: "in/{period}_*.csv", columns: {region: text, n: integer}, key: region, read: {missing: NA}}
  prices: {file: prices.csv, period_column: year}
  survey: {periods: none, file: survey.csv}
  total: {}
processes:
  collect: {kind: external, writes: survey}
  check: {reads: flow, python: "checks:check", sets: {flow: {checked: good}}}
  add_up:
    reads: [flow, prices]
    writes: total
    sql: SELECT '{{ period }}' AS year, sum(n * price) AS value FROM flow, prices
    notify: team@example.org
  archive: {kind: virtual, sets: {total: {acceptance: archival}}}
