import os
import time

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mspp_dagster import StorageError
from mspp_dagster.storage import schema
from mspp_dagster.storage.files import fingerprints
from mspp_dagster.storage.repository import Repository, migrate, postgres_url
from tests.servers import free_port
from tests.site import Site

MODEL = "datasets: {one: {}}\nprocesses: {make: {writes: one, sql: SELECT 1 AS n}}"


@pytest.fixture
def database(site):
    (site.root / ".mspp").mkdir()
    url = postgres_url(site.database) if site.database else f"sqlite:///{site.root}/.mspp/repository.db"
    engine = sa.create_engine(url)
    yield engine
    engine.dispose()


def test_the_migrations_give_the_tables_that_a_new_repository_has(site, database):
    with database.begin() as connection:
        migrate(connection)
        context = MigrationContext.configure(connection, opts={"version_table": schema.FORMAT_TABLE})
        assert context.get_current_revision() == schema.FORMAT
        assert compare_metadata(context, schema.metadata) == []
    assert len(site.model(MODEL).update().ran) == 1


def test_a_repository_from_a_newer_release_is_refused(site, database):
    site.model(MODEL).update()
    with database.begin() as connection:
        connection.execute(sa.text(f"UPDATE {schema.FORMAT_TABLE} SET version_num = '9999'"))
    with pytest.raises(StorageError, match="newer release"):
        Repository(site.root / ".mspp", site.database)


def test_two_projects_cannot_share_a_database(postgres, tmp_path):
    url = postgres.new_database()
    first, second = Site(tmp_path / "first", url), Site(tmp_path / "second", url)
    first.model(MODEL).update()
    first.close()
    with pytest.raises(StorageError, match="a database of its own"):
        second.model(MODEL).status()


@pytest.mark.parametrize("url", ["postgresql://user:secret@127.0.0.1:{port}/mspp", "user:secret@nowhere"])
def test_an_unusable_repository_is_explained_without_its_password(folder, url):
    folder.model(MODEL, repository=url.format(port=free_port()))
    output = folder.cli("status")
    assert (output.code, "repository" in output.err, "secret" in output.err) == (1, True, False)


def test_the_board_takes_the_same_few_queries_at_any_size(site):
    def queries(last_year):
        project = site.model(f"periods: {{frequency: month, from: 2000, to: {last_year}}}\n{MODEL}")
        project.update()
        seen = []

        def note(*arguments):
            seen.append(arguments[2])

        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        project.status()
        project.update()
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
        return len(seen)

    assert queries(2000) == queries(2009) < 24


def test_a_forced_run_replaces_a_lost_file(folder):
    folder.model(MODEL).update()
    folder.stored_files()[0].unlink()
    assert "The stored file of one is missing" in folder.cli("show", "one").err
    folder.project.run("make", force=True)
    assert folder.rows("one") == [(1,)]


@pytest.mark.skipif(os.name != "posix", reason="only POSIX has an inode change time")
def test_the_remembered_hash_of_a_large_file_does_not_hide_a_change(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 2**62)
    path = tmp_path / "large.csv"
    digests = []
    for content in (b"1", b"2"):
        time.sleep(0.05)
        path.write_bytes(content * 9_000_000)
        os.utime(path, (0, 0))
        digests += [fingerprints.Fingerprints(tmp_path).of(path).digest for _ in range(2)]
    assert digests[0] == digests[1] != digests[2] == digests[3]
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_nothing_is_built_from_a_damaged_file(folder):
    project = folder.model("""
        datasets: {one: {}, two: {}, copy: {}}
        processes:
          both: {writes: [one, two], sql: {one: SELECT 1 AS n, two: SELECT 2 AS n}}
          copy: {reads: one, writes: copy, sql: FROM one}
    """)
    project.run("both")
    one, two = folder.stored_files()
    two.replace(one)
    assert "The stored file of one is missing or no longer matches" in project.update().failed[0].error
