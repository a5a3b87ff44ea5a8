from contextlib import closing
from datetime import datetime, timedelta

import duckdb
import psycopg2
import pytest

from mspp_dagster.templates.copying import template_files
from tests.warehouse.logs import facts, figures, rows

ORDERING = template_files("population")["ordering.yaml"].decode()
START = datetime(2009, 3, 24, 9)

# Minutes from the start, the event, and its fields. The data is made up.
ORDER_123 = [
    (0, "page_visited", {"page": "/orders/check", "login": "clerk", "vendor": "V1", "amount": "99.50"}),
    (10, "page_left", {}),
    (30, "form_filled", {"login": "buyer"}),
    (35, "form_submitted", {}),
    (150, "vendor_response", {"answer": "yes"}),
    (155, "mail_sent", {"answer": "accepted"}),
    (200, "supervisor_message", {"login": "supervisor"}),
    (260, "stock_updated", {}),
    (300, "label_printed", {"parcel": "P1"}),
    (900, "carrier_scan", {"parcel": "P1", "po_number": None}),
]
EXECUTIONS = [
    ("ReceiveAndCheckPO", "clerk", 0, 10),
    ("CheckGoodsAvailability", "buyer", 30, 150),
    ("NotifyAcceptance", None, 150, 155),
    ("ReplenishStockLevels", "supervisor", 155, 260),
    ("ShipGoods", "warehouse", 300, 900),
]
TICKETS = """
workflows:
  w:
    events: {time: at, type: kind, fields: {ticket: text, state: text, cost: text, hours: number}}
    entities: {ticket: {key: ticket, attributes: {state: text, cost: integer}}}
    mappings:
      moved: {event: moved, changes: ticket, take: {state: state, cost: cost}}
      working: {entity: ticket, when: state = 'open', starts: Work}
      done: {entity: ticket, when: state = 'done', ends: Work}
"""


def at(minutes):
    return START + timedelta(minutes=minutes)


def raw(order):
    return [
        {"at": at(minutes), "event": event, "po_number": "123"} | fields for minutes, event, fields in order
    ]


def moves(*states, **fields):
    return [
        {"at": at(n), "kind": "moved", "ticket": "T", "state": state} | fields
        for n, state in enumerate(states)
    ]


def test_order_123_gives_the_same_facts_in_the_warehouse_in_duckdb_and_in_postgresql(folder, postgres):
    events = folder.model(ORDERING).events
    assert events.record("ordering", raw(ORDER_123)).added == 10
    executions = [
        ("123", n, task, who, at(a), at(b), "completed") for n, (task, who, a, b) in enumerate(EXECUTIONS, 1)
    ]
    assert [(row[0], *row[5:]) for row in facts(events, "ordering")] == executions
    assert facts(events, "ordering")[0][:5] == ("123", at(0), at(900), 12, "terminated")
    history = (
        "SELECT version, operation, valid_from, valid_to, status, amount, in_stock FROM {} ORDER BY version"
    )

    scripts = events.explain("ordering").scripts
    connections = {"duckdb": duckdb.connect(), "postgresql": psycopg2.connect(postgres.new_database())}
    for dialect, connection in connections.items():
        with closing(connection), connection.cursor() as cursor:

            def query(sql):
                cursor.execute(sql)
                return cursor.fetchall()

            cursor.execute(scripts[dialect])
            for arrival, event in reversed(list(enumerate(raw(ORDER_123)))):
                row = {
                    "_arrival": arrival,
                    "_time": event.pop("at"),
                    "_type": event.pop("event"),
                    "_snapshot": False,
                } | event
                marks = ", ".join(["?" if dialect == "duckdb" else "%s"] * len(row))
                cursor.execute(
                    f"INSERT INTO it_events ({', '.join(row)}) VALUES ({marks})", list(row.values())
                )
            assert query("SELECT * FROM executions ORDER BY position") == executions
            assert query("SELECT * FROM instances") == [("123", at(0), at(900), 12, True)]
            assert query(history.format("purchase_order_history")) == rows(
                events, history.format("ordering_purchase_order_history")
            )


