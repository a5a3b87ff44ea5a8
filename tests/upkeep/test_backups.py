import shutil
import sqlite3
import zipfile
from contextlib import closing, contextmanager
from datetime import timedelta

import psycopg2
import pytest

from mspp_dagster import RefusedError, StorageError
from mspp_dagster.project.last_good_model import working_model
from mspp_dagster.storage.store import Store
from mspp_dagster.work.due.admission import Admission
from tests.upkeep.offices import execute, forge, revise, spoil, tables


def test_a_backup_has_the_files_that_any_period_uses(folder, backup):
    names = [f"form_{year}.txt" for year in (2020, 2021)]
    for name in names:
        folder.write(name, name)
    project = folder.model("""
        periods: {from: 2020, to: 2021}
        datasets: {one: {file: "{period}.csv"}}
        processes: {collect: {kind: external, writes: one, uses: "form_{period}.txt"}}
    """)
    assert project.backup(backup).model_files == [*names, "mspp.yaml"]


def test_a_backup_brings_everything_back_in_an_empty_folder(office, backup, elsewhere, request):
    assert office.cli("backup", backup).code == 0
    assert office.cli("verify", backup).out == "No damage: 22 files and 10 versions.\n"
    if office.database:
        stopped = elsewhere.cli("restore", backup)
        assert (stopped.code, "its settings name a server" in stopped.err) == (3, True)
        elsewhere.edit(office.database, request.getfixturevalue("postgres").new_database())
    assert elsewhere.cli("restore", backup).code == 0

    assert tables(elsewhere) == tables(office)
    assert [path.read_bytes() for path in elsewhere.stored_files()] == [
        path.read_bytes() for path in office.stored_files()
    ]
    assert (set(elsewhere.timeliness().values()), elsewhere.project.update().ran) == ({"current"}, [])
    assert elsewhere.project.reproduce("total", 2020, release="flash")[0].matches
    revise(elsewhere, 7)
    assert elsewhere.project.verify().ok


def test_the_code_and_the_copies_of_used_files_come_along(folder, backup, elsewhere):
    folder.write("rate.txt", "2")
    folder.write("sql/one.sql", "SELECT 1 AS n")
    folder.write("steps.py", "def double(ctx):\n    return ctx.read('one') * int(open('rate.txt').read())\n")
    project = folder.model("""
        datasets: {one: {}, two: {}}
        processes:
          make: {writes: one, sql: sql/one.sql}
          double: {reads: one, writes: two, python: "steps:double", uses: rate.txt}
    """)
    assert project.update().failed == []
    folder.write("rate.txt", "3")
    project.update()
    assert project.backup(backup).model_files == ["mspp.yaml", "rate.txt", "sql/one.sql", "steps.py"]
    elsewhere.cli("restore", backup)
    assert set(elsewhere.timeliness().values()) == {"current"}
    assert elsewhere.project.reproduce("two", version=1)[0].matches


def test_going_back_must_be_asked_for_and_can_be_undone(office, backup):
    office.project.backup(backup)
    before = tables(office)
    revise(office, 7)
    after, last_entry = tables(office), office.project.history()[-1].id
    with pytest.raises(RefusedError, match="has changed since the backup"):
        office.project.restore(backup)
    assert tables(office) == after

    under_way = office.project.session()
    items = under_way.items()
    assert under_way.board.is_current(items[0].build_keys)
    replaced = office.project.restore(backup, replace=True).replaced
    assert (tables(office), office.status("returns", 2021).timeliness) == (before, "out_of_date")
    assert office.project.history()[-1].id > last_entry
    with pytest.raises(StorageError, match="was restored"):
        under_way.run(items, Admission(under_way.actor, named=True, force=True))

    assert office.project.restore(replaced, replace=True).damage == []
    assert (tables(office), office.project.verify().ok) == (after, True)


def test_damaged_files_are_mended_without_going_back(local, backup):
    local.project.backup(backup)
    first, *others = local.stored_files()
    revise(local, 7)
    for path in others:
        spoil(path)
    first.unlink()
    after = tables(local)
    assert local.project.restore(backup, files=True).files == 22
    assert (local.project.verify().ok, tables(local)) == (True, after)


def test_a_ruined_sqlite_file_is_set_aside(local, backup):
    local.project.backup(backup)
    before = tables(local)
    local.close()
    (local.root / ".mspp/repository.db").write_bytes(b"ruined" * 1000)
    assert (local.cli("verify").code, local.cli("restore", backup).code) == (1, 3)
    assert local.project.restore(backup, replace=True).replaced.read_bytes() == b"ruined" * 1000
    assert tables(local) == before


