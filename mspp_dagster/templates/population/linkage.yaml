# The person register, and what the columns mean. Datasets that share an identifier get linkage rates.
concepts:
  person: identifier
  region: {role: stratum, hierarchy: macroregions, map: regions.geojson}
  age: {role: measure, aggregates: [mean]}
  day: time
  since: valid_from
  until: valid_to

datasets:
  persons:
    title: Person register
    description: A row for each person and place of residence.
    group: sources
    periods: none
    file: persons.csv
    columns:
      person: {type: text, concept: person}
      region: {type: text, concept: region}
      since: {type: date, concept: since}
      until: {type: date, concept: until}
    key: [person, since]
  macroregions:
    title: Macroregions
    group: sources
    periods: none
    file: macroregions.csv
    columns: {member: text, parent: text}
    key: [member]

quality:
  deaths_in_register:
    description: The deceased were in the register in the quarter of their death.
    reads: [deaths]
    categories: [Vital events]
    dimensions:
      coverage:
        linkage: persons
        assess: {normal: [0.9, 1], warning: [0.8, 0.9], critical: [0, 0.8]}
