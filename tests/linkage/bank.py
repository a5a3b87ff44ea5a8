"""A small credit register: monthly loans, and a register of entities with validity ranges."""

MODEL = """
periods: {frequency: month, from: 2024-01, to: 2024-03}
concepts:
  lei: identifier
  country: {role: stratum, hierarchy: regions}
  amount: {role: measure, aggregates: [sum]}
  since: valid_from
  until: valid_to
datasets:
  regions: {periods: none, file: regions.csv}
  loans:
    file: loans_{period}.csv
    columns:
      debtor: {type: text, concept: lei}
      debtor_country: {type: text, concept: country}
      nominal: {type: integer, concept: amount}
  entities:
    periods: none
    file: entities.csv
    columns:
      lei: {type: text, concept: lei}
      opened: {type: date, concept: since}
      closed: {type: date, concept: until}
"""
LOANS = "debtor,debtor_country,nominal\nA,DE,10\nA,PT,20\nB,DE,30\nC,PL,100\n,PL,40\n"
MONTHS = ["2024-01", "2024-02", "2024-03"]


def bank(site, more=""):
    """A is always in the register, twice over. B is in it until the first of February."""
    site.write("regions.csv", "member,parent\nDE,EA\nPT,EA\nEA,EU\nPL,EU\n")
    site.write(
        "entities.csv", "lei,opened,closed\nA,2020-01-01,\nA,2023-01-01,\nB,2020-01-01,2024-02-01\nZ,,\n"
    )
    for month in MONTHS:
        site.write(f"loans_{month}.csv", LOANS)
    return site.model(MODEL + more)


def overall(rates, measure=None):
    return [(rate.total, rate.linked) for rate in rates if rate.stratum is None and rate.measure == measure]


def linked(
    site, left, right, left_columns="{id: {concept: id}}", right_columns="{id: {concept: id}}", more=""
):
    """Two files without periods, `a` and `b`, that share the identifier `id`."""
    site.write("a.csv", left)
    site.write("b.csv", right)
    return site.model(
        f"concepts: {{id: identifier, {more}}}\n"
        f"datasets:\n  a: {{file: a.csv, columns: {left_columns}}}\n"
        f"  b: {{file: b.csv, columns: {right_columns}}}"
    )
