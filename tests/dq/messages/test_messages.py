"""Which data a message describes, and what stands when there are several."""

import pytest

from mspp_dagster import UsageError
from tests.dq.messages.samples import (
    OUTSIDE,
    by_scope,
    changed,
    definition,
    evaluation,
    measurement,
    message,
    note,
    values,
)
from tests.dq.sites import states, survey

SCOPED = OUTSIDE.replace("rules:", "scopes: [region, sex]\n    rules:")
TWO = """
datasets: {a: {periods: none, file: a.csv}, b: {periods: none, file: b.csv}}
""" + OUTSIDE.replace("rules:", "reads: [a]\n    rules:")


def reading(site, reads, day=1):
    return changed(definition(site, day=day), 'name="sent"', f'name="sent" reads="{reads}"')


def test_a_dataset_is_found_in_any_letter_case_and_a_slip_detaches_nothing(folder):
    survey(folder, bad=(0,)).update()
    assert note(folder, reading(folder, "Sales, CODES")) == "It judges the dataset sales."
    with pytest.raises(UsageError, match=r'would judge nothing.*Did you mean "sales"'):
        note(folder, reading(folder, "sals", day=2))
    assert states(folder)[0] == "critical"
    assert "judges nothing here" in note(
        folder, definition(folder, day=2, action="delete"), reading(folder, "sals", day=3)
    )


@pytest.mark.parametrize("together", [True, False])
def test_an_old_deletion_leaves_a_newer_subject(folder, together):
    project = folder.model("name: here")
    deletion = definition(folder, day=2, action="delete")
    files = [
        definition(folder),
        deletion,
        definition(folder, day=3),
        evaluation(folder, 1, rule="fine", subject="sent"),
        deletion,
    ]
    notes = [note(folder, *files)] if together else [note(folder, file) for file in files]
    assert ("in place is newer" in notes[-1], values(folder)) == (True, [0.99])
    project.dq.import_files(definition(folder, day=3, action="delete"))
    assert project.dq.subjects() == []


def test_an_audit_stays_with_its_dataset_and_waits_for_a_new_delivery(site):
    site.write("a.csv", "n\n1\n")
    site.write("b.csv", "n\n2\n")
    site.model(TWO).update()
    assert "before version 1 of a was made" in note(site, evaluation(site, 0))
    assert values(site)[0] == 1
    site.edit("reads: [a]", "reads: [b]")
    site.project.update()
    assert values(site)[0] is None
    site.write("b.csv", "n\n2\n3\n")
    audit = evaluation(site, 5, day=2)
    with pytest.raises(UsageError, match=r"new delivery.*\n  Next: mspp update b"):
        note(site, audit)
    site.project.update()
    note(site, audit)
    assert values(site)[0] == 0.95


def test_an_update_keeps_the_cells_that_it_does_not_name(site):
    project = site.model(SCOPED)
    note(site, by_scope(site, {"north": 2, "south": 80}))
    assert note(site, by_scope(site, {"north": 4}, day=2, action="update")) == ""
    assert values(site)[0] == 0.58
    assert [row.value for row in project.dq.report(by="region")] == [0.96, 0.2]
    assert sorted((row["_record"], row["day"]) for row in project.dq.violations("ledger", "booked")) == [
        ("north4", "2"),
        ("south80", "1"),
    ]
    assert site.cli("dq", "export", "ledger", "--message", "evaluations").out.count("<Violation ") == 2
    note(site, by_scope(site, {"south": 0}, day=3, action="delete"))
    assert [(row.total, row.failed) for row in project.dq.rules("ledger")] == [(100, 4)]


@pytest.mark.parametrize("period", [None, "2024"])
def test_creates_of_one_time_add_up_and_a_later_one_replaces_them(folder, period):
    folder.model(SCOPED)
    for cells, day, value in (({"south": 80}, 1, 0.2), ({"north": 0}, 1, 0.6), ({"north": 1}, 2, 0.99)):
        note(folder, by_scope(folder, cells, day), period=period)
        assert values(folder)[0] == value


def test_counts_with_another_breakdown_are_refused(folder):
    folder.model(SCOPED)
    note(folder, by_scope(folder, {"north": 0, "south": 80}))
    for file in (
        evaluation(folder, 0, day=2, action="update"),
        by_scope(folder, {"f": 0}, scope="sex"),
        by_scope(folder, {"f": 0}, day=2, action="delete", scope="sex"),
    ):
        with pytest.raises(UsageError, match="booked is counted by region"):
            note(folder, file)
    assert values(folder)[0] == 0.6


def test_measurements_are_merged_by_cell(folder):
    project = folder.model(SCOPED)
    note(folder, measurement(folder, "lineage", 0.5))
    for region, value, action in (("south", 0, "create"), ("north", 1, "update"), ("south", 0, "delete")):
        body = (
            '<DataQualitySubjectMeasurement dataQualitySubjectName="ledger">'
            f'<DimensionMeasurement name="lineage" value="{value}"><Scope name="region" value="{region}"/>'
            "</DimensionMeasurement></DataQualitySubjectMeasurement>"
        )
        note(folder, message(folder, "DataQualitySubjectMeasurement", body, action=action))
    assert (values(folder)[1], [row.scope for row in project.dq.report(by="region")]) == (
        0.5,
        [{"region": "north"}],
    )


def test_a_value_keeps_its_time_and_an_export_has_only_one(folder):
    project = folder.model(SCOPED.replace("booked.total", "dated.total"))
    note(
        folder, measurement(folder, "lineage", 1), changed(by_scope(folder, {"north": 0}), "booked", "dated")
    )
    note(folder, by_scope(folder, {"north": 0}, day=2))
    assert [(row.value, row.time.day) for row in project.dq.report()] == [(None, 2), (1, 1)]
    assert [row.value for row in project.dq.report(by="region")] == [None]
    counts, measured = (
        folder.cli("dq", "export", "ledger", "--message", kind).out
        for kind in ("evaluations", "measurements")
    )
    assert ("booked" in counts, "dated" in counts, "lineage" in measured) == (True, False, False)
    note(folder, measurement(folder, "lineage", 0, day=3))
    assert 'txDateTime="2024-01-02' in folder.cli("dq", "export", "ledger", "--message", "evaluations").out


def test_a_message_from_the_future_is_refused(folder):
    folder.model(OUTSIDE)
    for file in (evaluation(folder, 0), definition(folder)):
        with pytest.raises(UsageError, match="more than a day ahead"):
            note(folder, changed(file, "2024-", "2962-"))


@pytest.mark.parametrize(("period", "words"), [(None, "only history"), ("2024", "overruled by a later")])
def test_the_import_says_that_a_message_comes_late(folder, period, words):
    folder.model(OUTSIDE)
    assert note(folder, evaluation(folder, 50, day=3), period=period) == ""
    assert words in note(folder, evaluation(folder, 0, day=1), period=period)
    assert words in note(folder, measurement(folder, "accuracy", 1, day=2), period=period)
    assert values(folder)[0] == 0.5
