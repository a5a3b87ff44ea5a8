import pytest

from mspp_dagster import ModelError, RefusedError, StorageError
from mspp_dagster.work.due.admission import Admission

KEY = "  sales:\n    renamed_from: returns\n"


def rename_returns(site, heading=KEY, alias=""):
    site.edit("  returns:\n", heading)
    site.edit("reads: [returns,", f"reads: [sales{alias},")
    site.edit("reads: returns", f"reads: sales{alias}")
    if not alias:
        site.edit("FROM returns", "FROM sales")


def facts(site, returns, total):
    project = site.project
    return (
        [
            (version.period, version.version, version.files, version.statuses)
            for name in (returns, total)
            for version in project.versions(name)
        ],
        [
            (row.quality, row.waived, row.absent, row.acceptance)
            for name in (returns, total)
            for row in project.status(name)
        ],
        [(release.period, release.release, release.version) for release in project.releases(total)],
        [
            (correction.id, correction.old, correction.new, correction.state)
            for correction in project.corrections(returns)
        ],
        [row["firm"] for row in project.dq.violations("Raw returns", "plausible", 2021)],
        (site.rows(returns), site.rows(total), site.rows(total, 2020, release="flash")),
        project.reproduce(total, 2020, release="flash")[0].matches,
    )


@pytest.mark.parametrize("alias", ["", " as returns"])
def test_a_renamed_dataset_keeps_all_its_history_without_its_deliveries(office, alias):
    before, journal = facts(office, "returns", "total"), office.project.history("returns")
    for delivery in office.root.glob("202?.csv"):
        delivery.unlink()
    rename_returns(office, alias=alias)
    office.edit("total: {}", "sums: {renamed_from: total}")
    office.edit("writes: total", "writes: sums")
    office.edit("{total:", "{sums:")

    assert [event.id for event in office.project.history("sales")] == [event.id for event in journal]
    assert facts(office, "sales", "sums")[2:4] == before[2:4]
    assert {row.timeliness for row in office.project.status("sales")} == {"current"}
    report = office.project.update()
    rerun = {run.process for run in report.ran if not run.process.startswith("linkage")}
    assert rerun == (set() if alias else {"add_up", "assess Raw returns"})
    assert (report.failed, report.waiting, [run for run in report.ran if run.changed]) == ([], [], [])
    assert (facts(office, "sales", "sums"), office.project.verify().ok) == (before, True)

    office.project.withdraw(1, reason="Mistaken")
    assert office.rows("sales", 2020)[0] == ("A", "trade", 10)


def test_a_pinned_source_can_be_renamed_and_named_back(local):
    for old, new in [("register", "firms"), ("firms", "register"), ("register", "firms")]:
        text = (local.root / "mspp.yaml").read_text().replace(f"    renamed_from: {new}\n", "")
        text = text.replace(f"  {old}:\n", f"  {new}:\n    renamed_from: {old}\n")
        local.write(
            "mspp.yaml", text.replace(f"{old} pinned", f"{new} pinned").replace(f"JOIN {old}", f"JOIN {new}")
        )
        assert local.project.update().failed == []
        assert (
            local.status(new).version,
            local.rows("total", 2020),
            local.status("total", 2020).held_back,
        ) == (2, [(82,)], True)


def test_the_key_can_be_added_after_an_update_under_the_new_name(local):
    before = facts(local, "returns", "total")
    rename_returns(local, "  sales:\n")
    local.project.update("sales")
    local.edit("  sales:\n", KEY)
    assert local.project.update().failed == []
    assert (facts(local, "sales", "total"), local.project.verify().ok) == (before, True)
    assert local.project.prune().removed_datasets == ["sales_before_rename"]


def test_but_not_over_corrections_of_its_own(local):
    rename_returns(local, "  sales:\n")
    local.project.update("sales")
    local.project.correct("sales", 2020, key={"firm": "A"}, values={"turnover": 12}, reason="Checked")
    local.edit("  sales:\n", KEY)
    assert "sales has approvals, releases or corrections of its own" in local.cli("status").err


def test_a_model_from_before_the_rename_is_refused_until_it_takes_the_history_back(local):
    outdated, before = (local.root / "mspp.yaml").read_text(), facts(local, "returns", "total")
    rename_returns(local)
    local.project.update()
    (error,) = local.project.editor.propose_text("mspp.yaml", outdated).errors
    assert "give returns renamed_from: sales" in error.message
    local.write("mspp.yaml", outdated)
    assert error.message in local.cli("update").err
    local.edit("  returns:\n", "  returns:\n    renamed_from: sales\n")
    assert (local.project.update().failed, facts(local, "returns", "total")) == ([], before)


def test_neither_a_trial_nor_validating_moves_the_history(local):
    before = (local.root / "mspp.yaml").read_text()
    rename_returns(local)
    assert local.cli("update", "--trial").out.startswith("0 collections would change")
    local.edit("name: stored", "name: stored\nsettings: {engines: {add_up: spark}}")
    local.project.validate()
    local.write("mspp.yaml", before)
    assert local.status("returns", 2020).version == 2


def test_restoring_from_before_a_rename_asks_for_the_key_again(local, tmp_path):
    local.project.backup(backup := tmp_path / "backup.zip")
    rename_returns(local)
    local.project.update()
    local.edit(KEY, "  sales:\n")
    assert "renamed_from: returns before the next update" in local.cli("restore", backup, "--replace").err


