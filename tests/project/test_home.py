"""A copy of a project's folder writes to nothing that it shares with the original."""

import json
import shutil
import sqlite3
from contextlib import ExitStack, closing

import psycopg2
import pytest

from mspp_dagster.storage import home
from mspp_dagster.storage.opening import why_not_home
from mspp_dagster.upkeep.contents import RepositoryContents
from mspp_dagster.upkeep.keeping import kept_versions
from tests.site import Site, names
from tests.storage.test_stored_format import restored
from tests.upkeep.offices import execute

pytestmark = pytest.mark.slow

MODEL = """
datasets: {sales: {file: sales.csv}, total: {}}
processes:
  add_up: {reads: [sales], writes: [total], sql: SELECT sum(n) AS n FROM sales, notify: team@example.org}
  publish: {reads: [total], publish: {connection: web, table: total}}
"""


@pytest.fixture
def at(tmp_path):
    """Opens a folder of the test as a site."""
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(closing(Site(tmp_path / name)))


def built(site, **settings):
    site.write("sales.csv", "n\n1\n")
    connections = {"web": f"sqlite:///{site.root.parent / 'web.db'}"}
    site.model(MODEL, **{"connections": connections} | settings).update()
    site.close()
    return site


def copied(site, at, name="copy"):
    shutil.copytree(site.root, site.root.parent / name, symlinks=True)
    return at(name)


def deliver(site, n):
    site.write("sales.csv", f"n\n{n}\n")
    return site.cli("update")


