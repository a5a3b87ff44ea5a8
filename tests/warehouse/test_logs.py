import gzip
import json
from datetime import UTC, datetime

import pandas as pd
import pytest

from mspp_dagster import StorageError, UsageError
from tests.site import shared
from tests.warehouse.logs import HEADER, LOG, as_tuple, csv, facts, figures, rows

SMALL = [
    ("1", "A", 0, "start", "ann"),
    ("1", "A", 10, "start", "bo"),
    ("1", "A", 30, "complete"),
    ("1", "B", 50, "complete", "bo"),
    ("2", "A", 0, "schedule"),
    ("2", "A", 5, "START"),
    ("2", "A", 9, "ate_abort"),
]


@pytest.mark.parametrize(
    ("name", "instances", "count", "expected"),
    [
        ("bpic2012.xes.gz", 13_087, 262_200, {"completed": 164_506, "open": 3, "timed": 71_373, "mean": 724}),
        ("08_receipt.xes.gz", 1_434, 8_577, {"tasks": 27, "variants": 116, "commonest": 713}),
        ("receipt.csv", 1_434, 8_577, {"tasks": 27, "variants": 116, "commonest": 713}),
        ("03_repairExample.xes.gz", 1_104, 11_855, {"completed": 7_733, "started": 4_122}),
        ("interval_event_log.csv", 1_266, 8_109, {"timed": 8_109}),
    ],
)
def test_real_logs_give_their_known_figures(folder, name, instances, count, expected):
    events = folder.model("workflows: {permits: {}}").events
    report = folder.cli("events", "load", "permits", shared(f"data/eventlogs/{name}"), "--json").json
    [(started, timed, mean)] = rows(
        events, "SELECT count(started), count(seconds), avg(seconds) FROM fact_execution"
    )
    found = {name: sum(task[name] for task in report["tasks"]) for name in ("completed", "open")}
    found |= {
        "tasks": len(report["tasks"]),
        "variants": report["variants"],
        "started": started,
        "timed": timed,
    }
    found |= {"mean": round(mean or 0), "commonest": events.variants("permits")[0]["instances"]}
    assert (report["instances"], report["events"], report["rejected"]) == (instances, count, 0)
    assert {name: found[name] for name in expected} == expected


def test_the_report_has_the_fields_that_scripts_read(folder, events):
    report = folder.cli("events", "load", "w", folder.write("a.csv", csv(SMALL)), "--json").json
    assert report | {"loaded": None, "load": None} == {
        "workflow": "w",
        "instances": 2,
        "events": 7,
        "variants": 2,
        "mean_instance_seconds": 29.5,
        "tasks": [
            {"task": "A", "completed": 1, "open": 1, "aborted": 1, "mean_seconds": 30},
            {"task": "B", "completed": 1, "open": 0, "aborted": 0, "mean_seconds": None},
        ],
        "edges": [
            {"source": "A", "target": "A", "count": 1, "mean_seconds": 0},
            {"source": "A", "target": "B", "count": 1, "mean_seconds": None},
        ],
        "rejected": 0,
        "loaded": None,
        "load": None,
        "warnings": [],
    }
    assert folder.cli("events", "report", "w", "--json").json == report | {"load": None}


