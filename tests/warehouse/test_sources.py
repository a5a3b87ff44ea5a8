import gzip
import json
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from mspp_dagster.errors import DataError
from mspp_dagster.storage.repository import postgres_url
from tests.warehouse.logs import HEADER, LOG, csv, rows
from tests.warehouse.test_batches import append

ORDERS = """
workflows:
  w:
    events: {fields: {id: text, status: text, note: text}}
    sources: {erp: %s}
    entities: {purchase: {key: id, attributes: {status: text, note: text}}}
    mappings:
      seen: {event: [insert, update], changes: purchase, take: {status: status, note: note}}
      gone: {event: delete, deletes: purchase}
      opened: {entity: purchase, operation: insert, starts: Handle}
      closed: {entity: purchase, when: status = 'done', ends: Handle}
"""
HISTORY = "SELECT id, operation, status, note FROM w_purchase_history ORDER BY id, version"


def watching(folder, source, log=LOG, **settings):
    return folder.model(f"workflows: {{w: {{log: {log}, sources: {{s: {source}}}}}}}", **settings).events


def line(second):
    return csv([("1", "A", second, "complete")]).removeprefix(HEADER)


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """Its URL, and a function that runs a statement."""
    url = (
        request.getfixturevalue("postgres").new_database()
        if request.param == "postgresql"
        else f"sqlite:///{tmp_path}/erp.db"
    )
    engine = sa.create_engine(
        postgres_url(url) if request.param == "postgresql" else url, poolclass=sa.NullPool
    )

    def execute(sql):
        with engine.begin() as connection:
            connection.exec_driver_sql(sql)

    return url, execute


def test_a_followed_file_is_read_by_whole_lines_through_rotation_and_truncation(folder):
    events, path, counts = watching(folder, "{follow: live.csv}"), folder.root / "live.csv", []

    def poll():
        counts.append(events.poll("w")["w"].added)

    poll()
    append(path, HEADER + line(1) + line(2)[:9])
    poll()
    append(path, line(2)[9:] + line(2))
    poll()
    append(path, line(2) + line(3).rstrip())
    path.rename(folder.root / "live.csv.1")
    append(path, HEADER + line(4))
    poll()
    path.write_text(HEADER + line(4) + line(5) + line(6))
    poll()
    poll()
    assert counts == [0, 1, 2, 3, 2, 0]
    assert events.load("w", "live.csv.1", "live.csv").load.added == 0


def test_a_broken_line_holds_up_no_other_and_a_quoted_one_waits_for_its_end(folder):
    events = watching(folder, "{follow: live.csv}")
    folder.write("live.csv", HEADER + line(1) + "1,A,too,many,fields,here\n\n" + line(2) + '1,"two\n')
    assert events.load("w").events == 2
    append(folder.root / "live.csv", 'lines",2024-01-02,,\n')
    assert [task.task for task in events.load("w").tasks] == ["A", "two\nlines"]
    assert [(reject["record"], reject["reason"]) for reject in events.rejects("w")] == [
        (2, "the line cannot be read")
    ]


def test_a_report_says_when_a_source_has_more(folder):
    events = watching(folder, '{follow: live.csv}, t: {file: "in/*"}')
    folder.write("live.csv", HEADER)
    assert events.report("w").warnings == []
    append(folder.root / "live.csv", line(1))
    folder.write("in/a.csv", HEADER + line(2))
    assert [warning[:12] for warning in events.report("w").warnings] == ["The source s", "The source t"]
    assert events.load("w").warnings == []


def test_json_lines_and_plain_text_can_be_followed(folder):
    events = watching(folder, "{follow: live.log}")
    event = {"case": 1, "task": "A", "at": "2024-01-01T00:00:00Z"}
    folder.write("live.log", f'{json.dumps(event)}\n{{"case": \n{{"case": 2}}\n')
    assert (events.load("w").events, events.report("w").rejected) == (1, 2)

    pattern = r"'\[(?P<at>.+?)\] GET /(?P<task>\w+)/(?P<case>\d+)'"
    options = '{date_format: "%d/%b/%Y:%H:%M:%S %z"}'
    events = watching(folder, f"{{follow: web.log, pattern: {pattern}, read: {options}}}")
    folder.write("web.log", "[01/Jan/2024:02:00:30 +0200] GET /B/1 200\nrestarting\n")
    report = events.load("w")
    assert (report.mean_instance_seconds, report.rejected) == (30, 3)


