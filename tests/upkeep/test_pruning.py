import os
from datetime import UTC, datetime, timedelta

import pytest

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


def deliver(site, *numbers):
    for number in numbers:
        site.write("raw.csv", f"id,n\nA,{number}\n")
        site.write("weight.csv", f"w\n{number}\n")
        assert site.project.update().failed == []


def stored(site, dataset):
    return [one.version for one in site.project.versions(dataset) if not one.pruned]


def test_what_is_in_place_was_ever_approved_or_is_behind_those_stays(site):
    project = site.model(MODEL)
    deliver(site, 1, 2)
    project.run("accept")
    project.run("take_back")
    deliver(site, 3, 4)
    project.run("flash")
    deliver(site, 5, 6)
    files, rehearsed = site.stored_files(), project.prune(dry_run=True)
    assert (site.stored_files(), stored(site, "raw")) == (files, [1, 2, 3, 4, 5, 6])

    done = project.prune()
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
    project.prune()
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
    assert {one.version for one in project.prune(older_than=timedelta(days=1), dry_run=True).pruned} == {1}
    assert {one.dataset for one in project.prune("total").pruned} == {"total"}
    assert [folder.cli("prune", *wrong).code for wrong in (["totl"], ["--older-than", "soon"])] == [2, 2]


def test_the_uncorrected_data_goes_with_its_last_version(folder):
    project = folder.model(MODEL)
    deliver(folder, 1)
    project.correct("raw", key={"id": "A"}, values={"n": "5"}, reason="Checked")
    project.update()
    shelf = folder.root / ".mspp/data/uncorrected.data"
    project.prune()
    assert (len(list(shelf.iterdir())), project.reproduce("total")[0].matches) == (1, True)
    project.withdraw(1, reason="Mistaken")
    deliver(folder, 2)
    project.prune()
    assert (list(shelf.iterdir()), project.verify().ok) == ([], True)


def test_a_removed_dataset_keeps_its_data_until_it_is_named(site):
    model = "datasets: {one: {}}\nprocesses: {make: {writes: one, sql: SELECT 1 AS n}}"
    project = site.model(MODEL)
    deliver(site, 1)
    project.run("accept")
    deliver(site, 2, 3)
    site.model(model).update()
    assert "raw is no longer in the model, and keeps its data until: mspp prune raw" in site.cli("prune").err
    assert len(site.stored_files()) == 13

    assert [one.version for one in project.prune("raw").pruned] == [2], "clean, which is left, came from 3"
    output = site.cli("prune", "raw", "clean", "total", "weight").out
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
    assert (local.project.prune().unnamed, local.stored_files()) == (22, files)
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
        local.project.prune()
    assert tables(local) == before
