from fractions import Fraction

import pytest

from mspp_dagster.control.corrections.edits import WantedValues
from mspp_dagster.dq.assessment import rule_trials
from mspp_dagster.dq.reports.drilling import Focus
from mspp_dagster.errors import RefusedError, RunError, UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.quality.entries import SubjectEntry
from tests.dq.sites import AUDITED, MONTHS, deliver, states, survey

SALES = "Sales records"


def assessed(site, **options):
    project = survey(site, **options)
    project.update()
    return project


def latest(project, **options):
    [[standing]] = project.dq.overview(SALES, **options)
    return standing


def test_the_overview_has_the_latest_period_with_data_and_tells_what_is_stale(site):
    project = assessed(site, bad=(0, 20))
    standing = latest(project)
    assert (standing.period, standing.state, standing.levels, standing.caveat) == (
        *("2024-02", "critical", [("accuracy", "critical", "0.8")], None),
    )
    assert [past.state for past in project.dq.overview(last=6)[0]] == ["normal", "critical"]
    assert latest(project, period="2024-03").state == "none"
    project.dq.waive(SALES, "2024-02", reason="Known")
    assert latest(project).waived
    deliver(site, "2024-02", 1)
    assert "sales 2024-02, which is not current" in latest(project).caveat
    site.edit("[0.97, 1]", "[0.98, 1]")
    standing = latest(project)
    assert (standing.state, standing.waived, states(site)[1]) == ("undefined", False, "undefined")
    assert "has changed since" in standing.caveat


def test_drilling_narrows_values_counts_and_trends_to_a_scope(site):
    dq = assessed(site, bad=(0, 60, 10)).dq
    drill = dq.drill(SALES, "2024-02", Focus(rule="CODE_known"))
    assert [(part.value, part.reading.text, part.tally) for part in drill.slices()] == [
        ("north", "0", (50, 50)),
        ("south", "0.8", (50, 10)),
    ]
    south = Focus(dimension="accuracy", within={"SHOP": "south"})
    drill = dq.drill(SALES, "2024-02", south)
    assert (drill.chosen.value, drill.rules()[0].tally, drill.slices()) == (Fraction(4, 5), (50, 10), [])
    assert [point.reading.text for point in dq.trend(SALES, MONTHS, south, 12)] == ["1", "0.8", "1"]
    with pytest.raises(UsageError, match="not a scope"):
        dq.drill(SALES, "2024-02", Focus(within={"town": "x"}))


def test_records_that_were_not_kept_are_found_in_the_data(folder):
    project = survey(folder, bad=(60,))
    folder.edit("scopes: [shop]", "scopes: [shop]\n    samples: 52")
    project.update()

    def ids(part, **options):
        found = project.dq.failing(SALES, "code known", "2024-01", {"shop": "south"}, part, **options)
        assert found.key == ["id"]
        return [row[0] for row in found.sample.rows], found.listed

    assert ids(range(20)) == (["50", "51"], 2)
    assert ids(range(4, 7), search=True) == (["54", "55", "56"], 10)
    folder.edit("SELECT code FROM codes", "SELECT 'X'")
    assert ids(range(20), search=True) == (["50", "51"], 2), "Another rule's rows must not pass for its own."


def test_an_empty_scope_is_not_the_text_none(folder):
    project = survey(folder, bad=())
    folder.write("sales_2024-01.csv", "id,shop,code\n1,,X\n2,None,X\n3,it's,X\n")
    project.update()
    for search in (False, True):
        for value, expected in ((None, "1"), ("None", "2"), ("it's", "3")):
            found = project.dq.failing(
                SALES, "code known", "2024-01", {"shop": value}, range(9), search=search
            )
            assert [row[0] for row in found.sample.rows] == [expected]


def test_a_correction_of_a_version_that_was_seen_is_refused_after_any_change(site):
    project = assessed(site, bad=(2,))

    def correct(version, record=0):
        project.correct(
            "sales", "2024-01", key={"id": record}, values={"code": "A"}, reason="r", version=version
        )

    correct(1)
    record = project.record("sales", "2024-01", key={"ID": "0"})
    assert (record.version, record.values["code"], len(record.corrections), record.obstacle) == (
        2,
        "A",
        1,
        None,
    )
    with pytest.raises(RefusedError, match="changed since you saw version 1"):
        correct(1, 1)
    deliver(site, "2024-01", 3)
    with pytest.raises(RefusedError, match="due to be rebuilt"):
        correct(2, 1)
    assert len(project.corrections()) == 1
    with pytest.raises(UsageError, match="no record with id=x"):
        project.record("sales", "2024-01", key={"id": "x"})


