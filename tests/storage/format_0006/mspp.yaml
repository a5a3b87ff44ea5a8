# A stored project that every later release must open unchanged. Its data is synthetic.
name: stored
periods: {from: 2020, to: 2022}
concepts: {firm: identifier, sector: stratum, turnover: measure}
datasets:
  register:
    periods: none
    file: register.csv
    columns: {firm: {type: text, concept: firm}, weight: integer}
  sales:
    renamed_from: returns
    file: "{period}.csv"
    columns:
      firm: {type: text, concept: firm}
      sector: {type: text, concept: sector}
      turnover: {type: integer, concept: turnover}
    key: firm
  total: {}
  levy: {}
processes:
  add_up:
    reads: [sales as returns, register pinned]
    writes: total
    sql: SELECT sum(turnover * weight) AS value FROM returns JOIN register USING (firm)
  charge: {reads: total, writes: levy, python: "levy:charge", uses: rate.txt}
  flash: {kind: virtual, release: flash, sets: {total: {acceptance: accepted}}}
quality:
  Raw returns:
    reads: sales
    scopes: sector
    rules: {plausible: turnover < 1000}
    dimensions:
      accuracy:
        metric: plausible.passed / plausible.total
        assess: {normal: [1, 1], critical: [0, 1]}
        actions: [{end: critical, type: alert}]
workflows:
  visits:
    log: {instance: firm, task: step, time: at}