def test_delivered_files_are_loaded_when_they_are_new_or_changed(folder):
    events = watching(folder, '{file: "in/*.csv"}')
    folder.write("in/a.csv", HEADER + line(1))
    folder.write("in/b.csv", "what\nis this\n")
    first = folder.cli("events", "poll", "--json")
    assert (first.code, first.json["w"]["added"], "in/b.csv" in first.err) == (1, 1, True)
    folder.write("in/b.csv", HEADER + line(1) + line(2))
    assert [(loaded.read, loaded.added) for loaded in (events.poll()["w"], events.poll()["w"])] == [
        (2, 1),
        (0, 0),
    ]


@pytest.mark.parametrize(("cursor", "lookback", "reread"), [("n", "5", 1), ("at", "1m", 1)])
def test_a_polled_table_is_read_from_its_cursor_and_loses_no_late_commit(
    folder, database, cursor, lookback, reread
):
    url, execute = database
    execute("CREATE TABLE log (n INTEGER, c TEXT, t TEXT, at TIMESTAMP)")
    source = f"{{connection: erp, table: log, cursor: {cursor}, lookback: {lookback}}}"
    events = watching(folder, source, "{instance: c, task: t, time: at}", connections={"erp": url})
    assert events.load("w").load.failed == []
    execute(
        "INSERT INTO log VALUES (1, 'x', 'A', '2024-01-01 00:00:00'), (20, 'x', 'C', '2024-01-01 01:00:00')"
    )
    events.poll()
    execute(
        "INSERT INTO log VALUES (19, 'x', 'B', '2024-01-01 00:59:30'), (21, 'x', 'D', '2024-01-01 01:00:00')"
    )
    loaded = events.poll()["w"]
    assert (loaded.added, loaded.known, events.variants("w")[0]["tasks"]) == (2, reread, ["A", "B", "C", "D"])
    execute("DROP TABLE log")
    assert "The source s cannot be read" in events.poll()["w"].failed[0]


def test_snapshots_in_files_are_compared_by_key(folder):
    events = folder.model(ORDERS % "{key: id}").events
    days = ["1,new,call\n2,new,\n", "2,new,\n1,done,\n3,new,\n", "1,done,\n3,new,\n"]
    for day, body in enumerate(days, 1):
        folder.write("s.csv", "id,status,note\n" + body)
        assert folder.cli("events", "load", "w", "s.csv", "--at", f"2024-01-0{day}").code == 0
    assert rows(events, HISTORY) == [
        ("1", "insert", "new", "call"),
        ("1", "update", "done", None),
        ("2", "insert", "new", None),
        ("2", "delete", "new", None),
        ("3", "insert", "new", None),
    ]
    assert (
        events.report("w").tasks[0].mean_seconds,
        rows(events, "SELECT id FROM w_purchase ORDER BY 1"),
    ) == (86_400, [("1",), ("3",)])
    for body, message in (("1,new,\n1,done,\n", "each key once"), (",new,\n", "would count as deleted")):
        assert message in events.load("w", folder.write("s.csv", "id,status,note\n" + body)).load.failed[0]
    assert events.record("w", [], whole=True).added == 2


def test_a_polled_snapshot_and_a_stream_of_states_give_the_same_history(folder, database):
    url, execute = database
    execute("CREATE TABLE orders (id INTEGER, status TEXT, note TEXT, changed TIMESTAMP)")
    events = folder.model(
        ORDERS % "{key: id, time: changed, connection: erp, table: orders}", connections={"erp": url}
    ).events
    states = [("new", 1), ("new", 1), ("held", 2), ("new", 3), ("done", 4)]
    for status, day in states:
        execute("DELETE FROM orders")
        execute(f"INSERT INTO orders VALUES (1, '{status}', NULL, '2024-01-0{day} 00:00:00')")
        assert events.poll()["w"].failed == []
    polled = rows(events, "SELECT status, valid_from, valid_to FROM w_purchase_history ORDER BY version")
    events.reset("w")
    stream = [
        {"id": 1, "status": status, "changed": datetime(2024, 1, day, tzinfo=UTC)} for status, day in states
    ]
    assert [events.record("w", part).added for part in (stream[:3], stream[2:], [{"status": "new"}])] == [
        2,
        2,
        0,
    ]
    assert (
        rows(events, "SELECT status, valid_from, valid_to FROM w_purchase_history ORDER BY version") == polled
    )
    assert (len(polled), events.rejects("w")[0]["reason"]) == (4, "id is empty")


