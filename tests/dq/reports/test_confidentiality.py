"""What a user who may only view sees of assessments."""

import io
import random

import pytest

from mspp_dagster.dq.reports.drilling import Focus
from mspp_dagster.errors import RefusedError
from tests.differencing import MINIMUM, as_viewer, derivable
from tests.dq.messages.samples import message

pytestmark = pytest.mark.slow

MODEL = """
datasets:
  pay: {file: pay.csv, columns: {person: integer, firm: text, site: integer, wage: integer, bonus: integer}}
quality:
  wages:
    reads: [pay]
    scopes: [firm, site]
    rules:
      modest: wage < 500
      fair: {sql: bonus < 500, nulls: skip}
      filled: count(*) > 0
    dimensions:
      accuracy:
        metric: modest.passed / modest.total
        assess: {normal: [1, 1], critical: [0, 1]}
        actions: [{end: critical, type: alert}]
      fairness: {metric: fair.passed / fair.total, assess: {normal: [0, 1]}}
      presence: {metric: filled.passed, assess: {normal: [1, 1], critical: [0, 0]}}
      courtesy: {assess: {normal: [0, 1]}}
"""


def assessed(site, rows, more=""):
    """Each row has a firm, a site, a wage and a bonus."""
    lines = (",".join(map(str, [person, *row])) + "\n" for person, row in enumerate(rows))
    site.write("pay.csv", "person,firm,site,wage,bonus\n" + "".join(lines))
    assert site.model(MODEL + more).update().failed == []


def firms(**sizes):
    """One person in each firm earns too much."""
    return [(firm, 1, 100 if place else 900, 1) for firm, size in sizes.items() for place in range(size)]


def counts(project, rule="modest", by=()):
    rows = project.dq.rules("wages", by=by)
    return {tuple(row.scope.values()): (row.total, row.failed) for row in rows if row.rule == rule}


def values(project):
    return {row.dimension: row.value for row in project.dq.report("wages")}


def exported(project, by):
    project.dq.export(out := io.BytesIO(), "wages", "measurements", by=by)
    return out.getvalue().decode()


def test_a_small_scope_is_left_out_with_the_one_that_would_give_it_away(folder):
    assessed(folder, firms(LARGE=40, MIDDLE=10, ACME=1))
    assert counts(folder.project, by="firm")[("ACME",)] == (1, 1)
    with as_viewer(folder) as viewer:
        assert counts(viewer) == {(): (51, 3)}
        assert counts(viewer, by="firm") == {("LARGE",): (40, 1)}
        assert counts(viewer, by="site,firm") == {(1, "LARGE"): (40, 1)}
        assert {row.scope["firm"] for row in viewer.dq.report("wages", by="firm")} == {"LARGE"}
        assert [name in exported(viewer, "firm") for name in ("LARGE", "MIDDLE", "ACME")] == [
            True,
            False,
            False,
        ]
        assert [part.value for part in viewer.dq.drill("wages", "", Focus(rule="modest")).slices()] == [
            "LARGE"
        ]
        with pytest.raises(RefusedError, match="right records"):
            viewer.dq.export(io.BytesIO(), "wages", "evaluations")


def test_a_withheld_scope_looks_like_one_that_does_not_exist(folder):
    assessed(folder, firms(LARGE=40, MIDDLE=10, ACME=1))
    with as_viewer(folder) as viewer:

        def within(firm):
            drill = viewer.dq.drill("wages", "", Focus(dimension="accuracy", within={"firm": firm}))
            return drill.chosen.text, drill.chosen.state, drill.rules()[0].tally, len(drill.slices())

        assert within("ACME") == within("MIDDLE") == within("NOBODY") == ("withheld", "undefined", None, 0)
        assert within("LARGE") == ("0.975", "critical", (40, 1), 1)


def test_a_viewer_sees_all_of_large_scopes(folder):
    assessed(folder, firms(LARGE=40, MIDDLE=10, SMALL=MINIMUM))
    with as_viewer(folder) as viewer:
        for by in ("", "firm", "site", "firm,site"):
            assert viewer.dq.rules("wages", by=by) == folder.project.dq.rules("wages", by=by)
        assert viewer.dq.report("wages") == folder.project.dq.report("wages")
        assert counts(viewer, "filled") == {(): (1, 0)}


def test_a_small_collection_has_states_and_no_figures(folder):
    assessed(folder, firms(ACME=1, BETA=3))
    with as_viewer(folder) as viewer:
        assert viewer.dq.rules("wages") == viewer.dq.rules("wages", by="firm") == []
        assert set(values(viewer).values()) == {None}
        [[standing]] = viewer.dq.overview("wages")
        assert (standing.state, {level.value for level in standing.levels}) == ("critical", {"withheld"})
        assert "accuracy" not in exported(viewer, ())
    assert values(folder.project)["accuracy"] == 0.5


