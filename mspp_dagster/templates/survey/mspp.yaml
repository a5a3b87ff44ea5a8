# yaml-language-server: $schema=mspp.schema.json
periods: {frequency: month, from: 2025-01, to: 2025-03}  # Without `to`, periods go on as time passes.

datasets:
  sales:
    file: deliveries/sales_{period}.csv  # The two files that are there hold synthetic data.
    columns: {region: text, shop: text, amount: "decimal(12,2)"}
    key: [shop]
  totals: {key: [region]}

processes:
  sum_sales:
    reads: [sales]
    writes: [totals]
    sql: SELECT region, sum(amount) AS amount FROM sales GROUP BY region ORDER BY region
  accept_totals:
    kind: virtual
    sets: {totals: {acceptance: accepted}}