def test_the_latest_snapshot_holds_whatever_the_times_of_its_rows_say(folder):
    model = ORDERS % "{key: id, time: modified}"
    events, header = folder.model(model).events, "id,status,modified\n"
    for body in (
        "1,new,2024-01-01\n2,done,2024-01-05\n3,new,2999-01-01\n",
        "2,new,2024-01-02\n",
        "1,new,2024-01-01\n2,new,2024-01-02\n",
    ):
        events.load("w", folder.write("s.csv", header + body))
    present = "SELECT id, status FROM w_purchase ORDER BY id"
    assert rows(events, present) == [("1", "new"), ("2", "new")]
    edited = folder.model(model.replace("Handle", "Process")).events
    assert rows(edited, present) == [("1", "new"), ("2", "new")]
    edited.record("w", [{"id": 2, "status": "new", "modified": "2024-01-02"}], whole=True, force=True)
    edited.record("w", [{"id": 1, "status": "done", "modified": "2024-01-03"}])
    assert rows(edited, present) == [("1", "done"), ("2", "new")]


def test_no_rotation_between_two_polls_is_lost_and_one_that_is_gone_is_pointed_out(folder):
    events = watching(folder, "{follow: live.csv}")
    folder.write("live.csv.4", HEADER + line(0))
    folder.write("live.csv", HEADER + line(1))
    events.load("w")
    (folder.root / "live.csv.3.gz").write_bytes(gzip.compress((HEADER + line(1) + line(2)).encode()))
    folder.write("live.csv.2", HEADER)
    folder.write("live.csv.1", HEADER + line(3))
    folder.write("live_other.csv", HEADER + line(9))
    folder.write("live.csv", HEADER + line(4))
    assert events.load("w").load.warnings == []
    assert rows(events, "SELECT second(time) FROM fact_event ORDER BY 1") == [(1,), (2,), (3,), (4,)]
    folder.write("live.csv", HEADER + line(5))
    assert "are missed" in events.load("w").load.warnings[0]


@pytest.mark.parametrize(
    ("name", "text", "rejected"),
    [
        ("a.log", '\n{"case": 1, "task": "A", "at": "2024-01-01"}\n', 0),
        ("a.jsonl", 'cut"}\n{"case": 1, "task": "A", "at": "2024-01-01"}\n', 1),
        ("a.csv", "\r\n" + HEADER + line(1), 0),
    ],
)
def test_an_odd_first_line_is_not_taken_for_the_header_of_a_followed_file(folder, name, text, rejected):
    folder.write(name, text)
    report = watching(folder, f"{{follow: {name}}}").load("w")
    assert (report.events, report.rejected) == (1, rejected)


def test_every_answer_says_what_it_leaves_out(folder):
    model = "{log: %s, sources: {s: {follow: live.csv}}, flow: {A: []}, slas: {x: {task: B, within: 1h}}}"
    events = folder.model(f"workflows: {{w: {model % LOG}}}").events
    assert "no such file" in events.load("w").warnings[0]
    folder.write("live.csv", HEADER + line(1) + "1,A,never,,\n")
    events.load("w")
    append(folder.root / "live.csv", line(2))
    questions = [[verb, "w"] for verb in ("measures", "slowest", "variants", "strays", "slas")]
    questions += [["timeline", "w", "1"], ["measures"], ["sql", "SELECT 1"]]
    for question in [*questions, ["export", "w", "-o", str(folder.root / "w.xes")]]:
        told = folder.cli("events", *question, "--json").err
        assert "The source s has more" in told, question
        assert "1 rejected event" in told, question
    assert 'the task "B", which no event has' in folder.cli("events", "slas", "w").err


def test_a_followed_table_that_lacks_a_declared_column_waits_for_the_model(folder):
    folder.write("live.csv", csv([("1", "A", 0, "start"), ("1", "A", 5, "complete")]))
    report = watching(folder, "{follow: live.csv}", LOG.replace("step", "stage")).load("w")
    assert (report.events, 'no column "stage"' in report.load.failed[0]) == (0, True)
    events = watching(folder, "{follow: live.csv}")
    assert events.load("w").tasks[0].mean_seconds == 5
    append(folder.root / "live.csv", "too,few\n")
    assert (events.load("w").load.failed, len(events.rejects("w"))) == ([], 1)


