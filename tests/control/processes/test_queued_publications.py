"""A publication that waits in the outbox is checked again when it is delivered."""

import sqlite3
from contextlib import closing

import pytest

from tests.control.approvals.test_way_out import RULE
from tests.site import names

MODEL = """
periods: {from: 2024, to: 2024}
statuses: {stage: [draft, out]}
datasets:
  sales: {file: sales.csv, columns: {n: integer}, period_column: year}
  total: {}
processes:
  add_up: {reads: [sales], writes: [total], sql: SELECT sum(n) AS n FROM sales}
  accept: {kind: virtual, sets: {total: {acceptance: accepted}}}
  reject: {kind: virtual, sets: {total: {acceptance: none}}}
  archive: {kind: virtual, sets: {total: {acceptance: archival}}}
  publish:
    reads: [total]
    requires: {total: {acceptance: [accepted]}}
    publish: {connection: web, table: total}
"""


def published(site, name="web/web.db"):
    with closing(sqlite3.connect(site.root / name)) as database:
        has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'total'").fetchall()
        return [n for (n,) in database.execute("SELECT n FROM total")] if has_table else []


@pytest.fixture
def queued(site):
    """The approved total of 7 waits for a database that is down. Making the folder `web` brings it back."""
    site.write("sales.csv", "year,n\n2024,7\n")
    project = site.model(MODEL, connections={"web": "sqlite:///web/web.db"})
    project.update()
    project.run("accept", 2024)
    assert project.update().undelivered == 1
    return site


def test_one_that_is_still_fit_goes_out_when_the_database_returns(queued):
    queued.project.run("archive", 2024)
    (queued.root / "web").mkdir()
    assert (queued.project.update().undelivered, published(queued)) == (0, [7])


def test_one_whose_approval_was_withdrawn_is_cancelled_and_goes_out_after_a_new_one(queued):
    (warning,) = queued.project.run("reject", 2024).warnings
    assert (
        warning == "total 2024, version 1 was not published to web: total, since total 2024 is not accepted."
    )
    (queued.root / "web").mkdir()
    assert (names(queued.project.update().waiting), published(queued)) == (["publish 2024"], [])
    assert [message.state for message in queued.project.outbox(everything=True)] == ["cancelled"]
    queued.project.run("accept", 2024)
    assert (names(queued.project.update().ran), published(queued)) == (["publish 2024"], [7])
    assert queued.project.update().ran == []


@pytest.mark.parametrize("command", [["update"], ["outbox", "--send"]])
def test_one_whose_source_was_redelivered_is_cancelled(queued, command):
    queued.write("sales.csv", "year,n\n2024,8\n")
    (queued.root / "web").mkdir()
    queued.cli(*command)
    assert (published(queued), queued.project.outbox()) == ([], [])


def test_one_whose_source_was_condemned_is_cancelled_until_that_is_waived(queued):
    queued.edit("processes:", RULE.replace("amount < 1000", "n < 5") + "processes:")
    (queued.root / "web").mkdir()
    queued.project.update()
    assert (published(queued), queued.project.outbox()) == ([], [])
    queued.project.dq.waive("sales", 2024, reason="Checked")
    queued.project.update()
    assert published(queued) == [7]


def test_a_status_that_the_publication_sets_itself_does_not_cancel_it(folder):
    folder.write("sales.csv", "year,n\n2024,7\n")
    once = "requires: {total: {stage: [draft]}}\n    sets: {total: {stage: out}}"
    model = MODEL.replace("requires: {total: {acceptance: [accepted]}}", once)
    folder.model(model, connections={"web": "sqlite:///web.db"}).update()
    assert published(folder, "web.db") == [7]


def test_another_database_makes_it_due_and_gets_it_once(queued):
    queued.edit("web/web.db", "other.db")
    (queued.root / "web").mkdir()
    assert names(queued.project.update().ran) == ["publish 2024"]
    assert (published(queued), published(queued, "other.db"), queued.project.outbox()) == ([], [7], [])


def test_a_new_password_or_driver_is_the_same_destination(folder, postgres):
    url = postgres.new_database()
    folder.write("sales.csv", "year,n\n2024,7\n")
    project = folder.model(MODEL, connections={"web": url})
    project.update()
    project.run("accept", 2024)
    project.update()
    scheme, _, place = url.partition("://")
    folder.model(MODEL, connections={"web": f"{scheme}+psycopg2://{place.replace('@', ':s3cret@', 1)}"})
    assert project.update().ran == []
    folder.model(MODEL, connections={"web": postgres.new_database().replace("@", ":s3cret@", 1)})
    assert names(project.update().ran) == ["publish 2024"]
    assert b"s3cret" not in b"".join(path.read_bytes() for path in folder.root.glob(".mspp/repository.db*"))


def test_a_name_that_is_too_long_holds_up_no_mail_and_is_forgotten_once_mended(folder, postgres, mail_server):
    folder.write("sales.csv", "year,n\n2024,7\n")
    model = MODEL.replace("table: total}", f"table: {'t' * 64}}}\n    notify: team@example.org")
    project = folder.model(
        model, connections={"web": postgres.new_database()}, mail=mail_server.start().settings
    )
    project.update()
    project.run("accept", 2024)
    assert (folder.cli("update").code, len(mail_server.received)) == (0, 1)
    assert "is too long for this database" in project.outbox()[0].error
    folder.edit("t" * 64, "total")
    assert (folder.cli("update", "--strict").code, project.outbox()) == (0, [])


def test_one_that_was_dropped_is_sent_only_by_a_forced_run(queued):
    (message,) = queued.project.outbox()
    assert queued.cli("outbox", "--drop", message.id, "--json").json == []
    (queued.root / "web").mkdir()
    assert (queued.project.update().ran, published(queued)) == ([], [])
    queued.project.run("publish", 2024, force=True)
    assert published(queued) == [7]


def test_sending_the_outbox_says_what_it_cancels(queued):
    assert "was not published" not in queued.cli("outbox", "--send").err
    queued.write("sales.csv", "year,n\n2024,8\n")
    assert "total 2024, version 1 was not published to web: total" in queued.cli("outbox", "--send").err