def test_every_format_holds_the_same_events(folder, events):
    first = events.load("w", folder.write("a.csv", csv(SMALL)))
    frame, root = pd.read_csv(folder.root / "a.csv", parse_dates=["at"]), folder.root
    frame.to_parquet(root / "a.parquet")
    frame.assign(
        case=frame["case"].astype(float), at=frame["at"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ).to_parquet(root / "b.parquet")
    frame.to_json(root / "a.jsonl", orient="records", lines=True, date_format="iso")
    frame.to_excel(root / "a.xlsx", index=False)
    frame.iloc[:, ::-1].rename(columns=str.upper).to_csv(
        root / "b.csv", sep=";", index=False, date_format="%d.%m.%Y %H:%M:%S"
    )
    (root / "a.jsonl.gz").write_bytes(gzip.compress((root / "a.jsonl").read_bytes()))
    events.export("w", root / "a.xes.gz")
    again = events.load("w", "a.parquet", "b.parquet", "a.jsonl", "a.xlsx", "b.csv", "a.jsonl.gz", "a.xes.gz")
    assert (again.load.failed, again.load.known, again.load.added) == ([], 49, 0)
    assert figures(again) == figures(first)


def test_identical_rows_count_by_their_occurrence_within_a_file(folder, events):
    row = ("1", "A", 0, "complete")
    counts = [events.load("w", folder.write("a.csv", csv([row] * n))).events for n in (2, 2, 1, 3)]
    assert counts == [2, 2, 2, 3]


def test_an_event_with_an_id_is_known_by_it(folder):
    events = folder.model("workflows: {w: {log: {instance: c, task: t, time: at, id: id}}}").events
    events.load(
        "w", folder.write("a.csv", "id,c,t,at\n1,x,A,2024-01-01\n2,x,A,2024-01-01\n1,x,A,2024-01-01\n")
    )
    report = events.load(
        "w", folder.write("b.csv", "id,c,t,at\n2,x,A,2024-01-01\n1,y,A,2024-01-01\n3,x,A,2024-01-01\n")
    )
    assert (report.events, report.instances, report.load.known) == (3, 1, 1)
    assert [(reject["record"], reject["reason"]) for reject in events.rejects("w")] == [
        (2, "its id belongs to another event")
    ]
    assert (events.replay("w").rejected, events.report("w").events) == (1, 3)


def test_a_late_event_corrects_the_facts_and_moves_no_key(folder, events):
    events.load("w", folder.write("a.csv", csv([("1", "A", 60, "complete"), ("2", "A", 60, "complete")])))
    keys = rows(events, "SELECT instance, instance_key FROM fact_instance ORDER BY 1")
    report = events.load("w", folder.write("b.csv", csv([("0", "B", 0, "start"), ("2", "A", 20, "start")])))
    assert as_tuple(report)[:5] == (3, 4, 2, 40 / 3, [("A", 2, 0, 0, 40), ("B", 0, 1, 0, None)])
    assert rows(events, "SELECT instance, instance_key FROM fact_instance ORDER BY 1")[1:] == keys


def test_ties_keep_the_order_of_arrival(folder, events):
    events.load("w", folder.write("a.csv", csv([("1", task, 0, "") for task in "ZAM"])))
    events.load("w", folder.write("b.csv", csv([("1", "B", 0, ""), ("1", "First", -1, "")])))
    assert events.variants("w")[0]["tasks"] == ["First", "Z", "A", "M", "B"]


def test_offsets_are_honoured_and_other_times_are_local(folder):
    events = folder.model(
        "workflows: {w: {log: {instance: c, task: t, time: at, timezone: Europe/Warsaw}}}"
    ).events
    times = [
        "2024-03-31 01:30",
        "2024-03-31T03:30:00",
        "2024-03-31T05:00:00+02:00",
        "2024-03-31 04:00:00Z",
        "2024-03-31 02:30",
        "2024-10-27 02:30",
    ]
    report = events.load("w", folder.write("a.csv", "c,t,at\n" + "".join(f"1,A,{time}\n" for time in times)))
    assert [f"{time:%H:%M}" for (time,) in rows(events, "SELECT time FROM fact_event ORDER BY position")] == [
        "00:30",
        "01:30",
        "03:00",
        "04:00",
        "00:30",
    ]
    assert (report.rejected, "came twice" in report.load.warnings[0]) == (1, True)


def test_dates_that_could_be_read_two_ways_are_not_guessed(folder, events):
    folder.write("a.csv", HEADER + "1,A,01/02/2024 10:00,,\n")
    refused = folder.cli("events", "load", "w", "a.csv")
    assert (refused.code, "date_format" in refused.err, events.report("w").events) == (1, True, 0)
    folder.edit("w: {", 'w: {read: {date_format: "%d/%m/%Y %H:%M"}, ')
    events.load("w", "a.csv")
    assert events.slowest("w")[0]["started"] == datetime(2024, 2, 1, 10, tzinfo=UTC)


def test_a_corrected_date_format_cannot_double_the_events(folder):
    events = folder.model(f'workflows: {{w: {{read: {{date_format: "%d/%m/%Y"}}, log: {LOG}}}}}').events
    events.load("w", folder.write("a.csv", HEADER + "1,A,01/02/2024,,\n"))
    folder.edit("%d/%m", "%m/%d")
    with pytest.raises(UsageError, match="were read with %d/%m/%Y"):
        events.load("w", "a.csv")


def test_recorded_events_may_come_from_pandas(events):
    frame = pd.DataFrame(
        {"case": pd.array([1, pd.NA], "Int64"), "task": "A", "at": pd.Timestamp("2024-01-01")}
    )
    loaded = events.record("w", [row._asdict() for row in frame.itertuples(index=False)])
    assert (loaded.added, events.rejects("w")[0]["reason"]) == (1, "case is empty")


def test_a_file_without_a_usable_event_fails_and_an_unknown_lifecycle_is_pointed_out(folder, events):
    output = folder.cli("events", "load", "w", folder.write("a.csv", HEADER + "1,A,45364.375,,\n"))
    assert (output.code, len(events.rejects("w"))) == (1, 1)
    folder.write("b.csv", csv([("1", "A", 0, "Begin"), ("1", "A", 1, "suspend"), ("1", "A", 9, "")]))
    assert 'end no task: "begin".' in events.load("w", "b.csv").load.warnings[0]
    events.reset("w")
    folder.edit("resource: who", "resource: who, lifecycles: {begin: start}")
    assert events.load("w", "b.csv").tasks[0].mean_seconds == 9


def test_the_composition_of_accents_makes_no_other_task(folder, events):
    log = [("1", "Pr\u00fcfen", 0, "start"), ("1", "Pru\u0308fen", 5, "complete")]
    assert as_tuple(events.load("w", folder.write("a.csv", csv(log))))[4] == [("Pr\u00fcfen", 1, 0, 0, 5)]


def test_a_declared_field_that_no_record_has_is_pointed_out(events):
    loaded = events.record(
        "w", [{"case": 1, "task": "A", "at": "2024-01-01", "who": "ann", "stage": "start"}]
    )
    assert loaded.warnings == [
        'the recorded events: no record has "step", which is declared as the lifecycle.'
    ]


def test_unusable_rows_are_kept_once_with_the_reason_and_can_be_replayed(folder, events):
    folder.write(
        "a.csv", HEADER + "1,A,2024-01-01,,\n,A,2024-01-01,,\n1,,2024-01-01,,\n1,B,,,\n1,B,1704153600,,\n"
    )
    for _ in range(2):
        output = folder.cli("events", "load", "w", "a.csv", "--json")
    assert (output.code, output.json["events"], output.json["rejected"], "4 rejected" in output.err) == (
        0,
        1,
        4,
        True,
    )
    assert [(reject["record"], reject["reason"]) for reject in events.rejects("w")] == [
        (2, "case is empty"),
        (3, "task is empty"),
        (4, "at is empty"),
        (5, "at is not a time"),
    ]
    folder.edit("w: {", "w: {read: {date_format: epoch}, ")
    assert (events.replay("w").added, events.report("w").mean_instance_seconds, len(events.rejects("w"))) == (
        1,
        86_400,
        3,
    )


def test_rejects_can_be_discarded(folder, events):
    events.load("w", folder.write("a.csv", HEADER + "1,A,2024-01-01,,\n1,B,,,\n"))
    assert folder.cli("events", "rejects", "w", "--discard", "--json").json == {"discarded": 1}
    assert (events.report("w").events, events.report("w").rejected) == (1, 0)


def test_a_row_with_a_start_time_is_a_whole_execution_and_replaces_its_running_self(folder):
    events = folder.model("workflows: {w: {log: {instance: c, task: t, time: to, started: since}}}").events
    folder.write(
        "a.csv", "c,t,since,to\n1,B,2024-01-02,2024-01-03\n1,A,2024-01-01,\n1,C,2024-01-09,2024-01-08\n"
    )
    assert as_tuple(events.load("w", "a.csv"))[3:5] == (
        172_800,
        [("A", 0, 1, 0, None), ("B", 1, 0, 0, 86_400)],
    )
    events.load("w", folder.write("b.csv", "c,t,since,to\n1,A,2024-01-01,2024-01-05\n"))
    report = events.load("w", "a.csv")
    assert (report.events, report.load.added, report.rejected) == (2, 0, 1)
    assert as_tuple(report)[4:] == ([("A", 1, 0, 0, 345_600), ("B", 1, 0, 0, 86_400)], [("A", "B", 1, 0)])


def test_a_bad_file_keeps_nothing_and_holds_up_no_other(folder, events):
    folder.write("bad.csv", "cases,task,at,step,who\n1,A,2024-01-01,,\n")
    folder.write("cut.xes", '<log><trace><string key="concept:name" value="1"/><event>')
    folder.write("good.csv", csv(SMALL))
    output = folder.cli("events", "load", "w", "bad.csv", "cut.xes", "good.csv", "--json")
    assert (output.code, output.json["events"]) == (1, 7)
    assert 'there is no column "case". Did you mean "cases"?' in output.err
    assert "cut short" in output.err
    assert [
        folder.cli("events", "load", *words).code
        for words in (["w", "none.csv"], ["v", "good.csv"], ["w"], ["mspp", "good.csv"])
    ] == [2] * 4


def test_xes_takes_only_the_attributes_of_traces_and_events_themselves(folder):
    events = folder.model("workflows: {w: {}}").events
    folder.write(
        "a.xml",
        """
        <?xml version="1.0"?>
        <log xes.version="2.0"><global scope="event"><string key="org:resource" value="UNKNOWN"/></global>
          <trace>
            <event><string key="concept:name" value="R&amp;D">
                <string key="concept:name" value="nested"/></string>
              <date key="time:timestamp" value="2024-01-01T01:00:00.000+01:00"/></event>
            <string key="concept:name" value="007"/><int key="amount" value="5"/>
          </trace>
        </log>""",
    )
    events.load("w", "a.xml")
    timeline = events.timeline("w", "007")
    assert timeline.attributes == {"case:amount": "5"}
    assert [(event["task"], event["resource"], event["time"].hour) for event in timeline.events] == [
        ("R&D", None, 0)
    ]


def test_names_in_events_are_only_ever_data(folder, events):
    odd = ["'); DROP VIEW fact_event; --", '{{ 1 / 0 }} <b a="1">&', "^.*$", "*"]
    events.record("w", [{"case": name, "task": name, "at": "2024-01-01", name: name} for name in odd])
    events.export("w", folder.root / "out.xes")
    folder.edit("workflows: {", "workflows: {copy: {}, ")
    assert figures(events.load("copy", "out.xes")) == figures(events.report("w"))
    assert facts(events, "copy") == facts(events)
    for name in odd:
        assert events.timeline("w", name).attributes == {name: name}
        assert [row["instances"] for row in events.measures("w", by=[name], where={name: name})] == [1]


def test_an_edited_log_mapping_cannot_double_the_events(folder, events):
    events.load("w", folder.write("a.csv", csv(SMALL)))
    folder.edit(LOG, LOG.replace("}", ", timezone: Asia/Tokyo}"))
    with pytest.raises(UsageError, match="mspp events reset w"):
        events.load("w", "a.csv")
    assert "no longer says" in events.report("w").warnings[0]
    assert (folder.cli("events", "reset", "w").code, folder.cli("events", "reset", "w", "--yes").code) == (
        2,
        0,
    )
    assert events.load("w", "a.csv").events == 7
    folder.edit("instance: case", "instance: id")
    events.reset("w", keep_events=True)
    assert events.load("w", folder.write("b.csv", csv(SMALL).replace("case", "id"))).load.known == 7


def test_a_damaged_stored_file_is_never_read(folder, events):
    events.load("w", folder.write("a.csv", csv(SMALL)))
    for path in folder.stored_files():
        path.chmod(0o600)
        path.write_bytes(path.read_bytes().replace(b"PAR1", b"PAR2"))
    with pytest.raises(StorageError, match="checksum"):
        events.slowest("w")


def test_a_workflow_without_events_answers_every_question(folder, events):
    assert events.load("w", folder.write("a.csv", HEADER)).load.failed == []
    assert (events.record("w", []).read, as_tuple(events.report("w"))) == (0, (0, 0, 0, None, [], []))
    for verb in ("measures", "slowest", "variants", "slas", "rejects", "report"):
        assert json.loads(folder.cli("events", verb, "w", "--json").out) is not None
        assert folder.cli("events", verb, "w").code == 0


def test_a_running_row_with_an_id_is_replaced_by_the_row_of_that_id_alone(folder):
    events = folder.model("workflows: {w: {log: {instance: c, task: t, time: to, started: s, id: i}}}").events
    first = "i,c,t,s,to\n1,1,A,2024-01-01,\n2,1,A,2024-01-01,2024-01-02\n3,2,B,2024-01-01,\n"
    events.load("w", folder.write("a.csv", first))
    events.load("w", folder.write("b.csv", "i,c,t,s,to\n3,2,B,2024-01-02,2024-01-04\n"))
    assert as_tuple(events.load("w", "a.csv"))[4] == [("A", 1, 1, 0, 86_400), ("B", 1, 0, 0, 172_800)]


def test_a_start_and_a_completion_that_repeats_its_time_are_one_execution(folder):
    log = "{instance: c, task: t, time: to, started: s, lifecycle: l}"
    events = folder.model(f"workflows: {{w: {{log: {log}}}}}").events
    lines = [
        "c,t,s,to,l",
        "1,A,,2024-01-01,start",
        "1,A,,2024-01-01,start",
        "1,A,2024-01-01,2024-01-02,complete",
        "2,B,2024-01-01,2024-01-01,start",
        "2,B,2024-01-01,2024-01-02,suspend",
    ]
    report = events.load("w", folder.write("a.csv", "\n".join(lines)))
    assert (report.events, as_tuple(report)[4]) == (5, [("A", 1, 1, 0, 86_400), ("B", 0, 1, 0, None)])