def test_a_composed_event_waits_for_all_its_parts_and_a_change_for_its_instance(folder):
    events = folder.model(ORDERING).events
    events.record("ordering", raw([*ORDER_123[:7], ORDER_123[9]]))
    assert {task.task for task in events.report("ordering").tasks if task.open} == {"ReplenishStockLevels"}
    assert [reject["reason"] for reject in events.rejects("ordering")] == [
        "the instance of its shipment is not known yet"
    ]
    events.record("ordering", raw(ORDER_123[7:9]))
    report = events.report("ordering")
    assert (report.rejected, [(task.completed, task.open) for task in report.tasks]) == (0, [(1, 0)] * 5)


def test_a_late_event_can_move_work_to_another_instance(folder):
    events = folder.model(ORDERING).events
    events.record("ordering", raw(ORDER_123[8:]))
    events.record(
        "ordering",
        raw(
            [
                (299, "label_printed", {"parcel": "P1", "po_number": "7"}),
                (301, "label_printed", {"parcel": "P1", "po_number": "7"}),
            ]
        ),
    )
    assert [row[0] for row in facts(events, "ordering")] == ["7"]
    assert (events.report("ordering").instances, events.report("ordering").variants) == (1, 1)


def test_another_event_source_touches_the_first_phase_only(folder):
    events = folder.model(ORDERING).events
    events.record("ordering", raw(ORDER_123))
    folder.edit("{event: mail_sent,", "{event: [mail_sent, service_called],")
    other = [event | {"po_number": "124", "parcel": "P2"} for event in raw(ORDER_123)]
    other[5]["event"] = "service_called"
    events.record("ordering", other)
    found = facts(events, "ordering")
    assert [row[1:] for row in found[:5]] == [row[1:] for row in found[5:]]


def test_a_condition_fires_each_time_it_becomes_true(folder):
    events = folder.model(TICKETS).events
    events.record("w", moves("open", "open", "done", "done", "open", "parked", "done"))
    assert rows(events, "SELECT seconds, is_rework FROM fact_execution ORDER BY position") == [
        (120, False),
        (120, True),
    ]


def test_unusable_events_hold_up_no_other_and_count_once_the_model_can_use_them(folder):
    events = folder.model(TICKETS).events
    odd = [
        {"kind": "closed", "state": "done"},
        {"ticket": ""},
        {"cost": "12o"},
        {"hours": "1,234"},
        {"at": "soon"},
    ]
    batch = [*moves("open"), *(moves("open", "open")[1] | fields for fields in odd)]
    assert [events.record("w", batch).added for _ in range(2)] == [1, 0]
    assert [reject["reason"] for reject in events.rejects("w")] == [
        "no mapping matches it",
        "it gives no key of ticket",
        "mapping moved fails on its values",
        "hours is no number",
        "at is not a time",
    ]
    folder.edit("event: moved", "event: [moved, closed]")
    report = events.report("w")
    assert (report.tasks[0].mean_seconds, report.rejected, events.record("w", batch).added) == (60, 4, 0)
    assert (events.replay("w").rejected, figures(events.report("w"))) == (4, figures(report))


def test_an_edited_mapping_is_applied_to_the_stored_events_before_any_answer(folder):
    events = folder.model(TICKETS).events
    events.record("w", moves("open", "parked", "done"))
    folder.edit("state = 'done'", "state <> 'open'")
    assert [execution["seconds"] for execution in events.timeline("w", "T").executions] == [60]
    folder.edit("time: at,", "time: at, timezone: Asia/Tokyo,")
    assert events.slowest("w")[0]["started"].hour == 0
    assert events.record("w", moves("open", "parked", "done")).known == 3


def test_ids_of_raw_events_and_deletions_of_entities(folder):
    more = (
        "      gone: {event: purged, deletes: ticket}\n      over: {entity: ticket, operation: delete, "
        "ends: instance}\n"
    )
    events = folder.model(TICKETS.replace("time: at,", "time: at, id: n,") + more).events
    batch = [event | {"n": n} for n, event in enumerate(moves("open", None, "open"))]
    batch[1]["kind"] = "purged"
    loaded = events.record("w", [*batch, batch[0], batch[0] | {"state": "done"}])
    assert (loaded.added, loaded.known, loaded.rejected) == (3, 1, 1)
    assert rows(events, "SELECT operation FROM w_ticket_history ORDER BY version") == [
        ("insert",),
        ("delete",),
        ("insert",),
    ]
    assert rows(events, "SELECT state, executions FROM fact_instance") == [("terminated", 2)]


