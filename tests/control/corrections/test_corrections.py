import openpyxl
import pytest

from mspp_dagster import Actor, Project, RefusedError
from tests.site import names

MODEL = """
periods: {from: 2020, to: 2021}
datasets:
  births: {file: "{period}.csv", columns: {region: text, births: integer}, key: region}
  total: {}
processes:
  add_up: {reads: births, writes: total, sql: SELECT sum(births) AS n FROM births}
  accept: {kind: virtual, sets: {births: {acceptance: accepted}}}
  archive: {kind: virtual, sets: {births: {acceptance: archival}}}
quality:
  records: {reads: births, rules: {small: births < 1000}}
"""
FIX = ("correct", "births", "-p", 2020, "--key", "region=02", "--set", "births=812", "--reason", "Phoned in")


def deliver(site, births="8120", other="5", year=2020):
    site.write(
        f"{year}.csv",
        f"region,births,share,note\n04,{other},0.30000000000000004,=x\n02,{births},0.7,\n01,2000,0.1,a\n",
    )


@pytest.fixture
def project(site):
    deliver(site)
    deliver(site, year=2021)
    site.model(MODEL).update()
    return site.project


def births(site, year=2020):
    return [row[1] for row in site.rows("births", year)]


def test_a_correction_is_on_the_record_propagates_and_leaves_the_delivery_alone(site, project):
    project.run("accept", 2020)
    delivered = (site.root / "2020.csv").read_text()
    assert site.cli(*FIX).code == 0
    assert (births(site), site.status("births", 2020).acceptance, site.status("total", 2020).timeliness) == (
        [5, 812, 2000],
        "none",
        "out_of_date",
    )
    assert (names(project.update().ran), site.rows("total", 2020)) == (["add_up 2020"], [(2817,)])
    (listed,) = site.cli("corrections", "--json").json
    assert [listed[name] for name in ("key", "column", "old", "new", "reason", "actor", "state")] == [
        *({"region": "02"}, "births", "8120", "812", "Phoned in", project.actor.name, "in_force")
    ]
    assert ((site.root / "2020.csv").read_text(), site.rows("births", 2020, version=1)[1][1]) == (
        delivered,
        8120,
    )
    assert (site.cli(*FIX, "--json").json, project.reproduce("total", 2020)[0].matches) == ([], True)


@pytest.mark.parametrize("redelivered", ["8120", "812"])
def test_it_is_applied_again_after_a_redelivery_with_the_old_or_the_new_value(site, project, redelivered):
    site.cli(*FIX)
    deliver(site, redelivered, other="6")
    assert (project.update().failed, births(site)) == ([], [6, 812, 2000])


@pytest.mark.parametrize(
    ("settling", "value"), [(FIX, 812), (("withdraw", 1, "--reason", "Theirs is right"), 900)]
)
def test_a_third_value_is_a_conflict_that_blocks_until_it_is_settled(site, project, settling, value):
    site.cli(*FIX)
    project.update()
    deliver(site, "900", other="6")
    result = site.cli("update")
    assert (result.code, 'from "8120" to "812", and it is now delivered as "900"' in result.err) == (1, True)
    assert (births(site), site.status("total", 2020).timeliness) == ([5, 812, 2000], "probably_out_of_date")
    assert [correction.state for correction in project.corrections()] == ["conflict"]
    assert (site.cli(*settling).code, births(site), site.cli("update", "--strict").code) == (
        0,
        [6, value, 2000],
        0,
    )


def test_a_record_that_has_gone_is_a_conflict(site, project):
    site.cli(*FIX)
    site.write("2020.csv", "region,births\n04,5\n01,2000\n")
    assert "the record is no longer there" in project.update().failed[0].error


def test_values_can_be_corrected_again_emptied_and_withdrawn_without_the_file(site, project):
    (site.root / "2020.csv").unlink()
    site.cli(*FIX)
    done = project.correct(
        "births", 2020, key={"REGION": "02"}, values={"Births": None, "note": "it's; --"}, reason="Unknown"
    )
    assert (site.rows("births", 2020)[1], done.corrections[0].old) == (("02", None, 0.7, "it's; --"), "812")
    project.withdraw(2, 3, reason="Mistaken")
    assert (site.rows("births", 2020), project.corrections()) == (site.rows("births", 2020, version=1), [])
    assert [correction.state for correction in project.corrections(everything=True)] == [
        "replaced",
        "withdrawn",
        "withdrawn",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("births -p 2020 --key region=2 --set births=1", "has no record with region=2"),
        ("births -p 2020 --key region=02 --set births=1.5", 'cannot hold "1.5"'),
        ("births -p 2020 --key region=02 --set birth=1", 'Did you mean "births"'),
        ("births -p 2020 --key region=02 --set region=03", "part of the key"),
        ("births -p 2020 --key note=a --set births=1", "The key of births is region"),
        ("births --key region=02 --set births=1", "Name it with -p"),
        ("total -p 2020 --key n=1 --set n=1", "has no key"),
    ],
)
def test_a_wrong_correction_changes_nothing(folder, arguments, message):
    deliver(folder)
    folder.model(MODEL).update()
    result = folder.cli("correct", *arguments.split(), "--reason", "Why")
    assert (result.code, message in result.err, folder.project.corrections(everything=True)) == (2, True, [])


def test_the_archive_takes_no_correction(site, project):
    project.run("archive", 2020)
    assert (site.cli(*FIX).code, project.corrections()) == (3, [])


