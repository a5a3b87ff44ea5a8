import pytest

from tests.linkage.bank import LOANS, bank
from tests.site import names

SUBJECT = """
  totals: {}
processes:
  add_up: {reads: loans, writes: totals, sql: SELECT sum(nominal) AS nominal FROM loans}
quality:
  loan_coverage:
    reads: [loans]
    dimensions:
      debtors:
        linkage: entities
        assess: {normal: [0.6, 1], critical: [0, 0.6]}
        actions: [{end: critical, type: email, params: {email_address: steward@example.org}}]
      amounts:
        linkage: {right: entities, measure: amount}
        assess: {normal: [0.3, 1], warning: [0, 0.3]}
"""


def assessed(site):
    rows = site.cli("dq", "report", "--json").json
    return {(row["period"], row["dimension"]): (row["value"], row["assessment"]) for row in rows}


def test_a_rate_has_bands_fires_actions_and_holds_up_readers(site):
    project = bank(site, SUBJECT)
    assert names(project.update().waiting) == ["add_up 2024-03"]
    found = assessed(site)
    assert [found["2024-02", "debtors"], found["2024-03", "debtors"]] == [
        (2 / 3, "normal"),
        (1 / 3, "critical"),
    ]
    assert [found["2024-02", "amounts"], found["2024-03", "amounts"]] == [(0.3, "normal"), (0.15, "warning")]
    assert [(action["period"], action["end"]) for action in site.cli("dq", "actions", "--json").json] == [
        ("2024-03", "critical")
    ]

    site.write("entities.csv", "lei,opened,closed\nA,,\nB,,\n")
    project.run("load_entities")
    assert site.status("loans", "2024-01").quality == "undefined"
    assert project.update("totals").waiting == []
    assert assessed(site)["2024-03", "debtors"] == (2 / 3, "normal")


def test_assessing_computes_the_rate_and_an_edit_of_a_concept_is_assessed_again(folder):
    project = bank(folder, SUBJECT)
    project.update()
    folder.write("loans_2024-01.csv", LOANS.splitlines()[0] + "\n,DE,0\n")
    project.run("load_loans")
    assert names(project.dq.assess().ran) == [
        "assess loan_coverage 2024-01",
        "linkage:loans.entities 2024-01",
    ]
    assert assessed(folder)["2024-01", "debtors"] == (None, "undefined")
    folder.edit("{type: date, concept: until}", "date")
    assert folder.status("loans", "2024-03").quality == "undefined"
    project.update()
    assert assessed(folder)["2024-03", "debtors"] == (2 / 3, "normal")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("linkage: entities", "linkage: regions", "loans and regions share no identifier"),
        ("measure: amount}", "measure: amounts}", "Choose from: {measure: nominal, aggregate: sum}"),
        ("aggregates: [sum]", "aggregates: [sum, mean]", "More than one measure fits"),
        ("linkage: entities", "linkage: totals", "is in a cycle"),
    ],
)
def test_a_dimension_must_mean_one_rate(folder, old, new, message):
    project = bank(folder, SUBJECT)
    folder.edit(old, new)
    assert message in "\n".join(map(str, project.validate().errors))
