# Payments that are reported each working day, rolled up by month. All data is synthetic.
name: payments
periods: {frequency: day, from: 2024-05-01, to: 2024-05-31, weekdays: mon-fri, except: holidays.csv}
owners: [payments@example.org]

datasets:
  payments:
    file: deliveries/{period}.csv
    columns: {bank: text, amount: integer}
    deadline: 10h
  change: {periods: {from: 2024-05-03}}
  monthly: {periods: {frequency: month}}

processes:
  compare:
    reads: [payments, payments@-1 as day_before]
    writes: [change]
    sql: SELECT bank, payments.amount - day_before.amount AS change FROM payments JOIN day_before USING (bank)
  roll_up:
    reads: [payments]
    writes: [monthly]
    sql: SELECT bank, count(DISTINCT _period) AS days, sum(amount) AS amount FROM payments GROUP BY bank ORDER BY bank