def test_a_snapshot_that_is_older_than_the_last_is_refused(folder):
    events = folder.model(ORDERS % "{key: id}").events
    folder.write("1.csv", "id,status\n1,new\n")
    folder.write("2.csv", "id,status\n1,done\n")
    codes = [
        folder.cli("events", "load", "w", f"{day}.csv", "--at", f"2024-01-0{day}").code
        for day in (1, 2, 2, 1)
    ]
    assert codes == [0, 0, 0, 1]
    assert rows(events, HISTORY) == [("1", "insert", "new", None), ("1", "update", "done", None)]


@pytest.mark.parametrize("cursor", ["n", "at"])
def test_rows_behind_the_cursor_are_found_and_an_unchanged_table_is_not_read_again(folder, database, cursor):
    url, execute = database

    def insert(*days):
        listed = ", ".join(f"({2000 * day}, 'c{day}', 'A', '2024-01-{day:02} 10:00:00')" for day in days)
        execute(f"INSERT INTO log VALUES {listed}")

    def poll():
        loaded = events.poll()["w"]
        return loaded.read, loaded.added

    execute("CREATE TABLE log (n INTEGER, c TEXT, t TEXT, at TIMESTAMP)")
    source = f"{{connection: erp, table: log, cursor: {cursor}}}"
    events = watching(folder, source, "{instance: c, task: t, time: at}", connections={"erp": url})
    insert(*range(5, 15))
    assert [poll(), poll()] == [(10, 10), (1, 0)]
    insert(20)
    assert poll() == (2, 1)
    insert(17)
    assert [poll(), poll()] == [(3, 1), (1, 0)]
    execute("DELETE FROM log WHERE c = 'c5'")
    insert(1)
    assert [poll(), poll()] == [(12, 1), (1, 0)]


def snapshot(folder, name, *states):
    return folder.write(name, "id,status,note\n" + "".join(f"{state},\n" for state in states))


def statuses(events):
    return [status for (status,) in rows(events, "SELECT status FROM w_purchase ORDER BY id")]


def test_a_snapshot_that_has_been_replaced_is_refused_until_it_is_forced(folder):
    events = folder.model(ORDERS % "{key: id}").events
    events.load("w", snapshot(folder, "a.csv", "1,new", "2,new"), snapshot(folder, "b.csv", "1,done"))
    assert events.load("w", "b.csv").load.failed == []
    again = folder.cli("events", "load", "w", str(snapshot(folder, "c.csv", "2,new", "1,new")))
    assert (again.code, "has since been replaced" in again.err) == (1, True)
    with pytest.raises(DataError, match="has since been replaced"):
        events.record("w", [{"id": 1, "status": "new"}, {"id": 2, "status": "new"}], whole=True)
    assert statuses(events) == ["done"]
    assert folder.cli("events", "load", "w", "a.csv", "--force").code == 0
    assert statuses(events) == ["new", "new"]
    events.record("w", [{"id": 1, "status": "done"}], whole=True, force=True)
    assert statuses(events) == ["done"]


def test_a_poll_refuses_an_old_snapshot_under_a_new_name(folder):
    events = folder.model(ORDERS % '{key: id, file: "in/*.csv"}').events
    events.load("w", snapshot(folder, "in/1.csv", "1,new"), snapshot(folder, "in/2.csv", "1,done"))
    assert events.poll()["w"].failed == []
    snapshot(folder, "in/3.csv", "1,new")
    assert ("in/3.csv: this snapshot" in events.poll()["w"].failed[0], statuses(events)) == (True, ["done"])
    assert (events.load("w", force=True).load.failed, statuses(events)) == ([], ["new"])


def test_a_source_whose_folder_has_gone_is_missing_and_an_emptied_one_is_not(folder):
    events = watching(folder, '{file: "in/*.csv"}')
    path = folder.write("in/a.csv", HEADER + line(1))
    events.poll()
    path.unlink()
    assert (events.poll()["w"].failed, events.warnings("w")) == ([], [])
    path.parent.rmdir()
    missing = ["The source s of w is missing: there is no folder in."]
    assert (events.poll()["w"].failed, events.report("w").warnings) == (missing, missing)


@pytest.mark.parametrize("padding", ["", "," * HEADER.count(",")])
def test_notes_below_a_file_of_events_are_left_out_with_a_warning(folder, events, padding):
    path = folder.write("a.csv", f"{HEADER}{line(1)}{padding}\nSource: the desk{padding}\n")
    loaded = events.load("w", path).load
    assert (loaded.added, loaded.rejected, "below the table" in loaded.warnings[0]) == (1, 0, True)
