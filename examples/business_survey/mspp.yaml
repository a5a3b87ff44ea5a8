# A quarterly survey of turnover, grossed up to a business register. All data is synthetic.
name: survey
periods: {frequency: quarter, from: 2024-Q1, to: 2024-Q2}

datasets:
  register:
    periods: none
    file: register.csv
    columns: {firm: text, sector: text, employees: integer}
    key: [firm]
  returns:
    file: returns/{period}/*.csv
    resubmitted: last
    columns: {firm: text, turnover: integer}
    key: [firm]
  estimates: {key: [sector]}

processes:
  estimate:
    reads: [returns, register pinned]
    writes: [estimates]
    sql: |
      SELECT sector, count(turnover) AS respondents,
             sum(turnover) * sum(employees) // sum(employees) FILTER (turnover IS NOT NULL) AS turnover
      FROM register LEFT JOIN returns USING (firm)
      GROUP BY sector ORDER BY sector

quality:
  raw_returns:
    reads: [returns, register pinned]
    rules:
      plausible: turnover <= 500 * (SELECT employees FROM register WHERE register.firm = returns.firm)
    dimensions:
      accuracy:
        metric: plausible.passed / plausible.total
        assess: {normal: [1, 1], critical: [0, 1]}
