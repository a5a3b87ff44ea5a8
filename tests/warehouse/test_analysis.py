from contextlib import closing
from datetime import UTC, timedelta

import psycopg2
import pytest
import time_machine

from mspp_dagster import UsageError
from mspp_dagster.project.json_results import spell
from tests.warehouse.logs import LOG, START, csv, rows

MODEL = f"""
workflows:
  w:
    log: {LOG}
    phases: {{Check: ["Check *"], Pay: [Pay]}}
    flow: {{Check: [Pay]}}
    slas:
      whole: {{within: 100s, notify: boss@example.org}}
      quick: {{task: Check form, within: 15s}}
      paid: {{after: Check form, until: Pay, within: 90s}}
      alive: {{silent: 1h, notify: [boss@example.org, desk@example.org]}}
    publish: {{connection: bi}}
"""
DAY = 86_400
CASES = [
    *[
        ("1", "Check form", 0, "start", "ann"),
        ("1", "Check id", 10, "start", "bo"),
        ("1", "Check form", 20, "complete"),
    ],
    *[("1", "Check id", 30, "complete"), ("1", "Pay", 50, "start", "bo"), ("1", "Pay", 60, "complete")],
    *[("2", "Check form", DAY, "start", "ann"), ("2", "Check form", DAY + 10, "complete")],
    *[("2", "Check form", DAY + 40, "start", "ann"), ("2", "Check id", DAY + 70, "complete", "bo")],
    ("3", "Pay", DAY + 5, "complete", "bo"),
]
NOW = (START + timedelta(seconds=DAY + 80)).replace(tzinfo=UTC)


def loaded(folder, **settings):
    events = folder.model(MODEL, **{"connections": {"bi": "sqlite://"}} | settings).events
    header, *lines = csv(CASES).splitlines()
    with time_machine.travel(NOW, tick=False):
        events.load(
            "w",
            folder.write(
                "a.csv",
                f"{header},region\n"
                + "".join(f"{line},{'N' if line[0] == '1' else 'S'}\n" for line in lines),
            ),
        )
    return events


