# A monthly price index with annual weights, chained on last December. All data is synthetic.
name: prices
periods: {frequency: month, from: 2023-12, to: 2025-03}

datasets:
  prices:
    file: prices.csv
    period_column: month
    columns: {month: text, item: text, price: "decimal(9,2)"}
    key: [item]
  weights:
    periods: {frequency: year, from: 2023, to: 2024}
    file: weights.csv
    period_column: year
    columns: {year: integer, item: text, weight: "decimal(4,3)"}
    key: [item]
  price_index: {columns: {level: "decimal(9,3)"}}

processes:
  set_base:
    periods: {to: 2023-12}
    writes: [price_index]
    sql: SELECT 100 AS level
  chain:
    periods: {from: 2024-01}
    reads: [prices, prices@year-1.last as december, weights@year-1, price_index@year-1.last as link]
    writes: [price_index]
    sql: |
      SELECT round((SELECT level FROM link) * sum(weight * prices.price / december.price), 3)::DECIMAL(9,3) AS level
      FROM weights JOIN prices USING (item) JOIN december USING (item)
  release_flash: {kind: virtual, release: flash, sets: {price_index: {acceptance: accepted}}}
  release_final: {kind: virtual, release: final, sets: {price_index: {acceptance: accepted}}}
  release_revision: {kind: virtual, release: revised, sets: {price_index: {acceptance: accepted}}}