def test_what_people_collected_is_corrected_without_collecting_it_again(folder):
    deliver(folder)
    project = folder.model(MODEL)
    folder.edit(
        "processes:",
        "processes:\n  collect: {kind: external, writes: births, roles: clerk, sets: {births: "
        "{acceptance: accepted}}}",
    )
    project.start("collect", 2020)
    project.finish("collect")
    with (
        Project.open(folder.root, actor=Actor("guest", frozenset())) as guest,
        pytest.raises(RefusedError, match="role"),
    ):
        guest.correct("births", 2020, key={"region": "02"}, values={"births": 1}, reason="Why")
    folder.cli(*FIX)
    row = folder.status("births", 2020)
    assert (births(folder), row.timeliness, row.acceptance) == ([5, 812, 2000], "current", "none")
    deliver(folder, other="6")
    project.start("collect", 2020)
    project.finish("collect")
    assert births(folder) == [6, 812, 2000]


def test_a_computed_record_can_be_corrected_too(folder):
    deliver(folder)
    project = folder.model(
        MODEL.replace("total: {}", "total: {key: [year, kind]}").replace(
            "SELECT sum(births) AS n FROM births", "\"SELECT 1 AS year, 'main' AS kind, 5 AS n\""
        )
    )
    project.update()
    project.correct("total", 2020, key={"year": "01", "kind": "main"}, values={"n": 7}, reason="Agreed")
    assert (folder.rows("total", 2020), project.reproduce("total", 2020)[0].matches) == (
        [(1, "main", 7)],
        True,
    )


def edited_workbook(site, path, edits):
    assert site.cli("dq", "violations", "records", "small", "-o", path).code == 0
    book = openpyxl.load_workbook(path)
    for cell, value in edits.items():
        book.active[cell] = value
    book.save(path)
    return "correct", "births", "--from", path, "--reason", "Checked"


def test_the_edited_cells_of_a_workbook_of_violations_become_corrections(site, project, tmp_path):
    command = edited_workbook(
        site,
        tmp_path / "bad.xlsx",
        {"F2": 812, "H5": "b", "I1": "_reason", "I5": "Own", "J1": "Seen", "J2": "y"},
    )
    # The clerk's copy is of version 1. What was not edited in it must not undo this delivery.
    site.write("2020.csv", "region,births,share,note\n02,8120,0.75,\n01,2001,0.1,a\n")
    project.update()
    result = site.cli(*command, "--json")
    assert [
        (row["period"], row["key"]["region"], row["column"], row["new"], row["reason"]) for row in result.json
    ] == [
        ("2020", "02", "births", "812", "Checked"),
        ("2021", "01", "note", "b", "Own"),
    ]
    assert (site.rows("births", 2020), "Seen" in result.err) == (
        [("02", 812, 0.75, None), ("01", 2001, 0.1, "a")],
        True,
    )
    assert site.cli(*command, "--json").json == []


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"F2": 812, "F3": "many"}, "line 3"),
        ({"E2": "04"}, "A key cannot be corrected"),
        ({"E2": 2}, "A key cannot be corrected"),
        ({"F4": 812}, 'was "8120" when the file was made, and is now "9000"'),
    ],
)
def test_a_workbook_in_doubt_is_refused_whole(folder, tmp_path, edits, message):
    deliver(folder)
    deliver(folder, year=2021)
    folder.model(MODEL).update()
    command = edited_workbook(folder, tmp_path / "bad.xlsx", edits)
    deliver(folder, "9000", year=2021)
    folder.project.update()
    result = folder.cli(*command)
    assert (result.code, message in result.err, folder.project.corrections()) == (2, True, []), result.err


@pytest.mark.parametrize("name", ["all.csv", "all.xlsx"])
def test_an_export_that_comes_back_untouched_corrects_nothing(folder, tmp_path, name):
    deliver(folder)
    project = folder.model(MODEL)
    project.update()
    project.show("births", 2020).export(tmp_path / name)
    assert project.correct_from("births", tmp_path / name, 2020, reason="Checked").corrections == []


def test_what_a_subjects_query_has_altered_does_not_come_back_as_a_correction(folder, tmp_path):
    deliver(folder)
    project = folder.model(
        MODEL.replace(
            "reads: births, rules",
            "reads: births, sql: SELECT * REPLACE (2 * births AS births) FROM births, rules",
        )
    )
    project.update()
    command = edited_workbook(folder, tmp_path / "bad.xlsx", {"H2": "seen"})
    result = folder.cli(*command, "--json")
    assert ([row["column"] for row in result.json], "births (derived)" in result.err) == (["note"], True)
    project.dq.violations("records", "small", 2020).export(tmp_path / "same.xlsx")
    assert project.correct_from("births", tmp_path / "same.xlsx", reason="Checked").corrections == []
    assert "holds rows of births" in folder.cli("correct", "total", *command[2:]).err


def test_a_conflict_ends_when_its_delivery_is_taken_back(site, project):
    site.cli(*FIX)
    deliver(site, "900")
    project.update()
    deliver(site)
    assert [correction.state for correction in project.corrections()] == ["in_force"]
    (again,) = project.correct(
        "births", 2020, key={"region": "02"}, values={"births": 813}, reason="Again"
    ).corrections
    assert (again.delivered, again.old, births(site)) == ("8120", "812", [5, 813, 2000])


def test_lost_digits_and_another_spelling_of_an_accent_are_no_edit(folder, tmp_path):
    folder.write("2020.csv", "region,births,name\n02,1234567890123456789,Krak\xf3w\n")
    project = folder.model(MODEL)
    project.update()
    (tmp_path / "back.csv").write_text("region,births,name\n02,1234567890123450000,Krako\u0301w\n", "utf-8")
    assert project.correct_from("births", tmp_path / "back.csv", 2020, reason="Checked").corrections == []
