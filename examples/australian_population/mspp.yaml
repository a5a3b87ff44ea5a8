# Population growth of Australia's states since the 2021 census. README.md says where the workbook comes from.
name: australia
periods: {frequency: quarter, from: 2021-Q3, to: 2025-Q4}

datasets:
  workbook:
    title: ABS table 2, with a column for each series
    file: deliveries/310102.xlsx
    read: {sheet: Data1, header: 10}
    period_column: Series ID  # The heading that stands above the dates.
  series: {periods: none, file: series.csv, key: [series]}
  components:
    key: [state]
    columns: {state: text, natural_increase: integer, overseas: integer, interstate: integer, change: integer}
  growth: {periods: {from: 2021-Q2}, key: [state]}
  bulletin: {key: [state]}

processes:
  reshape:
    reads: [workbook, series]
    writes: [components]
    sql: |
      WITH cells AS (UNPIVOT workbook ON COLUMNS(* EXCLUDE "Series ID") INTO NAME series VALUE persons)
      PIVOT (SELECT state, component, persons FROM cells JOIN series USING (series))
      ON component IN ('natural_increase', 'overseas', 'interstate', 'change') USING sum(persons)
  open_growth:
    periods: {to: 2021-Q2}
    reads: [series]
    writes: [growth]
    sql: SELECT DISTINCT state, 0 AS persons FROM series
  add_quarter:
    periods: {from: 2021-Q3}
    reads: [components, growth@-1 as previous]
    writes: [growth]
    sql: SELECT state, persons + change AS persons FROM previous LEFT JOIN components USING (state)
  approve_growth:
    kind: virtual
    roles: [approver]
    sets: {growth: {acceptance: accepted}}
  write_bulletin:
    reads: [components, growth]
    requires: {growth: {acceptance: [accepted]}}
    writes: [bulletin]
    sql: SELECT state, change, persons AS since_census FROM components JOIN growth USING (state) ORDER BY state

quality:
  accounts:
    reads: [components]
    rules:
      every_state: count(*) = 9
      adds_up: natural_increase + overseas + coalesce(interstate, 0) = change
      # Australia includes the other territories, which have no series. So these two hold only nearly.
      moves_cancel: abs(sum(interstate)) <= 50
      states_make_australia: abs(sum(if(state = 'AUS', -change, change))) <= 200
    dimensions:
      consistency:
        metric: every_state.failed + adds_up.failed + moves_cancel.failed + states_make_australia.failed
        assess: {normal: [0, 0], critical: [1, 12]}