def test_a_misspelled_key_is_told_by_the_corrections_that_it_leaves_behind(local):
    rename_returns(local, KEY.replace("returns", "retruns"))
    assert "returns has corrected data, but is no longer in the model" in local.cli("update").err


def test_two_names_are_swapped_through_a_third(folder):
    def model(*datasets):
        return folder.model(f"datasets: {{{', '.join(datasets)}}}")

    folder.write("1.csv", "n\n1\n")
    folder.write("2.csv", "n\n2\n")
    model("a: {file: 1.csv}", "b: {file: 2.csv}").update()
    with pytest.raises(ModelError, match="a and b each have one"):
        model("c: {file: 2.csv, renamed_from: [a, b]}").status()
    model("c: {file: 1.csv, renamed_from: a}", "b: {file: 2.csv}").update()
    model("c: {file: 1.csv}", "a: {file: 2.csv, renamed_from: b}").update()
    assert model("b: {file: 1.csv, renamed_from: c}", "a: {file: 2.csv}").update().ran == []
    assert (folder.rows("a"), folder.rows("b")) == ([(2,)], [(1,)])


def test_what_a_load_dropped_of_the_spelling_is_remembered_under_the_new_name(folder):
    folder.write("a.csv", "id\n+12\n")
    folder.model("datasets: {a: {file: a.csv}}").update()
    folder.model(
        "concepts: {id: identifier}\ndatasets: {b: {file: a.csv, renamed_from: a, columns: {id: "
        "{concept: id}}}}"
    ).update()
    assert folder.rows("b") == [("+12",)]


def test_a_rename_waits_for_work_that_is_under_way(local):
    session = local.project.session()
    with session.ledger.transaction() as changes:
        changes.claim(session.items(["returns"], 2021)[0], session.ledger.holder)
    rename_returns(local)
    assert local.project.log("load_sales", 2021)[-1].state == "running"
    with pytest.raises(RefusedError, match="cannot follow it to sales yet: load_returns 2021 is running"):
        local.project.update()
    with session.repository.writing() as connection:
        connection.exec_driver_sql("UPDATE mspp_runs SET lease_until = '2020-01-01 00:00:00'")
    local.project.update()
    assert "abandoned" in [run.state for run in local.project.log("load_sales", 2021, last=None)]


@pytest.mark.parametrize(
    "command",
    [
        ["update"],
        ["run", "load_sales", "-p", 2021, "--force"],
        ["correct", "sales", "-p", 2021, "--key", "firm=A", "--set", "turnover=3", "--reason", "Checked"],
        ["withdraw", 1, "--reason", "Mistaken"],
        ["dq", "assess"],
        ["linkage", "compute"],
    ],
    ids=lambda command: command[0],
)
def test_a_command_that_writes_moves_the_history_first(local, command):
    rename_returns(local, alias=" as returns")
    assert local.cli(*command).code == 0
    assert [event.event for event in local.project.history("sales")].count("renamed") == 1
    assert (local.project.session().pending_renames, local.project.verify().ok) == ({}, True)


def test_of_two_commands_that_began_before_the_rename_both_can_write(local):
    rename_returns(local, alias=" as returns")
    local.write("2021.csv", "firm,sector,turnover\nA,trade,7\n")
    sessions = [local.project.session() for _ in range(2)]
    items = [session.with_upstream(session.items(["sales"], 2021)) for session in sessions]
    reports = [
        session.run(due, Admission(session.actor)) for session, due in zip(sessions, items, strict=True)
    ]
    assert [bool(report.ran) for report in reports] == [True, False]
    assert (local.rows("sales", 2021), local.project.verify().ok) == ([("A", "trade", 7)], True)


def test_what_was_read_before_a_restore_is_no_base_for_moving_the_history(local, tmp_path):
    local.project.backup(backup := tmp_path / "backup.zip")
    rename_returns(local)
    session = local.project.session()
    local.project.restore(backup, replace=True)
    with pytest.raises(StorageError, match="Run it again"), session.ledger.transaction():
        pass


def test_an_imported_subject_goes_on_judging_it(local):
    local.write(
        "subject.xml",
        local.cli("dq", "export", "Raw returns", "--message", "definition").out.replace(
            "Raw returns", "Theirs"
        ),
    )
    assert local.cli("dq", "import", local.root / "subject.xml").code == 0
    rename_returns(local)
    local.write("2020.csv", "firm,sector,turnover\nA,trade,10\nB,trade,5000\n")
    local.project.update("sales")
    assert [row["firm"] for row in local.project.dq.violations("Theirs", "plausible", 2020)] == ["B"]


@pytest.mark.parametrize(
    ("datasets", "message"),
    [
        ("a: {file: a.csv}, b: {file: b.csv, renamed_from: a}", "a is still a dataset"),
        ("b: {file: a.csv, renamed_from: a}, c: {file: b.csv, renamed_from: a}", "so is b"),
    ],
)
def test_a_history_goes_to_one_dataset(folder, datasets, message):
    (error,) = folder.model(f"datasets: {{{datasets}}}").validate().errors
    assert message in error.message
