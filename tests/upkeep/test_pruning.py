import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from mspp_dagster import StorageError
from tests.upkeep.offices import execute, tables

MODEL = """
datasets:
  raw: {file: raw.csv, key: id}
  weight: {file: weight.csv}
  clean: {}
  total: {}
processes:
  tidy: {reads: raw, writes: clean, sql: SELECT n FROM raw}
  add: {reads: [clean, weight pinned], writes: total, sql: "SELECT sum(n * w) AS n FROM clean, weight"}
  accept: {kind: virtual, sets: {total: {acceptance: accepted}}}
  take_back: {kind: virtual, sets: {total: {acceptance: none}}}
  flash: {kind: virtual, release: flash, sets: {total: {acceptance: accepted}}}
"""
AT_ONCE = {"older_than": timedelta(0)}


def deliver(site, *numbers):
    for number in numbers:
        site.write("raw.csv", f"id,n\nA,{number}\n")
        site.write("weight.csv", f"w\n{number}\n")
        assert site.project.update().failed == []


def stored(site, dataset):
    return [version.version for version in site.project.versions(dataset) if not version.pruned]


def test_what_is_in_place_was_ever_approved_or_is_behind_those_stays(site):
    project = site.model(MODEL)
    deliver(site, 1, 2)
    project.run("accept")
    project.run("take_back")
    deliver(site, 3, 4)
    project.run("flash")
    deliver(site, 5, 6)
    files, rehearsed = site.stored_files(), project.prune(dry_run=True, **AT_ONCE)
    assert (site.stored_files(), stored(site, "raw")) == (files, [1, 2, 3, 4, 5, 6])

    done = project.prune(**AT_ONCE)
    assert [stored(site, name) for name in ("raw", "clean", "total", "weight")] == [[2, 4, 6]] * 3 + [[1, 6]]
    assert (done.pruned, done.files, done.bytes) == (rehearsed.pruned, 13, rehearsed.bytes)
    assert (len(site.stored_files()), project.verify().ok, project.update().ran) == (11, True, [])
    assert [project.reproduce("total", version=number)[0].matches for number in (2, 4, 6)] == [True] * 3
    assert "Version 2 of raw stays: it is behind version 2 of total." in site.cli("prune", "raw").out
    deliver(site, 7)
    assert (site.rows("total"), site.status("total").version) == ([(7,)], 7)


def test_every_verb_says_that_a_version_was_pruned(folder):
    project = folder.model(MODEL)
    deliver(folder, 1)
    then = datetime.now(UTC).isoformat()
    deliver(folder, 2)
    project.prune(**AT_ONCE)
    for verb in (
        ["show", "--version", 1],
        ["show", "--as-of", then],
        ["diff"],
        ["reproduce", "--version", 1],
    ):
        output = folder.cli(verb[0], "total", *verb[1:])
        assert (output.code, "Version 1 of total was pruned" in output.out + output.err) == (1, True)
    assert "pruned" in folder.cli("versions", "total").out
    assert "pruned total (version: 1)" in folder.cli("history", "total").out


def test_a_name_or_an_age_narrows_it(folder):
    project = folder.model(MODEL)
    deliver(folder, 1, 2, 3)
    execute(folder, "UPDATE mspp_runs SET ended = '2020-01-01 00:00:00' WHERE id <= 8")
    assert {
        version.version for version in project.prune(older_than=timedelta(days=1), dry_run=True).pruned
    } == {1}
    assert {version.dataset for version in project.prune("total", **AT_ONCE).pruned} == {"total"}
    assert [folder.cli("prune", *wrong).code for wrong in (["totl"], ["--older-than", "soon"])] == [2, 2]


def test_the_uncorrected_data_goes_with_its_last_version(folder):
    project = folder.model(MODEL)
    deliver(folder, 1)
    project.correct("raw", key={"id": "A"}, values={"n": "5"}, reason="Checked")
    project.update()
    subfolder = folder.root / ".mspp/data/uncorrected.data"
    project.prune(**AT_ONCE)
    assert (len(list(subfolder.iterdir())), project.reproduce("total")[0].matches) == (1, True)
    project.withdraw(1, reason="Mistaken")
    deliver(folder, 2)
    project.prune(**AT_ONCE)
    assert (list(subfolder.iterdir()), project.verify().ok) == ([], True)