def test_a_backup_is_whole_though_its_files_are_pruned_under_it(local, backup, monkeypatch):
    revise(local, 7)
    fetch = Store.fetch

    @contextmanager
    def after_more_work(store, name):
        monkeypatch.undo()
        revise(local, 8)
        assert len(local.project.prune(older_than=timedelta(0)).pruned) == 4
        with fetch(store, name) as path:
            yield path

    monkeypatch.setattr(Store, "fetch", after_more_work)
    assert local.project.backup(backup).damage == []
    assert local.project.verify(backup).ok


def test_a_run_that_was_under_way_holds_no_lock_after_a_restore(local, backup, elsewhere):
    local.write("2021.csv", "firm,sector,turnover\nA,trade,7\n")
    session = local.project.session()
    with session.ledger.transaction() as changes:
        changes.claim(session.items(["returns"], 2021)[0], session.ledger.holder)
    local.project.backup(backup)
    with pytest.raises(RefusedError, match="load_returns 2021 is running"):
        local.project.restore(backup, replace=True)
    elsewhere.cli("restore", backup)
    revise(elsewhere, 7)
    assert elsewhere.rows("returns", 2021) == [("A", "trade", 7)]


def test_only_an_earlier_backup_is_replaced_and_never_by_a_worse_one(local, backup):
    assert local.cli("backup", local.root / "2020.csv").code == 2
    assert [local.cli("backup", backup).code for _ in range(2)] == [0, 0]
    good = backup.read_bytes()
    spoil(local.stored_files()[-1])
    assert (local.cli("backup", backup).code, backup.read_bytes()) == (1, good)
    partial = local.cli("backup", backup.with_name("other.zip"))
    assert (partial.code, "Damaged: the uncorrected data of version 2 of returns 2020" in partial.out) == (
        1,
        True,
    )
    assert "is not in the backup" in local.cli("verify", backup.with_name("other.zip")).out
    assert sorted(path.name for path in backup.parent.iterdir()) == ["backup.zip", "other.zip", "project"]


def with_statement(backup, tmp_path, statement):
    with zipfile.ZipFile(backup) as archive:
        path = tmp_path / "forged.db"
        path.write_bytes(archive.read(".mspp/repository.db"))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(statement)
    forge(backup, {".mspp/repository.db": path.read_bytes()})


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE mspp_versions SET files = replace(files, 'total/', '../../')", "cannot be read"),
        ("UPDATE mspp_workflow_files SET path = '../' || path", "cannot be read"),
        ("UPDATE mspp_state SET identity = '/../../mspp.yaml'", "identity"),
        ("UPDATE mspp_runs SET sources = '[[1]]'", "cannot be read"),
        ("UPDATE mspp_versions SET rows = 'many'", "wrong type"),
        ("UPDATE mspp_journal SET at = 'yesterday'", "is damaged"),
        ("DROP TABLE mspp_skips; CREATE VIEW mspp_skips AS SELECT 1", "more than plain tables"),
        ("DROP TABLE mspp_releases", "is damaged"),
        ("UPDATE mspp_format SET version_num = '9999'", "newer release"),
        ("UPDATE mspp_format SET version_num = '+1'", "no release writes"),
    ],
)
def test_a_backup_with_wrong_rows_changes_nothing(local, backup, tmp_path, statement, message):
    local.project.backup(backup)
    with_statement(backup, tmp_path, statement)
    before = tables(local)
    output = local.cli("restore", backup, "--replace")
    assert (output.code, message in output.err, tables(local)) == (1, True, before)


def test_no_name_in_a_backup_leads_out_of_the_project(local, backup, elsewhere, tmp_path):
    execute(
        local,
        "INSERT INTO mspp_outbox (created, channel, recipient, subject, body, attempts) "
        """VALUES ('2020-01-01 00:00:00', 'report', '../escaped', '', '{"assessment": 1}', 0)""",
    )
    local.project.backup(backup)
    names = [
        "../escaped",
        str(tmp_path / "escaped"),
        ".git/escaped",
        ".mspp/escaped",
        ".mspp/data/../../escaped",
    ]
    forge(backup, dict.fromkeys(names, b"x"))
    assert "Nothing will be sent to ../escaped" in elsewhere.cli("restore", backup).err
    elsewhere.project.update()
    assert list(tmp_path.rglob("escaped")) == []


def test_a_backup_that_is_cut_short_or_altered_is_refused(local, backup, elsewhere):
    local.project.backup(backup)
    whole, stored = backup.read_bytes(), local.stored_files()[0].read_bytes()
    backup.write_bytes(whole[:-100])
    assert elsewhere.cli("restore", backup).code == 2
    backup.write_bytes(whole.replace(stored, stored[::-1]))
    assert (elsewhere.cli("verify", backup).code, elsewhere.cli("restore", backup).code) == (1, 1)
    assert elsewhere.project.history() == []
    backup.write_bytes(whole)
    assert elsewhere.cli("restore", backup).code == 0


