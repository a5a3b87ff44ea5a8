import time

import pytest

from tests.platform import build_chain

AUTOMATIC = {"dagster/auto_materialize": "true"}


def test_it_asks_for_exactly_what_is_due_and_allowed_and_one_run_goes_all_the_way(folder, platform):
    project = build_chain(folder)
    project.run("archive", "2014-Q3")
    assert platform.requested() == set()
    for quarter in ("2014-Q1", "2014-Q3"):
        folder.write(f"flow_{quarter}.csv", "n\n2\n")
    assert platform.requested() == {("flow", "2014-01"), ("flow", "2014-07")}

    for partition in ("2014-01", "2014-07"):
        assert platform.materialize("flow", partition, tags=AUTOMATIC).success
    assert [row.version for row in project.status("total")] == [2, 1, 1, 1]
    assert (len(platform.materializations("total", "2014-01")), platform.requested()) == (2, set())

    project.run("accept", "2014-Q1")
    assert platform.requested() == {("report", "2014-01")}


def test_a_failure_is_not_asked_for_again_until_something_changes(folder, platform):
    build_chain(folder)
    folder.write("flow_2014-Q1.csv", "n\n12o\n")
    assert not platform.materialize("flow", "2014-01", tags=AUTOMATIC).success
    assert (platform.requested(), platform.tick("mspp_deliveries")) == (set(), [])
    assert (
        "nothing that it uses has changed" in platform.checks("flow", "requirements")["2014-01"].description
    )
    folder.write("flow_2014-Q1.csv", "n\n120\n")
    assert platform.requested() == {("flow", "2014-01")}


def test_an_edit_alone_does_not_rebuild_what_is_accepted(folder, platform):
    project = build_chain(folder)
    folder.write("flow_2014-Q4.csv", "n\n2\n")
    project.update()
    folder.edit("+ 0", "+ 1")
    assert platform.requested() == {("total", "2014-10")}
    platform.schedule("mspp_nightly")
    assert [(row.version, row.acceptance) for row in project.status("total")] == [(1, "accepted")] * 3 + [
        (3, "none")
    ]
    assert len(project.update().ran) == 3


def test_it_can_be_turned_off_per_process_which_leaves_that_to_schedules(folder, platform):
    project = build_chain(folder)
    folder.edit("cleanse: {", "cleanse: {auto: false, ")
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    platform.tick("mspp_deliveries")
    assert (folder.status("clean", "2014-Q1").timeliness, platform.requested()) == ("out_of_date", set())
    assert len(platform.schedule("mspp_nightly")) == 1
    assert [row.version for row in project.status("total")] == [2, 1, 1, 1]
    assert platform.schedule("mspp_nightly") == []


def test_a_schedule_updates_only_its_datasets(folder, platform):
    build_chain(folder)
    folder.edit("processes:", 'schedules: {mornings: {cron: "0 6 * * 1-5", datasets: [clean]}}\nprocesses:')
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    assert [schedule.name for schedule in platform.defs.schedules] == ["mornings"]
    platform.schedule("mornings")
    assert [folder.status(name, "2014-Q1").timeliness for name in ("clean", "total")] == [
        "current",
        "out_of_date",
    ]


def test_a_broken_edit_leaves_the_last_good_model_running(folder, platform):
    build_chain(folder)
    assert platform.requested() == set()
    folder.edit("reads: clean", "reads: claen")
    folder.write("flow_2014-Q1.csv", "n\n2\n")
    assert [run.success for run in platform.tick("mspp_deliveries")] == [True]
    platform.tick("mspp_deliveries")
    assert 'reads "claen", which is not a dataset' in platform.skipped
    folder.edit("claen", "clean")
    assert (folder.rows("total", "2014-Q1"), folder.status("total", "2014-Q1").timeliness) == (
        [(30,)],
        "current",
    )


def test_the_last_good_model_does_not_undo_what_a_person_built_from_a_newer_one(folder, platform):
    project = build_chain(folder)
    platform.requested()
    folder.edit("n > 0", "n > 5")
    folder.edit("FROM total", "FROM nowhere")
    project.update("clean")
    assert ("clean", "2014-01") not in platform.requested()
    platform.materialize("clean", "2014-01")
    assert folder.rows("clean", "2014-Q1") == []


@pytest.mark.parametrize("still_open", [False, True])
def test_a_file_that_is_still_being_written_is_not_loaded(folder, platform, still_open):
    build_chain(folder, quiet="0s" if still_open else "3s")
    with (folder.root / "flow_2014-Q1.csv").open("w") as delivery:
        delivery.write("n\n2")
        delivery.flush()
        if not still_open:
            delivery.close()
        assert platform.tick("mspp_deliveries") == []
    time.sleep(0 if still_open else 3)
    assert len(platform.tick("mspp_deliveries")) == 1
    assert folder.rows("total", "2014-Q1") == [(30,)]


def test_a_teams_own_schedule_does_not_rebuild_an_accepted_collection_either(folder, platform):
    build_chain(folder)
    folder.edit("+ 0", "+ 1")
    platform.materialize("total", "2014-01", tags={"dagster/schedule_name": "theirs"})
    assert folder.status("total", "2014-Q1").acceptance == "accepted"
    platform.materialize("total", "2014-01")
    assert folder.rows("total", "2014-Q1") == [(61,)]


def test_an_edit_that_also_moves_its_sources_is_still_only_an_edit(folder, platform):
    project = build_chain(folder)
    folder.edit("+ 0", "+ 1")
    folder.edit("SELECT n FROM flow", "SELECT 2 * n AS n FROM flow")
    folder.write("flow_2014-Q4.csv", "n\n3\n")
    platform.tick("mspp_deliveries")
    assert [row.acceptance for row in project.status("total")] == ["accepted"] * 3 + ["none"]


FUNCTION = "datasets: {}\nprocesses: {work: {python: 'steps:work', uses: aux}}"


def test_a_run_that_changes_its_own_inputs_does_not_loop(folder, platform):
    folder.write("aux/log", "")
    folder.write(
        "steps.py", "def work(ctx):\n    with open('aux/log', 'a') as log:\n        log.write('x')\n"
    )
    project = folder.model(FUNCTION)
    for _ in range(5):
        platform.tick("mspp_staleness")
    assert [run.state for run in project.log("work", last=None)] == ["failed"] * 3


def test_mending_a_file_that_the_function_opened_releases_a_failure(folder, platform):
    folder.write("aux/unrelated", "")
    folder.write("steps.py", "from pathlib import Path\ndef work(ctx):\n    int(Path('k.txt').read_text())\n")
    project = folder.model(FUNCTION)
    for text in ("Kowalski", "Kowalski", "1"):
        folder.write("k.txt", text)
        platform.tick("mspp_staleness")
    assert [run.state for run in project.log("work", last=None)] == ["failed", "done"]
