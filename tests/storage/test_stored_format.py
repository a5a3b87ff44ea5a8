"""Projects as each format stored them. Never edit a fixture: write a migration instead."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

FIXTURES = sorted(path.name for path in Path(__file__).parent.glob("format_*"))


def restored(site, fixture):
    shutil.copytree(Path(__file__).with_name(fixture), site.root, dirs_exist_ok=True)
    (site.root / ".mspp").mkdir()
    (site.root / "data").rename(site.root / ".mspp" / "data")
    with closing(sqlite3.connect(site.root / ".mspp" / "repository.db")) as database:
        database.executescript((site.root / "repository.sql").read_text("utf-8"))
    return site.project


def test_a_stored_project_opens_whole_and_nothing_in_it_looks_changed(folder):
    project = restored(folder, "format_0001")
    assert [(row.version, row.acceptance, row.held_back) for row in project.status("total")] == [
        (1, "archival", True),
        (2, "none", False),
    ]
    assert (folder.rows("total"), folder.rows("total", 2021, version=1)) == (
        [("2020", "2020", 2), ("2021", "2021", 15)],
        [("2021", 3)],
    )
    assert (folder.status("flow", 2021).own, len(project.outbox())) == ({"checked": "good"}, 3)
    assert len(project.finish("collect").ran) == 1
    assert (set(folder.timeliness().values()), project.update().ran) == ({"current"}, [])


def test_so_does_one_with_assessments_corrections_releases_rates_and_events(folder):
    project = restored(folder, "format_0005")
    assert (set(folder.timeliness().values()), project.update().ran) == ({"current"}, [])
    assert [(row.quality, row.waived, row.absent) for row in project.status("returns")] == [
        ("normal", False, None),
        ("critical", True, None),
        ("none", False, "Not held"),
    ]
    assert (folder.rows("total", 2020), folder.rows("total", 2020, release="flash")) == ([(82,)], [(80,)])
    assert (folder.status("total", 2020).held_back, project.reproduce("total", 2020)[0].matches) == (
        True,
        True,
    )
    assert [(correction.old, correction.new) for correction in project.corrections()] == [("10", "11")]
    assert [row["firm"] for row in project.dq.violations("returns", "plausible", 2021)] == ["A"]
    assert [(row.subject, row.value) for row in project.dq.report() if row.dimension == "precision"] == [
        ("G081 TO REMIS AIRCRAFT STATUS COMPARISON", 0.98)
    ]
    assert [alert.period for alert in project.dq.alerts()] == ["2021"]
    rate = folder.cli("linkage", "report", "returns", "register", "-p", 2020, "--json").json[0]
    assert (rate["total"], rate["linked"]) == (3, 2)
    events = folder.cli("events", "load", "visits", folder.root / "visits.csv", "--json").json
    assert (events["instances"], events["events"], events["mean_instance_seconds"]) == (2, 3, 3600)


def test_so_does_one_with_users_a_renamed_dataset_and_pruned_versions(folder):
    project = restored(folder, "format_0006")
    assert (set(folder.timeliness().values()), project.update().ran, project.verify().ok) == (
        {"current"},
        [],
        True,
    )
    assert [(correction.dataset, correction.new) for correction in project.corrections()] == [("sales", "11")]
    assert [version.pruned for version in project.versions("levy", 2020)] == [True, False, False]
    assert (folder.rows("levy", 2020), project.reproduce("levy", 2020, version=2)[0].matches) == (
        [(328,)],
        True,
    )
    assert project.users.log_in("approver", "a synthetic password")
    assert [token.user for token in project.users.tokens()] == ["approver"]


@pytest.mark.parametrize("fixture", FIXTURES)
def test_nothing_in_a_stored_project_is_newly_due(folder, fixture):
    def answer(command):
        output = folder.cli(*command.split(), "--json")
        assert output.code == 0, output.err
        return output.json

    restored(folder, fixture)
    plan = answer("update --dry-run")
    assert (plan["ran"], plan["failed"], plan["condemned"]) == ([], [], [])
    is_first = fixture == "format_0001"  # It has a run that is still open, and no subjects or rates.
    assert [entry["process"] for entry in plan["waiting"]] == (["collect"] if is_first else [])
    assessments, rates = answer("dq report"), answer("linkage report")
    assert {row["current"] for row in assessments} == (set() if is_first else {True})
    assert {row["timeliness"] for row in rates} == (set() if is_first else {"current"})
    # Each row says when it was computed, so one that is computed again differs.
    assert (answer("dq assess"), answer("linkage compute")) == (assessments, rates)