def test_a_lost_state_folder_comes_back_beside_its_database(office, backup):
    office.project.backup(backup)
    office.close()
    shutil.rmtree(office.root / ".mspp")
    assert office.project.restore(backup).files == 22
    assert (office.rows("total", 2020), office.project.verify().ok) == ([(82,)], True)


def test_a_model_is_not_unpacked_among_other_files(local, backup, elsewhere):
    local.project.backup(backup)
    elsewhere.write("notes.txt", "Mine")
    assert (elsewhere.cli("restore", backup).code, (elsewhere.root / "mspp.yaml").exists()) == (3, False)


def test_the_published_warehouse_follows_a_history_that_went_back(local, backup, postgres):
    url = postgres.new_database()
    local.edit("workflows:", f"settings: {{connections: {{bi: '{url}'}}}}\nworkflows:")
    local.project.backup(backup)
    for firms in ("XYZ", "Q"):
        local.project.restore(backup, replace=True)
        more = local.write(
            "more.csv", "firm,step,at\n" + "".join(f"{firm},call,2020-05-01T10:00:00Z\n" for firm in firms)
        )
        local.project.events.load("visits", more)
        local.project.events.publish("visits", connection="bi")
        with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM process_warehouse.fact_instance")
            assert cursor.fetchone() == (2 + len(firms),)


CODE = """
datasets: {one: {}}
processes: {make: {writes: one, sql: sql/one.sql}}
"""


def members(backup):
    with zipfile.ZipFile(backup) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    "slip", ["quality: {q: {reads: nope}}\n", "quality: [not closed\n", "\tquality: {}\n", "qualty: {}\n"]
)
def test_a_model_with_errors_is_backed_up_as_it_is_on_disk(site, backup, slip):
    site.write("sql/one.sql", "SELECT 1 AS n")
    site.write("env/pyvenv.cfg", "")
    site.write("env/library.py", "")
    site.write("delivery.csv", "n\n1\n")
    site.model(CODE).update()
    assert site.project.backup(backup.with_name("sound.zip")).model_errors == []
    site.edit("datasets:", f"{slip}datasets:")
    site.write("sql/one.sql", "SELECT 2 AS n")

    output = site.cli("backup", backup)
    assert (output.code, "as they are, with " in output.err, "1 stored file" in output.out) == (
        0,
        True,
        True,
    )
    held = members(backup)
    assert {name: held[name] for name in held if "mspp/" not in name and name != "mspp-backup.json"} == {
        name: (site.root / name).read_bytes() for name in ("mspp.yaml", "sql/one.sql")
    }


def test_an_error_in_a_query_is_named_too(folder, backup):
    folder.write("sql/one.sql", "SELEC 1")
    assert [error.file for error in folder.model(CODE).backup(backup).model_errors] == ["sql/one.sql"]


def test_the_last_good_model_comes_along_but_is_not_restored(folder, backup, elsewhere):
    folder.write("sql/one.sql", "SELECT 1 AS n")
    folder.model(CODE).update()
    working_model(folder.root)
    folder.edit("writes: one", "writes: two")
    folder.project.backup(backup)
    assert b"writes: one" in members(backup)[".mspp/last-good-model/mspp.yaml"]
    assert "it does not load" in elsewhere.cli("restore", backup).err
    elsewhere.edit("writes: two", "writes: one")
    assert (elsewhere.cli("restore", backup).code, elsewhere.rows("one")) == (0, [(1,)])
    assert list(elsewhere.root.glob(".mspp/last-good*")) == []


def test_a_file_that_an_error_hides_is_taken_over_from_the_backup_that_is_replaced(folder, backup):
    folder.write("form.txt", "A form")
    folder.model("datasets: {a: {file: a.csv}}\nprocesses: {b: {kind: external, writes: a, uses: form.txt}}")
    folder.project.users.add("clerk", ["viewer"])
    folder.project.backup(backup)
    folder.edit("}}\nprocesses", "}\nprocesses")
    assert folder.project.backup(backup).model_files == ["form.txt", "mspp.yaml"]


def test_misspelt_settings_do_not_pass_for_a_project_on_sqlite(folder, backup, postgres):
    folder.write("sql/one.sql", "SELECT 1 AS n")
    folder.model(CODE, repository=postgres.new_database()).update()
    folder.edit("settings:", "setings:")
    assert ("setings" in folder.cli("backup", backup).err, backup.exists()) == (True, False)