def test_the_measures_of_instances_and_steps(folder):
    (found,) = loaded(folder).measures("w")
    expected = {
        "instances": 3,
        "active": 1,
        "terminated": 2,
        "instances_per_day": 1.5,
        "active_per_day": 0.5,
        "mean_seconds": 130 / 3,
        "min_seconds": 0,
        "max_seconds": 70,
        "mean_seconds_to_completion": 30,
        "max_seconds_to_completion": 60,
        "p90_seconds_to_completion": 54,
        "mean_working_seconds": 25,
        "mean_waiting_seconds": 40,
        "rework_steps": 1,
        "steps": 7,
        "mean_steps": 7 / 3,
        "min_steps": 1,
        "max_steps": 3,
        "active_steps": 1,
        "max_active_steps": 1,
        "terminated_steps": 6,
        "min_terminated_steps": 1,
        "mean_step_seconds": 18,
        "max_step_seconds": 30,
        "mean_step_seconds_to_completion": 15,
        "total_step_waiting_seconds": 20 + 30 + 60,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_measures_roll_up_and_drill_down(folder):
    events = loaded(folder, timezone="America/New_York")

    def steps(*by, **options):
        return [
            (*row["by"].values(), row["instances"], row["steps"])
            for row in events.measures("w", by=by, **options)
        ]

    assert steps("phase", "resource", rollup=True) == [
        (3, 7),
        ("Check", 2, 5),
        ("Check", "ann", 2, 3),
        ("Check", "bo", 2, 2),
        ("Pay", 2, 2),
        ("Pay", "bo", 2, 2),
    ]
    assert steps("quarter", "day", "region") == [
        ("2023-Q4", "2023-12-31", "N", 1, 3),
        ("2024-Q1", "2024-01-01", "S", 2, 4),
    ]
    assert steps("task", where={"instance": "2"}) == [("Check form", 1, 2), ("Check id", 1, 1)]
    assert rows(
        events,
        "SELECT day::TEXT, count(*) FROM fact_instance JOIN dim_time ON time_key = start_time_key "
        "GROUP BY 1 ORDER BY 1",
    ) == [("2023-12-31", 1), ("2024-01-01", 2)]
    with pytest.raises(UsageError, match='Did you mean "region"'):
        steps("regoin")


def test_single_instances(folder):
    events = loaded(folder)
    timeline = events.timeline("w", "1")
    assert [
        (execution["task"], execution["seconds"], execution["waiting_seconds"])
        for execution in timeline.executions
    ] == [
        ("Check form", 20, 0),
        ("Check id", 20, 0),
        ("Pay", 10, 20),
    ]
    assert [(phase["phase"], phase["seconds"], phase["executions"]) for phase in timeline.phases] == [
        ("Check", 30, 2),
        ("Pay", 10, 1),
    ]
    assert [row["instance"] for row in events.slowest("w", limit=2)] == ["2", "1"]
    assert [variant["tasks"] for variant in events.variants("w", where={"region": "S", "task": "Pay"})] == [
        ["Pay"]
    ]
    assert [(stray["instance"], stray["previous_step"], stray["step"]) for stray in events.strays("w")] == [
        ("3", None, "Pay")
    ]
    for words in (
        ["timeline", "1"],
        ["timeline", "1", "--events"],
        ["strays"],
        ["slas"],
        ["measures", "--by", "task"],
    ):
        output = folder.cli("events", words[0], "w", *words[1:])
        assert (output.code, len(output.out.splitlines()) > 1) == (0, True)


@pytest.mark.parametrize(
    "query",
    ["DROP VIEW dim_task", "FROM dim_task; FROM dim_task", "FROM nowhere", "FROM read_text('mspp.yaml')"],
)
def test_sql_is_one_query_on_the_warehouse(folder, events, query, monkeypatch):
    monkeypatch.chdir(folder.root)
    assert folder.cli("events", "sql", query).code == 2


def test_sql_cannot_write_through_a_table_function(folder, events):
    log = folder.root / ".mspp/data/log.csv"
    call = f"enable_logging(storage = 'file', storage_path = $${log}$$)"
    for query in (f"FROM {call}", f"SELECT (SELECT count(*) FROM {call})", f"FROM query($q$FROM {call}$q$)"):
        assert "can only read" in folder.cli("events", "sql", query).err
    assert not log.exists()
    for query in ("DESCRIBE dim_task", "SHOW TABLES", "FROM unnest([1]) -- one", "SUMMARIZE dim_task"):
        assert folder.cli("events", "sql", query).code == 0


def test_what_is_no_number_is_text_in_json(folder, events):
    query = "SELECT 'nan'::DOUBLE AS a, ['-inf'::FLOAT] AS b, 'a \" NaN' AS \"NaN\""
    wanted = [{"a": "NaN", "b": ["-Infinity"], "NaN": 'a " NaN'}]
    assert folder.cli("events", "sql", query, "--json").json == wanted
    assert "".join(spell({"value": float("inf")})) == '{"value": "Infinity"}'


def test_each_breach_is_told_once_even_if_the_instance_sends_nothing(folder, mail_server):
    events = loaded(folder, mail=mail_server.start().settings)
    folder.edit("    publish: {connection: bi}", "")

    def standing(seconds):
        with time_machine.travel(NOW + timedelta(seconds=seconds), tick=False):
            return events.poll()["w"].alerts, {
                sla.sla: (sla.met, sla.running, sla.breached) for sla in events.slas("w")
            }

    assert standing(0) == (0, {"whole": (2, 1, 0), "quick": (1, 0, 2), "paid": (1, 1, 0), "alive": (0, 1, 0)})
    assert standing(21) == (
        1,
        {"whole": (2, 0, 1), "quick": (1, 0, 2), "paid": (1, 0, 1), "alive": (0, 1, 0)},
    )
    assert [standing(seconds)[0] for seconds in (30, 3_600, 3_700)] == [0, 1, 0]
    assert events.load("w", folder.write("b.csv", csv([("1", "Check id", -50, "complete")]))).load.alerts == 1
    assert [(mail["To"][:4], mail["Subject"].split()[4]) for mail in mail_server.received] == [
        ("boss", "whole"),
        ("boss", "alive"),
        ("desk", "alive"),
        ("boss", "whole"),
    ]
    assert "Instance 2 was due at 2024-01-02 00:01 UTC" in mail_server.received[0].get_content()


def test_the_copy_in_postgresql_stays_equal_to_the_warehouse(folder, postgres):
    from mspp_dagster.warehouse.star import ATTRIBUTES, DIMENSIONS, FACTS
    from tests.warehouse.test_mappings import ORDER_123, ORDERING, raw

    url = postgres.new_database()
    folder.write(
        "ordering.yaml",
        ORDERING.replace("    title:", "    publish: {connection: bi}\n    title:").replace(
            "  mspp:\n", "  mspp:\n    publish: {connection: bi}\n"
        ),
    )
    events = loaded(folder, connections={"bi": url})
    folder.edit("workflows:", "include: ordering.yaml\nworkflows:")

    def assert_equal():
        assert [result.failed for result in events.poll().values()] == [[], [], []]
        star = events.sql("SELECT 1").engine.connection
        with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
            for table in (
                *DIMENSIONS,
                *FACTS,
                *ATTRIBUTES,
                "dim_time",
                "ordering_purchase_order_history",
                "ordering_shipment",
            ):
                own = star.execute(f"FROM {table}")
                cursor.execute(
                    f"SELECT {', '.join(column[0] for column in own.description)} "
                    f"FROM process_warehouse.{table}"
                )
                assert sorted(cursor.fetchall(), key=repr) == sorted(own.fetchall(), key=repr), table

    events.record("ordering", raw(ORDER_123[:5]))
    assert_equal()
    assert events.publish("w") is False
    events.record("ordering", [*raw(ORDER_123[5:]), raw(ORDER_123)[0] | {"po_number": "9"}])
    events.load(
        "w", folder.write("b.csv", csv([("2", "Pay", DAY + 90, "complete"), ("4", "New", 5, "start")]))
    )
    assert_equal()
    events.record("ordering", [raw(ORDER_123)[1] | {"po_number": number} for number in ("123", "9")])
    assert_equal()
    folder.edit("flow: {Check: [Pay]}", "flow: {Pay: [Check]}")
    folder.edit("in_stock: boolean", "in_stock: boolean\n          note: text", "ordering.yaml")
    assert_equal()


def test_an_attribute_with_a_name_of_xes_does_not_displace_a_mapped_column_in_an_export(folder):
    events = folder.model("workflows: {w: {log: {instance: c, task: t, time: at}}, copy: {}}").events
    header = "c,t,at,case:concept:name,concept:name,time:timestamp\n"
    events.load("w", folder.write("a.csv", header + "1,A,2024-01-01,9,B,2020-01-01\n"))
    events.export("w", folder.root / "w.xes")
    events.load("copy", "w.xes")
    found = events.timeline("copy", "1")
    assert [(event["task"], event["time"].year) for event in found.events] == [("A", 2024)]
    assert found.attributes["attribute:concept:name"] == "B"


def test_a_time_that_is_spelled_otherwise_is_no_empty_selection(folder, events):
    events.load("w", folder.write("a.csv", csv([("1", "A", 9 * 3600, "")])))
    assert events.measures("w", where={"hour": "09"})[0]["instances"] == 1
    for condition in ("month=2024-1", "quarter=2024Q1", "weekday=Monday"):
        assert folder.cli("events", "measures", "w", "--where", condition).code == 2
