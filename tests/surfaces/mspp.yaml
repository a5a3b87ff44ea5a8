# Every kind of source, process, quality subject, linkage pair and workflow. Its data is synthetic.
name: surfaces
periods: {from: 2020, to: 2021}
owners: owner@example.org
statuses: {checked: [unknown, good]}
settings: {quiet: 0s, workers: 1, connections: {office: "sqlite:///office.db"}}
schedules: {nightly: {cron: 0 6 * * *, datasets: total}}
concepts:
  firm: identifier
  country: identifier
  number: identifier
  national_id: {role: identifier, parts: [country, number]}
  sector: {role: stratum, hierarchy: sectors}
  turnover: {role: measure, aggregates: [sum, mean]}
  day: time
  since: valid_from
  until: valid_to
linkage: {tables: {credit: [loans, pledges]}, minimum_identifiers: 1}
datasets:
  sales:
    group: sources
    file: "sales_{period}.csv"
    columns: {firm: {concept: firm}, sector: {concept: sector}, turnover: {concept: turnover}, day: {type: date, concept: day}}
    key: firm
    deadline: 20d
  register:
    periods: none
    file: register.csv
    columns:
      firm: {concept: firm}
      country: {concept: country, party: owner}
      number: {concept: number, party: owner}
      since: {type: date, concept: since}
      until: {type: date, concept: until}
  sectors: {periods: none, file: sectors.csv}
  loans:
    periods: none
    file: register.csv
    columns: {country: {concept: country, party: debtor}, number: {concept: number, party: debtor}}
  pledges: {periods: none, file: sales_2020.csv, columns: {firm: {concept: firm}, note: {concept: sector}}, optional_columns: note}
  stacked: {periods: none, file: "sales_*.csv", key: firm, resubmitted: last, columns: {firm: text, _file: text}}
  prices:
    file: prices.txt
    period_column: year
    read: {encoding: cp1250, delimiter: ;, decimal: ",", date_format: "%d.%m.%Y", missing: NA, header: 2}
  fixed: {periods: none, file: fixed.txt, read: {widths: [1, 2], header: false}, columns: {code: text, n: integer}}
  zipped: {periods: none, file: rows.zip, read: {member: rows.xml, record: row}}
  sheet: {periods: none, file: book.xlsx, read: {sheet: Rows, skip: 1}}
  late: {file: "late_{period}.csv", columns: {n: integer}}
  extra: {periods: none, file: extra.csv, optional: true, columns: {n: integer}}
  survey: {periods: none, file: sectors.csv}
  staff: {connection: office, table: staff, period_column: year}
  queried: {periods: none, connection: office, query: SELECT n FROM staff}
  borrowed: {periods: none, project: ../other, dataset: lent}
  called: {periods: none, connection: office, table: staff}
  total: {key: sector}
  first: {periods: {from: 2021}}
  second: {periods: {from: 2021}}
  levy: {}
  copied: {periods: none}
processes:
  collect: {kind: external, writes: survey}
  add_up:
    reads: [sales, register pinned]
    writes: total
    sql: SELECT sector, '{{ period }}' AS year, sum(turnover) AS value FROM sales GROUP BY ALL ORDER BY ALL
    notify: team@example.org
  split: {reads: [total@-1..0 as totals, extra], writes: [first, second], sql: {first: FROM totals, second: FROM totals LIMIT 1}}
  charge: {reads: total, writes: levy, python: "steps:charge", uses: fixed.txt}
  check: {reads: sales, python: "checks:check", on_start: {sales: {checked: unknown}}, on_result: {0: {sales: {checked: good}}}}
  copy: {reads: sectors, writes: copied, command: [sh, copy.sh]}
  call: {writes: called, procedure: {connection: office, name: prepare}, auto: false}
  accept: {kind: virtual, release: flash, sets: {total: {acceptance: accepted}}}
  send: {reads: total, requires: {total: {acceptance: accepted}}, publish: {connection: office, table: totals}}
quality:
  returns:
    reads: [sales, register]
    scopes: sector
    rules:
      plausible: {sql: turnover < 1000, nulls: skip}
      known: firm IN (SELECT firm FROM register)
      once: {unique: firm}
      elsewhere: {english: The firm has answered.}
    dimensions:
      accuracy:
        metric: plausible.passed / plausible.total
        assess: {normal: [1, 1], critical: [0, 1]}
        contexts: {publication: {assess: {normal: [0.5, 1], warning: [0, 0.5]}}}
        actions: [{end: critical, type: alert}, {end: critical, type: email, params: {email_address: a@example.org}}]
  by_query: {reads: total, sql: SELECT value FROM total, rules: {positive: value > 0}}
  in_register: {reads: sales, dimensions: {coverage: {linkage: register, assess: {normal: [0.5, 1], critical: [0, 0.5]}}}}
workflows:
  visits:
    log: {instance: firm, task: step, time: at}
    flow: {call: visit}
    ends_with: visit
    slas: {quick: {within: 1h}}
  orders:
    events: {time: at, type: step, fields: {firm: text}}
    sources: {calls: {follow: visits.csv}, rows: {connection: office, table: steps, cursor: id}}
    entities: {purchase: {key: firm, attributes: {status: text}}}
    mappings:
      called: {event: call, changes: purchase, set: {status: called}}
      visited: {event: visit, changes: purchase, set: {status: visited}}
      opened: {entity: purchase, operation: insert, starts: [instance, Serve]}
      closed: {entity: purchase, when: status = 'visited', ends: [Serve, instance]}