def test_a_removed_dataset_keeps_its_data_until_it_is_named(site):
    model = "datasets: {one: {}}\nprocesses: {make: {writes: one, sql: SELECT 1 AS n}}"
    project = site.model(MODEL)
    deliver(site, 1)
    project.run("accept")
    deliver(site, 2, 3)
    site.model(model).update()
    assert "raw is no longer in the model, and keeps its data until: mspp prune raw" in site.cli("prune").err
    assert len(site.stored_files()) == 13

    assert [version.version for version in project.prune("raw", **AT_ONCE).pruned] == [2], (
        "clean, which is left, came from 3"
    )
    output = site.cli("prune", "raw", "clean", "total", "weight", "--older-than", "0").out
    assert ("Version 1 of total stays: it was accepted." in output, len(site.stored_files())) == (True, 5)
    assert project.verify().ok

    site.model(MODEL)
    assert set(site.timeliness().values()) == {"out_of_date"}
    assert "was pruned" in site.cli("show", "total").err
    assert site.cli("why", "total").code == site.cli("update", "--trial").code == 0
    assert project.update().failed == []
    assert (site.rows("total"), site.status("total").version, project.verify().ok) == ([(3,)], 4, True)


def test_files_that_the_repository_does_not_know_stay_unless_asked(local):
    files = local.stored_files()
    for path in files:
        os.utime(path, (0, 0))
    local.close()
    (local.root / ".mspp/repository.db").unlink()
    shutil.rmtree(local.root / ".mspp/backups")
    assert (local.project.prune(**AT_ONCE).unnamed, local.stored_files()) == (22, files)
    os.utime(files[0])
    assert (local.project.prune(unnamed=True).files, local.stored_files()) == (21, files[:1])


def test_other_peoples_files_in_the_stores_folder_are_never_removed(folder):
    theirs = [folder.root / "data" / name for name in ("2020.csv", "in/persons.2020.final.parquet")]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("n\n1\n")
        os.utime(path, (0, 0))
    project = folder.model("datasets: {one: {file: data/2020.csv}}", store={"folder": "."})
    project.update()
    assert (project.prune(unnamed=True).files, all(path.exists() for path in theirs)) == (0, True)


def test_nothing_is_pruned_from_a_damaged_repository(local):
    execute(local, "DELETE FROM mspp_runs WHERE id = 7")
    before = tables(local)
    with pytest.raises(StorageError, match="nothing was pruned"):
        local.project.prune(**AT_ONCE)
    assert tables(local) == before


def test_by_default_all_that_was_in_place_in_the_last_30_days_stays(folder):
    project = folder.model(MODEL)
    start = datetime.now(UTC)
    for number, days_ago in enumerate((90, 31, 29), 1):
        with time_machine.travel(start - timedelta(days=days_ago)):
            deliver(folder, number)
    output = folder.cli("prune")
    assert (stored(folder, "raw"), stored(folder, "total")) == ([2, 3], [2, 3])
    assert "Kept 4 versions for having been in place within 30 days" in output.err
    assert (project.prune().pruned, len(project.prune(**AT_ONCE).pruned)) == ([], 4)


def test_a_dataset_that_left_the_model_may_have_been_in_place_just_now(folder):
    with time_machine.travel(datetime.now(UTC) - timedelta(days=90)):
        folder.model(MODEL)
        deliver(folder, 1)
    project = folder.model("datasets: {raw: {file: raw.csv, key: id}}")
    assert (project.prune("total").pruned, len(project.prune("total", **AT_ONCE).pruned)) == ([], 1)


SOURCES = "datasets: {sales: {file: sales.csv}, shops: {file: shops.csv}}\n"
PINNING = {
    "subject": "quality: {known: {reads: [sales, shops pinned], rules: {a: shop IN (FROM shops)}}}",
    "check": "processes: {known: {reads: [sales, shops pinned], python: 'steps:check'}}",
}


@pytest.mark.parametrize("reader", PINNING)
@pytest.mark.parametrize("rest", [SOURCES, "datasets: {}"], ids=["sources stay", "sources go"])
def test_a_pinned_version_stays_while_its_reader_is_out_of_the_model(folder, reader, rest):
    folder.write("steps.py", "def check(ctx):\n    assert list(ctx.read('shops').shop) == ['a']\n")
    folder.write("sales.csv", "shop\na\n")
    for shop in "abc":
        folder.write("shops.csv", f"shop\n{shop}\n")
        assert folder.model(SOURCES + PINNING[reader]).update().failed == []
    folder.model(rest).prune("shops", **AT_ONCE)

    project = folder.model(SOURCES + PINNING[reader])
    assert stored(folder, "shops")[:2] in ([1], [1, 3])
    folder.write("sales.csv", "shop\na\na\n")
    report = project.update()
    assert (report.failed, [run.process for run in report.ran if "known" in run.process] != []) == ([], True)


def test_what_a_removed_subject_read_without_a_pin_can_go(folder):
    for name in ("sales", "shops"):
        folder.write(f"{name}.csv", "shop\na\n")
    folder.model(SOURCES + PINNING["subject"].replace(" pinned", "")).update()
    assert len(folder.model("datasets: {}").prune("sales", "shops", **AT_ONCE).pruned) == 2