def test_a_scope_does_not_give_the_total_that_linkage_withholds_to_cover_a_small_one(folder):
    assessed(folder, firms(LARGE=40, NORTH=10, SOUTH=10, ACME=1))
    folder.write("staff.csv", "person\n" + "".join(f"{person}\n" for person in range(99)))
    staff = "datasets:\n  staff: {file: staff.csv, columns: {person: {type: integer, concept: id}}}"
    model = MODEL.replace("integer, firm: text", "{type: integer, concept: id}, firm: {concept: employer}")
    model = "concepts: {id: identifier, employer: stratum}" + model.replace("datasets:", staff)
    assert folder.model(model).update().failed == []
    with as_viewer(folder) as viewer:
        linked = {(rate.stratum_value,) for rate in viewer.linkage.report("pay", "staff") if rate.stratum}
        assert counts(viewer, by="firm").keys() == linked == {("LARGE",), ("SOUTH",)}


def test_the_minimum_is_that_of_linkage(folder):
    assessed(folder, firms(ACME=2, BETA=2), "linkage: {minimum_identifiers: 2}\n")
    with as_viewer(folder) as viewer:
        assert counts(viewer, by="firm") == {("ACME",): (2, 1), ("BETA",): (2, 1)}


def test_a_rule_that_skips_all_but_a_few_records_is_withheld_alone(folder):
    assessed(folder, [("A", 1, 100, 900), *[("A", 1, 100, "")] * 20])
    with as_viewer(folder) as viewer:
        assert [row.rule for row in viewer.dq.rules("wages")] == ["modest", "filled"]
        assert (values(viewer)["fairness"], values(viewer)["accuracy"]) == (None, 1)


def test_an_alert_and_an_earlier_assessment_name_no_scope(folder):
    assessed(folder, firms(LARGE=40, ACME=10))
    assessed(folder, firms(LARGE=40, MIDDLE=10, ACME=1))
    assert "ACME" in folder.project.dq.alerts()[0].text
    with as_viewer(folder) as viewer:
        assert "accuracy of wages is critical" in viewer.dq.alerts()[0].text
        assert "ACME" not in repr([viewer.dq.actions(), viewer.dq.report("wages", by="firm", history=True)])


def test_a_value_that_was_sent_in_is_shown_for_large_scopes_only(folder):
    assessed(folder, firms(LARGE=40, MIDDLE=10, ACME=1))
    scoped = "".join(
        f'<DimensionMeasurement name="courtesy" value="0.5"><Scope name="firm" value="{firm}"/>'
        "</DimensionMeasurement>"
        for firm in ("LARGE", "ACME")
    )
    kind = "DataQualitySubjectMeasurement"
    body = f'<{kind} dataQualitySubjectName="wages">{scoped}</{kind}>'
    folder.project.dq.import_files(message(folder, kind, body))
    assert "ACME" in exported(folder.project, ())
    with as_viewer(folder) as viewer:
        for text in (exported(viewer, ()), exported(viewer, "firm")):
            assert ("LARGE" in text, "ACME" in text) == (True, False)


@pytest.mark.parametrize("seed", range(6))
def test_no_sum_or_difference_of_counts_gives_a_withheld_scope(folder, seed):
    chance = random.Random(seed)
    rows = [
        (firm, site, chance.choice([100, 900]), chance.choice([1, 900, ""]))
        for firm in "ABCDE"
        for site in (9, 10, 11)
        for _ in range(30 if firm == "A" else chance.choice([0, 0, 1, 2, 6, 15, 15]))
    ]
    assessed(folder, rows)
    for rule in ("modest", "fair"):
        judged = {person for person, row in enumerate(rows) if rule == "modest" or row[3] != ""}
        shown, withheld = [], []
        with as_viewer(folder) as viewer:
            for by, places in {"": (), "firm": (0,), "site": (1,), "site,firm": (1, 0)}.items():
                whole, seen = counts(folder.project, rule, by), counts(viewer, rule, by)
                assert seen.items() <= whole.items()
                for key in whole:
                    cell = {person for person in judged if tuple(rows[person][at] for at in places) == key}
                    (shown if key in seen else withheld).append(cell)
        assert len(shown) > 1
        assert all(len(cell) >= MINIMUM for cell in shown if cell)
        assert derivable(shown, withheld + [{person} for person in judged]) == []