def test_templates_can_be_overridden_and_added(folder):
    events = folder.model(
        TICKETS.replace("ends: Work", "ends: Work, template: costly, parameters: {least: 5}")
    ).events
    folder.write(
        "mappings/change_to_task_start.yaml",
        """
        {% extends "mspp/change_to_task_start.yaml" %}
        {% block progress %}{{ super() }}    resource: "'robot'"
        {% endblock %}""",
    )
    folder.write(
        "mappings/costly.yaml",
        """
        {% extends "change_to_task_end.yaml" %}
        {% block steps %}
        {% import "mspp/macros.sql" as mspp %}
        {% set factors = "(SELECT 'T' AS ticket, 3 AS factor)" %}
        - sql: {{ mspp.lookup("incoming", factors, ["ticket"], ["factor"]) | tojson }}
        - filter: cost * factor >= {{ parameters.least }}
        {% endblock %}""",
    )
    events.record("w", moves("open", "done", cost=2) + moves("open", "done", cost=1, ticket="U"))
    assert [(row[0], row[7], row[10]) for row in facts(events)] == [
        ("T", "robot", "completed"),
        ("U", "robot", "open"),
    ]
    shown = folder.cli("events", "explain", "w", "done").out
    assert all(part in shown for part in ("filter: cost * factor >= 5", "DuckDB:", "PostgreSQL:"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("state = 'open'", "stat = 'open'", 'mapping working: "stat" is not an attribute of ticket'),
        ("state: state", "state: open", '"open" is not a field under events.fields'),
        ("take: {state: state, cost: cost}", "set: {cost: many}", "mapping moved: Conversion Error"),
        ("take: {state", "take: {status", '"status" is not an attribute of ticket. Did you mean "state"?'),
        ("changes: ticket", "changes: tickets", 'Did you mean "ticket"?'),
        ("starts: Work", "start: Work", 'Did you mean "starts"?'),
        ("starts: Work", "starts: Work, event: moved", "Split this one in two"),
        ("starts: Work", "starts: Work, template: mine", "there is no template mappings/mine.yaml"),
        ("time: at, ", "", "name the field that holds an event's time"),
        ("    mappings:", "    flow: {Wrok: []}\n    mappings:", 'Did you mean "Work"?'),
        ("    mappings:", "    slas: {s: {silent: 1d}}\n    mappings:", "ends_with"),
        (
            "    mappings:",
            "    slas: {s: {task: Work, within: 1d, notify: ops}}\n    mappings:",
            "not an address or a channel",
        ),
        ("    mappings:", "    sources: {s: {table: t}}\n    mappings:", "a polled source has a connection"),
    ],
)
def test_a_slip_in_a_workflow_is_named_with_its_line(folder, old, new, message):
    folder.model(TICKETS.replace(old, new))
    for command in (["validate"], ["events", "report", "w"]):
        output = folder.cli(*command)
        assert (output.code, output.err[:10]) == (2, "mspp.yaml:")
        assert message in output.err


@pytest.mark.parametrize("key", ["", "id: k,"])
def test_raw_events_in_another_format_are_the_same_events(folder, key):
    events = folder.model(
        f"""
workflows:
  w:
    events: {{time: at, type: e, {key} fields: {{po: text, total: "decimal(9,2)"}}}}
    entities: {{purchase: {{key: po, attributes: {{status: text}}}}}}
    mappings:
      seen: {{changes: purchase, take: {{status: _type}}}}
      opened: {{entity: purchase, when: status = 'open', starts: Handle}}
      closed: {{entity: purchase, when: status = 'close', ends: Handle}}
"""
    ).events
    table = "k,at,e,po,total\n1,2024-01-01 10:00:00,open,1,12.50\n2,2024-01-01 10:00:00,close,1,10.00\n"
    events.load("w", folder.write("a.csv", table))
    at = "2024-01-01T11:00:00+01:00"
    again = [{"k": 1, "e": "open", "total": 12.5}, {"k": 2, "e": "close", "total": 10}]
    loaded = events.record("w", [event | {"at": at, "po": 1} for event in again])
    assert (loaded.added, loaded.known, events.report("w").events) == (0, 2, 2)
    assert events.record("w", [again[1] | {"at": at, "po": 1, "total": 1}]).known == 0
