"""From SQLite to PostgreSQL, and from one format to the next."""

import sqlite3
import zipfile
from contextlib import closing

import pytest
import sqlalchemy as sa

from mspp_dagster import RefusedError, StorageError
from mspp_dagster.storage import handover, schema
from mspp_dagster.storage.format_versions import migrate
from mspp_dagster.storage.repository import Repository, postgres_url
from tests.console.clients import running_console
from tests.storage.test_stored_format import restored
from tests.upkeep.offices import revise, tables, use_database


@pytest.mark.parametrize("way", ["move", "restore"])
def test_a_project_moves_to_postgresql_whole_and_the_old_file_is_out_of_use(local, postgres, tmp_path, way):
    before, url = tables(local), postgres.new_database()
    local.project.backup(backup := tmp_path / "backup.zip")
    with closing(Repository(local.root / ".mspp")) as server:
        use_database(local, url)
        assert "Next: mspp move" in local.cli("update").err
        assert local.cli(*(["move"] if way == "move" else ["restore", backup])).code == 0
        with pytest.raises(StorageError, match="moved to PostgreSQL"), server.writing():
            pass
    assert (tables(local), local.project.update().ran, local.cli("move").code) == (before, [], 0)
    local.write("2021.csv", "firm,sector,turnover\nA,trade,7\n")
    assert (local.project.update().failed, local.project.verify().ok) == ([], True)

    local.project.backup(backup)
    after = tables(local)
    local.edit(f"repository: '{url}'", "")
    assert "was moved to PostgreSQL" in local.cli("status").err
    local.project.restore(backup, replace=True)
    assert tables(local) == after


class KilledError(BaseException):
    pass


def cut_short(site, step, monkeypatch):
    """A move that ends just before this step of the handover."""

    def die(*_):
        raise KilledError

    with monkeypatch.context() as patch:
        patch.setattr(handover, step, die)
        with pytest.raises(KilledError):
            site.project.move()


@pytest.mark.parametrize(
    ("step", "on_postgres"), [("mark_unfinished", False), ("retire", False), ("remove_marker", True)]
)
def test_a_move_that_is_cut_short_leaves_one_repository_and_can_be_run_again(
    local, postgres, monkeypatch, step, on_postgres
):
    old_model = (local.root / "mspp.yaml").read_text()
    use_database(local, postgres.new_database())
    new_model = (local.root / "mspp.yaml").read_text()
    cut_short(local, step, monkeypatch)
    usable, unusable = (new_model, old_model) if on_postgres else (old_model, new_model)

    local.write("mspp.yaml", unusable)
    assert ("moved to PostgreSQL" if on_postgres else "Next: mspp move") in local.cli("update").err
    local.write("mspp.yaml", usable)
    revise(local, 7)
    local.write("mspp.yaml", new_model)
    assert local.cli("move").code == 0
    assert (local.rows("returns", 2021), local.project.verify().ok) == ([("A", "trade", 7)], True)


def test_a_database_that_was_given_up_does_not_come_into_use(local, postgres, monkeypatch):
    first, second = postgres.new_database(), postgres.new_database()
    use_database(local, first)
    cut_short(local, "retire", monkeypatch)
    local.edit(first, second)
    local.project.move()
    local.edit(second, first)
    assert [local.cli(verb).code for verb in ("status", "move")] == [1, 1]


def test_a_project_without_data_moves_to_a_database_and_a_store(folder, postgres):
    model = "datasets: {a: {file: a.csv}}"
    folder.model(model).users.add("clerk", ["viewer"])
    (folder.root / "store").mkdir()
    project = folder.model(model, repository=postgres.new_database(), store={"folder": "store"})
    assert [folder.cli("move").code for _ in range(2)] == [0, 0]
    assert [user.name for user in project.users.all()] == ["clerk"]


def test_a_running_server_takes_its_logins_from_where_the_project_has_moved(local, postgres):
    with running_console(local) as console:
        gone, admin = console.client("analyst"), console.client()
        use_database(local, url := postgres.new_database())
        assert admin.get("/editor").status_code == 200, "a setting that does not work yet can be mended"
        local.project.move()
        local.project.users.remove("analyst")
        clients = gone, admin, console.client("viewer")
        assert [client.get("/api/status").status_code for client in clients] == [401, 200, 200]
        local.edit("name: stored", "name: [stored")
        assert gone.get("/editor").status_code == 401
        local.edit("name: [stored", "name: stored")
        local.edit(f"repository: '{url}'", "")
        assert [client.get("/api/status").status_code for client in (gone, admin)] == [401, 503]


def test_a_database_that_is_in_use_is_not_moved_into(local, postgres, tmp_path):
    url = postgres.new_database()
    with closing(Repository(tmp_path, url)) as other, other.writing() as connection:
        connection.execute(sa.insert(schema.skips).values(dataset="theirs", period="", reason=""))
    use_database(local, url)
    with pytest.raises(RefusedError, match="holds a repository already"):
        local.project.move()
    local.edit(f"repository: '{url}'", "")
    assert local.project.update().ran == []


def test_an_older_repository_is_backed_up_before_it_is_migrated(folder, tmp_path):
    project = restored(folder, "format_0001")
    journal = project.history()
    (backup,) = (folder.root / ".mspp/backups").iterdir()
    with (
        zipfile.ZipFile(backup) as archive,
        closing(sqlite3.connect(archive.extract(".mspp/repository.db", tmp_path))) as old,
    ):
        assert old.execute("SELECT * FROM mspp_format").fetchall() == [("0001",)]
    assert (project.restore(backup, replace=True).damage, project.history()[:-1]) == ([], journal)
    assert project.verify().ok


def test_so_is_one_on_postgresql(postgres, tmp_path):
    url = postgres.new_database()
    with sa.create_engine(postgres_url(url), poolclass=sa.NullPool).begin() as connection:
        migrate(connection, "0004")
        connection.execute(sa.insert(schema.skips).values(dataset="sales", period="2020", reason="Not held"))
    Repository(tmp_path, url).close()
    (backup,) = (tmp_path / "backups").iterdir()
    with (
        zipfile.ZipFile(backup) as archive,
        closing(sqlite3.connect(archive.extract(".mspp/repository.db", tmp_path))) as old,
    ):
        assert old.execute("SELECT * FROM mspp_format, mspp_skips").fetchall() == [
            ("0004", "sales", "2020", "Not held")
        ]


def test_without_its_backup_it_is_not_migrated_and_a_newer_one_is_not_touched(folder):
    restored(folder, "format_0001")
    path = folder.root / ".mspp/repository.db"
    folder.write(".mspp/backups", "in the way")
    assert "must be backed up first" in folder.cli("status").err
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        assert database.execute("SELECT * FROM mspp_format").fetchall() == [("0001",)]
        database.executescript("PRAGMA journal_mode = DELETE; UPDATE mspp_format SET version_num = '9999'")
    newer = path.read_bytes()
    for verb in ("status", "update", "prune", "verify"):
        assert ("newer release" in folder.cli(verb).err, path.read_bytes()) == (True, newer)