def published(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT n FROM total").fetchone()[0]


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_copy_works_on_its_own_repository_and_sends_nothing_until_it_is_adopted(folder, at, mail_server):
    web = built(folder, mail=mail_server.start().settings).root.parent / "web.db"
    copy = copied(folder, at)
    result = deliver(copy, 99)
    assert (result.code, "is a copy of the project" in result.out, "mspp adopt" in result.out) == (
        0,
        True,
        True,
    )
    copy.cli("outbox", "--send")
    copy.cli("run", "publish", "--force")
    assert (copy.rows("total"), published(web), len(mail_server.received)) == ([(99,)], 1, 1)

    deliver(folder, 2)
    assert (published(web), len(mail_server.received)) == (2, 2)

    assert copy.cli("adopt", "--json").json == {
        "home": str(copy.root),
        "previous": str(folder.root),
        "waiting": 1,
    }
    assert "already" in copy.cli("adopt").out
    copy.cli("update")
    assert (published(web), len(mail_server.received)) == (99, 3)


def test_a_renamed_folder_is_still_at_home_and_a_copy_under_its_old_name_is_not(site, at):
    web = built(site).root.parent / "web.db"
    site.root.rename(site.root.parent / "renamed")
    renamed = at("renamed")
    assert renamed.project.update().ran == []
    deliver(renamed, 2)
    renamed.close()
    deliver(copied(renamed, at, site.root.name), 3)
    assert published(web) == 2


def test_a_copy_publishes_to_a_database_file_that_was_copied_with_it(folder, at):
    copy = copied(built(folder, connections={"web": "sqlite:///web.db"}), at)
    deliver(copy, 5)
    assert (published(folder.root / "web.db"), published(copy.root / "web.db")) == (1, 5)


def test_a_copy_only_reads_a_shared_repository_and_adopting_it_turns_the_tables(folder, at, postgres):
    copy = copied(built(folder, repository=postgres.new_database()), at)
    journal = len(folder.project.history())
    refused = deliver(copy, 99)
    assert (refused.code, "mspp adopt" in refused.err) == (3, True)
    for writing in (["user", "add", "clerk", "--role", "viewer", "--no-password"], ["prune"], ["serve"]):
        assert copy.cli(*writing).code == 3
    assert (copy.rows("total"), names(copy.project.trial().report.ran)) == ([(1,)], ["add_up", "load_sales"])
    assert len(folder.project.history()) == journal

    copy.project.adopt()
    assert (copy.cli("update").code, copy.rows("total"), deliver(folder, 2).code) == (0, [(99,)], 3)


def test_a_shared_store_takes_files_from_one_folder_only(folder, at, tmp_path):
    (store := tmp_path / "store").mkdir()
    copy = copied(built(folder, store={"folder": str(store)}), at)
    deliver(folder, 2)
    before = files_in(store)
    assert (deliver(copy, 99).code, copy.cli("prune", "--unnamed").code, files_in(store)) == (3, 3, before)

    copy.project.adopt()
    assert deliver(copy, 99).code == 0
    before = files_in(store)
    assert (deliver(folder, 3).code != 0, folder.cli("prune", "--unnamed").code, files_in(store)) == (
        True,
        3,
        before,
    )


def test_a_copy_whose_state_folder_is_a_link_to_the_originals_only_reads(folder, at, tmp_path):
    (tmp_path / "state").mkdir()
    (folder.root / ".mspp").symlink_to(tmp_path / "state")
    copy = copied(built(folder), at)
    assert (deliver(copy, 99).code, deliver(folder, 2).code, folder.rows("total")) == (3, 0, [(2,)])


def test_a_cloned_disk_on_another_machine_is_a_copy(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(home, "_MACHINE_ID", folder.write("../machine-id", "first\n"))
    built(folder)
    folder.write("../machine-id", "second\n")
    deliver(folder, 2)
    assert published(tmp_path / "web.db") == 1


def test_a_copy_calls_no_procedure(folder, at, postgres):
    model = (
        "processes: {tidy: {procedure: {connection: dwh, name: tidy}}}\ndatasets: {sales: {file: sales.csv}}"
    )
    url = postgres.new_database()
    with closing(psycopg2.connect(url)) as connection, connection:
        connection.cursor().execute("CREATE PROCEDURE tidy() LANGUAGE sql AS 'SELECT 1'")
    folder.model(model, connections={"dwh": url}).status()
    folder.close()
    (waiting,) = copied(folder, at).project.run("tidy").waiting
    assert (waiting.next, names(folder.project.run("tidy").ran)) == ("mspp adopt", ["tidy"])


def test_a_backup_restored_elsewhere_is_a_copy_and_one_restored_in_place_is_not(folder, at, tmp_path):
    built(folder).project.backup(tmp_path / "backup.zip")
    rehearsal = at("rehearsal")
    assert rehearsal.cli("restore", tmp_path / "backup.zip").code == 0
    assert (deliver(rehearsal, 99).code, published(tmp_path / "web.db")) == (0, 1)

    folder.close()
    shutil.rmtree(folder.root / ".mspp")
    assert folder.cli("restore", tmp_path / "backup.zip").code == 0
    deliver(folder, 2)
    assert published(tmp_path / "web.db") == 2


def is_home(site):
    session = site.project.session()
    return why_not_home(session.model, session.repository) is None


def shared_settings(kind, tmp_path, postgres):
    (tmp_path / "store").mkdir()
    repository = {"repository": postgres.new_database()} if "repository" in kind else {}
    return repository | ({"store": {"folder": str(tmp_path / "store")}} if "store" in kind else {})


def restore_anew(site, backup, *edit):
    """Settings that name a server take two steps."""
    assert site.cli("restore", backup).code == 3
    if edit:
        site.edit(*edit)
    return site.cli("restore", backup)


SHARED = pytest.mark.parametrize("kind", ["repository", "store", "repository and store"])


@SHARED
def test_upkeep_in_a_copy_writes_to_nothing_shared_and_at_home_it_works(folder, at, tmp_path, postgres, kind):
    built(folder, **shared_settings(kind, tmp_path, postgres)).project.backup(backup := tmp_path / "b.zip")
    deliver(folder, 2)
    folder.close()
    copy, before = copied(folder, at), (files_in(tmp_path / "store"), len(folder.project.history()))
    commands = ["prune", "--older-than", "0"], ["restore", backup, "--replace"], ["move"]
    for command in commands:
        refused = copy.cli(*command)
        assert (refused.code, "mspp adopt" in refused.err) == (3, True), command
    assert copy.cli("prune", "--dry-run").code == copy.cli("backup", tmp_path / "c.zip").code == 0
    assert (files_in(tmp_path / "store"), len(folder.project.history())) == before
    assert [folder.cli(*command).code for command in commands] == [0, 0, 0]
    assert (folder.rows("total"), is_home(folder), is_home(copy)) == ([(1,)], True, False)


def test_a_copy_prunes_and_restores_its_own_repository_and_stays_a_copy(folder, at, tmp_path):
    built(folder).project.backup(backup := tmp_path / "b.zip")
    deliver(copy := copied(folder, at), 2)
    assert copy.cli("prune", "--older-than", "0").code == copy.cli("restore", backup, "--replace").code == 0
    assert (copy.rows("total"), is_home(copy)) == ([(1,)], False)
    copy.project.adopt()
    assert (copy.cli("restore", backup, "--replace").code, is_home(copy)) == (0, True)


@SHARED
def test_only_the_home_moves_a_project_and_nothing_turns_due(folder, at, tmp_path, postgres, kind):
    built(folder).model(
        MODEL,
        connections={"web": f"sqlite:///{tmp_path / 'web.db'}"},
        **shared_settings(kind, tmp_path, postgres),
    )
    folder.close()
    copy = copied(folder, at)
    assert (copy.cli("move").code, files_in(tmp_path / "store")) == (3, {})
    assert folder.cli("move").code == 0
    assert deliver(copy, 99).code != 0  # The first to open it afterwards does not become its home.
    assert (folder.project.update().ran, is_home(folder)) == ([], True)


def test_other_machines_may_mount_a_home_that_has_moved_to_a_server(folder, tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(home, "_MACHINE_ID", folder.write("../machine-id", "first\n"))
    built(folder).edit("settings: {", f'settings: {{"repository": "{postgres.new_database()}", ')
    folder.project.move()
    folder.write("../machine-id", "second\n")
    assert is_home(folder)


def test_a_restore_makes_no_publication_due(folder, at, tmp_path):
    built(folder).project.backup(backup := tmp_path / "b.zip")
    result = (elsewhere := at("elsewhere")).cli("restore", backup)
    assert ("mspp adopt" in result.err, is_home(elsewhere)) == (True, False)
    assert "of which the backup was made" in elsewhere.cli("adopt").out
    assert (elsewhere.project.update().ran, is_home(elsewhere)) == ([], True)


def test_having_been_opened_does_not_make_a_folder_the_home_of_a_backup(folder, at, tmp_path):
    built(folder).project.backup(backup := tmp_path / "b.zip")
    (other := at("other")).write("mspp.yaml", (folder.root / "mspp.yaml").read_text())
    other.cli("status")
    assert (other.cli("restore", backup).code, is_home(other)) == (0, False)


def test_a_backup_of_an_earlier_format_is_at_home_only_in_place(folder, at):
    restored(folder, "format_0006").status()
    (backup,) = (folder.root / ".mspp" / "backups").glob("*.zip")
    shutil.copytree(folder.root, (other := at("other")).root, dirs_exist_ok=True)
    for database in (other.root / ".mspp").glob("repository.db*"):
        database.unlink()
    assert (other.cli("restore", backup).code, is_home(other)) == (0, False)
    assert (folder.cli("restore", backup, "--replace").code, is_home(folder)) == (0, True)


def test_a_lost_project_comes_back_onto_its_store_once_it_is_adopted(folder, at, tmp_path, postgres):
    settings = shared_settings("repository and store", tmp_path, postgres)
    built(folder, **settings).project.backup(backup := tmp_path / "b.zip")
    next((tmp_path / "store" / "data" / "total").iterdir()).unlink()
    before, new = files_in(tmp_path / "store"), at("new")
    result = restore_anew(new, backup, settings["repository"], postgres.new_database())
    assert (result.code, "mspp adopt, then" in result.out) == (1, True)
    assert (deliver(new, 2).code, new.cli("restore", backup, "--files").code) == (3, 3)
    assert files_in(tmp_path / "store") == before

    assert new.cli("adopt").code == new.cli("restore", backup, "--files").code == 0
    assert (deliver(new, 2).code, new.project.verify().ok, published(tmp_path / "web.db")) == (0, True, 2)
    assert folder.cli("prune").code == 3


def test_a_lost_folder_comes_back_to_its_database_once_it_is_adopted(folder, at, tmp_path, postgres):
    built(folder, repository=postgres.new_database()).project.backup(backup := tmp_path / "b.zip")
    assert restore_anew(new := at("new"), backup).code == 3
    assert new.cli("adopt").code == new.cli("restore", backup, "--files").code == 0
    assert (new.project.verify().ok, deliver(new, 2).code, published(tmp_path / "web.db")) == (True, 0, 2)


def test_a_rehearsal_with_a_store_of_its_own_works_and_sends_nothing(folder, at, tmp_path, postgres):
    built(folder, **shared_settings("store", tmp_path, postgres)).project.backup(backup := tmp_path / "b.zip")
    (own := tmp_path / "own").mkdir()
    assert restore_anew(rehearsal := at("rehearsal"), backup, str(tmp_path / "store"), str(own)).code == 0
    assert (deliver(rehearsal, 99).code, rehearsal.cli("prune").code) == (0, 0)
    assert (rehearsal.rows("total"), published(tmp_path / "web.db")) == ([(99,)], 1)


def test_a_queued_publication_is_backed_up_and_keeps_its_version_until_it_is_cancelled(folder, tmp_path):
    built(folder, connections={"web": f"sqlite:///{tmp_path / 'missing' / 'web.db'}"})
    folder.project.backup(backup := tmp_path / "b.zip")
    assert (folder.project.verify().ok, folder.project.verify(backup).ok) == (True, True)
    assert folder.cli("restore", backup, "--replace").code == 0
    (queued,) = (message for message in folder.project.outbox() if message.channel == "table")
    assert json.loads(queued.body).keys() >= {"destination", "process_period"}

    def is_kept_for_it():
        with folder.project.session().repository.reading() as connection:
            reason = kept_versions(connection, RepositoryContents(connection), ()).get(("total", "", 1))
        return reason is not None and "waiting to be published" in reason.text

    assert is_kept_for_it()
    execute(folder, "UPDATE mspp_outbox SET ended = 'cancelled' WHERE delivered IS NULL")
    assert not is_kept_for_it()
