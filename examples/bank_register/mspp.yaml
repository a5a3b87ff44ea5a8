# A register of monetary financial institutions. README.md says where the two lists come from.
name: banks
# Two snapshots, so the months between them are left out and @-1 is the snapshot before.
periods: {frequency: month, from: 2020-10, to: 2024-06, except: [2020-11..2024-05]}

concepts:
  riad: identifier
  country: stratum

datasets:
  institutions:
    file: "deliveries/mfi_csv_{period:%y%m}??.csv"
    key: [RIAD_CODE]
    columns: {RIAD_CODE: text, LEI: text, COUNTRY_OF_REGISTRATION: text, NAME: text, POSTAL: text, CITY: text}
  movements: {periods: {from: 2024-06}, key: [RIAD_CODE]}
  register:
    key: [riad]
    columns: {riad: {concept: riad}, country: {concept: country}}
  # Linkage compares datasets at the same time. A list without periods holds at any time.
  latest_list:
    periods: none
    file: deliveries/mfi_csv_240613.csv
    columns: {RIAD_CODE: {type: text, concept: riad}}

processes:
  compare:
    reads: [institutions, institutions@-1 as earlier]
    writes: [movements]
    sql: |
      SELECT RIAD_CODE, NAME, 'joined' AS movement FROM institutions ANTI JOIN earlier USING (RIAD_CODE)
      UNION ALL
      SELECT RIAD_CODE, NAME, 'left' FROM earlier ANTI JOIN institutions USING (RIAD_CODE)
  approve_list:
    kind: virtual
    roles: [approver]
    sets: {institutions: {acceptance: accepted}}
  write_register:
    reads: [institutions]
    requires: {institutions: {acceptance: [accepted]}}
    writes: [register]
    sql: |
      SELECT RIAD_CODE AS riad, LEI AS lei, COUNTRY_OF_REGISTRATION AS country, NAME AS name, CITY AS city
      FROM institutions

quality:
  entries:
    reads: [institutions]
    scopes: [COUNTRY_OF_REGISTRATION]
    samples: all
    rules:
      has_lei: LEI IS NOT NULL
      has_city: CITY IS NOT NULL
      lei_once: {unique: [LEI], nulls: skip}
      lei_checks_out:  # With A as 10 and so on, a LEI leaves 1 when divided by 97.
        nulls: skip
        sql: |
          length(LEI) = 20 AND 1 = list_reduce(
            [strpos('0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ', sign) - 1 FOR sign IN string_split(LEI, '')],
            lambda rest, digit: (rest * if(digit > 9, 100, 10) + digit) % 97
          )
    dimensions:
      validity:
        metric: 1 - (lei_once.failed + lei_checks_out.failed) / has_lei.total
        assess: {normal: [1, 1], critical: [0, 1]}
      completeness:
        metric: (has_lei.passed + has_city.passed) / (2 * has_lei.total)
        assess: {normal: [0.9, 1], warning: [0.8, 0.9], critical: [0, 0.8]}