def test_a_correction_that_is_recorded_and_not_yet_built_is_a_change_too(site):
    project, collection = assessed(site, bad=(2,)), Collection("sales", "2024-01")
    first, second = (project._recorder(project.session()) for _ in range(2))
    assert second.record(collection, {"id": "0"}).obstacle is None
    first.correct(collection, WantedValues({"id": "0"}, {"code": "A"}, "r"), 1)
    with pytest.raises(RefusedError, match="just been corrected"):
        second.correct(collection, WantedValues({"id": "0"}, {"code": "B"}, "r"), 1)
    assert [correction.new for correction in project.corrections(everything=True)] == ["A"]


def test_a_waiver_is_for_the_assessment_that_was_seen(site):
    project = assessed(site, bad=(10,))
    seen = project.dq.drill(SALES, "2024-01", Focus()).assessed.assessment.id
    deliver(site, "2024-01", 90)
    project.update()
    with pytest.raises(RefusedError, match="assessed again"):
        project.dq.waive(SALES, "2024-01", reason="Ten are known", seen=seen)
    assert project.dq.waivers() == []
    given = project.dq.waive(SALES, "2024-01", reason="Ninety are known", seen=seen + 1)
    assert project.dq.waivers() == given


def test_an_audit_is_assessed_and_exported_as_a_message_would_be(site):
    dq = assessed(site, bad=(0,), more=AUDITED).dq
    dq.audit("visits", "2024-01", counts={"signed": (40, "2")}, values={"courtesy": "0.5"}, version=1)
    assert [(row.value, row.assessment) for row in dq.report("visits")] == [
        (0.95, "normal"),
        (0.5, "critical"),
    ]
    exported = site.cli("dq", "export", "visits", "--message", "evaluations").out
    assert 'name="signed" recordCount="40" violations="2"' in exported
    deliver(site, "2024-01", 1)
    site.project.update()
    with pytest.raises(RefusedError, match="version 2 is in place"):
        dq.audit("visits", "2024-01", values={"courtesy": 1}, version=1)


@pytest.mark.parametrize(
    ("subject", "given", "words"),
    [
        ("visits", {}, "is empty"),
        ("visits", {"counts": {"signed": (3, 4)}}, "4 records cannot fail of 3"),
        ("visits", {"counts": {"signed": ("1,000", "")}}, "two whole numbers"),
        ("visits", {"counts": {"signed": (9, 1)}, "values": {"courtesy": "0,5"}}, "not a number"),
        (SALES, {"counts": {"code known": (3, 0)}}, "runs here"),
        (SALES, {"values": {"accuracy": 1}}, "worked out here"),
    ],
)
def test_a_wrong_audit_stores_nothing(folder, subject, given, words):
    project = assessed(folder, bad=(0,), more=AUDITED)
    before = len(project.history())
    with pytest.raises(UsageError, match=words):
        project.dq.audit(subject, "2024-01", **given)
    assert len(project.history()) == before


def test_a_draft_is_tried_on_the_latest_data_and_leaves_nothing(folder, monkeypatch):
    project = assessed(folder, bad=(0, 7))
    before = folder.stored_files(), len(project.history())
    rules = {"known": "code = 'A' AND {{ period.month }} = 2", "wrong": "cod = 1"}
    entry = SubjectEntry(reads=["sales"], rules=rules)
    trial = project.dq.try_subject("draft", entry, rule="known", rows=2)
    assert (str(trial.collection), trial.tried.counts) == ("sales 2024-02", {"known": (100, 7)})
    assert trial.tried.sample.rows == [("0", "0", "north", "X"), ("1", "1", "north", "X")]
    with pytest.raises(RunError, match="rule wrong cannot run"):
        project.dq.try_subject("draft", entry)
    monkeypatch.setattr(rule_trials, "PATIENCE", 0.2)
    slow = "id < (SELECT sum(a.id * b.id + c.id * d.id + e.id * f.id) FROM {})"
    entry = SubjectEntry(
        reads=["sales"], rules={"slow": slow.format(", ".join(f"sales {n}" for n in "abcdef"))}
    )
    with pytest.raises(RunError, match="stopped after"):
        project.dq.try_subject("draft", entry)
    assert (folder.stored_files(), len(project.history())) == before
    assert not list((folder.root / ".mspp").glob("trial-*"))
