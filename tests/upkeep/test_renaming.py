import pytest

from mspp_dagster import RefusedError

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
            (one.period, one.version, one.files, one.statuses)
            for name in (returns, total)
            for one in project.versions(name)
        ],
        [
            (row.quality, row.waived, row.absent, row.acceptance)
            for name in (returns, total)
            for row in project.status(name)
        ],
        [(one.period, one.release, one.version) for one in project.releases(total)],
        [(one.id, one.old, one.new, one.state) for one in project.corrections(returns)],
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

    assert [one.id for one in office.project.history("sales")][:-1] == [one.id for one in journal]
    assert {row.timeliness for row in office.project.status("sales")} == {"current"}
    report = office.project.update()
    rerun = {one.process for one in report.ran if not one.process.startswith("linkage")}
    assert rerun == (set() if alias else {"add_up", "assess Raw returns"})
    assert (report.failed, report.waiting, [one for one in report.ran if one.changed]) == ([], [], [])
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


def test_what_an_outdated_model_builds_afterwards_displaces_nothing(local):
    outdated = (local.root / "mspp.yaml").read_text()
    rename_returns(local)
    local.project.status()
    renamed = (local.root / "mspp.yaml").read_text()
    local.write("mspp.yaml", outdated)
    local.project.update("returns")
    local.write("mspp.yaml", renamed)
    assert local.status("sales", 2020).version == 2


def test_a_rename_waits_for_work_that_is_under_way(local):
    session = local.project.session()
    with session.ledger.transaction() as changes:
        changes.claim(session.items(["returns"], 2021)[0], session.ledger.holder)
    rename_returns(local)
    with pytest.raises(RefusedError, match="cannot follow it to sales yet: load_returns 2021 is running"):
        local.project.status()
    with session.repository.writing() as connection:
        connection.exec_driver_sql("UPDATE mspp_runs SET lease_until = '2020-01-01 00:00:00'")
    assert local.project.log("load_sales", 2021)[-1].state == "abandoned"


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
