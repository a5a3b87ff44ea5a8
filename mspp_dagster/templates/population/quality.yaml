quality:
  birth_records:
    description: Each birth can be placed in a voivodship and in its quarter.
    reads: [births, regions]
    categories: [Vital events]
    scopes: [region, sex]
    rules:
      region_known: region IN (SELECT region FROM regions)
      sex_given: sex IN ('F', 'M')
      in_quarter: date BETWEEN DATE '{{ period.start }}' AND DATE '{{ period.end }}'
    dimensions:
      accuracy:
        metric: 1 - (region_known.failed + in_quarter.failed) / region_known.total
        assess: {normal: [0.999, 1], warning: [0.99, 0.999], critical: [0, 0.99]}
        actions:
          - {end: critical, type: email, recovery: true, params: {email_address: steward@example.org}}
          - {end: critical, type: alert}
      completeness:
        metric: sex_given.passed / sex_given.total
        assess: {normal: [0.97, 1], warning: [0.9, 0.97], critical: [0, 0.9]}
        contexts:
          publication: {assess: {normal: [0.995, 1], critical: [0, 0.995]}}
  death_records:
    reads: [deaths, regions]
    categories: [Vital events]
    scopes: [region]
    rules:
      region_known: region IN (SELECT region FROM regions)
      age_plausible: {sql: age BETWEEN 0 AND 115, nulls: skip}
    dimensions:
      accuracy:
        metric: 1 - (region_known.failed + age_plausible.failed) / region_known.total
        assess: {normal: [0.999, 1], warning: [0.99, 0.999], critical: [0, 0.99]}
  balance_moves:
    description: A voivodship's population does not jump from one quarter to the next.
    reads: [balance, balance@-1 as previous, births]
    periods: {from: 2014-Q1}
    categories: [Results]
    rules:
      steady: >-
        abs(population / (SELECT population FROM previous WHERE previous.region = balance.region) - 1) < 0.02
      all_births_counted: sum(births) = (SELECT count(*) FROM births)
    dimensions:
      consistency:
        metric: steady.passed / steady.total * all_births_counted.passed
        assess: {normal: [1, 1], warning: [0.9, 0.99], critical: [0, 0.9]}
