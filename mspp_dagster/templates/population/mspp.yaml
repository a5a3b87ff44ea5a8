# A quarterly population balance for Poland's 16 voivodships. All its data is synthetic.
name: population
periods: {frequency: quarter, from: 2014-Q1, to: 2015-Q4}
owners: [demography@example.org]
include: [quality.yaml, linkage.yaml, ordering.yaml]

statuses:
  completeness: [unknown, complete, incomplete]

datasets:
  regions:
    title: Voivodships
    group: sources
    periods: none
    file: regions.csv
    columns: {region: text, name: text}
    key: [region]
  opening:
    title: Population at the end of 2013
    group: sources
    periods: none
    file: opening.csv
    columns: {region: text, population: integer}
    key: [region]
  births:
    title: Births
    group: sources
    file: deliveries/births_{period}.csv
    columns: {record: text, date: date, region: text, sex: text}
    key: [record]
    deadline: 20d
  deaths:
    title: Deaths
    group: sources
    file: deliveries/deaths_{period}.csv
    columns:
      record: text
      date: {type: date, concept: day}
      region: {type: text, concept: region}
      sex: text
      age: {type: integer, concept: age}
      person: {type: text, concept: person}
    key: [record]
    deadline: 20d
  migrations:
    title: Migrations
    group: sources
    description: Moves between voivodships. An empty origin or destination is another country.
    file: deliveries/migrations_{period}.csv
    columns:
      record: text
      date: {type: date, concept: day}
      origin: text
      destination: text
      person: {type: text, concept: person}
    key: [record]
    deadline: 30d
  balance:
    title: Population balance
    periods: {from: 2013-Q4}
    key: [region]
    deadline: 45d
  birth_rates: {title: Birth rates, group: indicators, key: [region]}
  death_rates: {title: Death rates, group: indicators, key: [region]}
  migration_rates: {title: Migration rates, group: indicators, key: [region]}

processes:
  collect_migrations:
    title: Collect the migrations
    kind: external
    writes: [migrations]
  check_births:
    title: Check that the births are complete
    reads: [births, regions]
    python: completeness:every_region_reported
    on_result:
      0: {births: {completeness: complete}}
      10: {births: {completeness: incomplete}}
  open_balance:
    periods: {to: 2013-Q4}
    reads: [opening]
    writes: [balance]
    sql: SELECT region, population FROM opening
  prepare_balance:
    title: Prepare the population balance
    periods: {from: 2014-Q1}
    reads: [births, deaths, migrations, balance@-1 as previous]
    requires: {births: {completeness: [complete]}}
    writes: [balance]
    sql: sql/balance.sql
    notify: [demography@example.org]
  accept_balance:
    title: Accept the population balance
    kind: virtual
    reads: [balance]
    roles: [approver]
    sets: {balance: {acceptance: accepted}}
  archive_balance:
    title: Archive the population balance
    kind: virtual
    reads: [balance]
    roles: [approver]
    requires: {balance: {acceptance: [accepted]}}
    sets: {balance: {acceptance: archival}}
  reopen_balance:
    kind: virtual
    roles: [approver]
    requires: {balance: {acceptance: [archival]}}
    sets: {balance: {acceptance: accepted}}
  prepare_birth_rates:
    reads: [births, balance]
    requires: {balance: {acceptance: [accepted, archival]}}
    writes: [birth_rates]
    python: rates:birth_rates
  prepare_death_rates:
    reads: [deaths, balance]
    requires: {balance: {acceptance: [accepted, archival]}}
    writes: [death_rates]
    python: rates:death_rates
  prepare_migration_rates:
    reads: [migrations, balance]
    requires: {balance: {acceptance: [accepted, archival]}}
    writes: [migration_rates]
    sql: sql/migration_rates.sql
