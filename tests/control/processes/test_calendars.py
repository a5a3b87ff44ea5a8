from datetime import UTC, datetime

import pytest
import time_machine

from mspp_dagster import RefusedError, UsageError
from mspp_dagster.control.status.deadlines import due_time, remind
from mspp_dagster.model.definitions import Collection
from tests.site import names

FEED = """
periods: {frequency: day, from: 2024-04-27, to: 2024-05-06, weekdays: mon-fri, except: [2024-05-01]}
owners: [owner@example.org]
datasets:
  feed: {file: "{period}.csv", columns: {n: integer}, deadline: 1d}
  clean: {}
  week: {periods: {frequency: week, from: 2024-W18, to: 2024-W18}}
processes:
  cleanse: {reads: feed, writes: clean, sql: "SELECT n, note FROM feed"}
  add_up: {reads: clean, writes: week, sql: "SELECT sum(n) AS n, count(note) AS notes FROM clean"}
quality:
  raw: {reads: feed, rules: {positive: n > 0}}
  cleaned: {reads: clean, rules: {positive: n > 0}}
"""
DAYS = ["2024-04-29", "2024-04-30", "2024-05-02", "2024-05-03", "2024-05-06"]


def feed(site, missing=()):
    for day in (day for day in DAYS if day not in missing):
        site.write(f"{day}.csv", f"n,note\n{int(day[-2:])},x\n")
    return site.model(FEED)


def sources(site, reads, periods, period):
    site.model(f"""
        periods: {{frequency: day, from: 2024-01-01, to: 2024-12-31, weekdays: mon-fri, except: [2024-04-30]}}
        datasets: {{feed: {{file: "{{period}}.csv"}}, out: {{periods: {periods}}}}}
        processes: {{make: {{reads: "{reads}", writes: out, sql: SELECT 1}}}}
    """)
    return [source.period[5:] for source in site.project.session().writer(Collection("out", period)).inputs]


@pytest.mark.parametrize(
    ("reads", "periods", "period", "expected"),
    [
        ("feed@-1", "{from: 2024-02-01}", "2024-05-01", ["04-29"]),
        ("feed@-2..0", "{from: 2024-02-01}", "2024-05-06", ["05-02", "05-03", "05-06"]),
        ("feed@-1..0.last", "{from: 2024-02-01, weekdays: all, except: []}", "2024-05-05", ["05-03"]),
        ("feed", "{frequency: week, to: 2024-W20}", "2024-W18", ["04-29", "05-01", "05-02", "05-03"]),
        ("feed@0.last", "{frequency: month}", "2024-03", ["03-29"]),
        ("feed@0.first", "{frequency: month}", "2024-06", ["06-03"]),
        ("feed@day-1", "{frequency: month, from: 2024-02}", "2024-05", ["04-29"]),
    ],
)
def test_offsets_and_roll_ups_count_working_days(folder, reads, periods, period, expected):
    assert sources(folder, reads, periods, period) == expected


def test_reading_a_day_that_the_source_leaves_out_is_an_error(folder):
    feed(folder)
    folder.edit("clean: {}", "clean: {periods: {weekdays: all}}")
    assert "the calendar of feed leaves it out" in str(folder.project.validate().errors)


@pytest.mark.parametrize(
    "content",
    [
        b"2024-05-01\n2024-12-25",
        b"\xef\xbb\xbfHolidays of 2024\r\n\r\nName;Date\r\n\x8cwi\xeato;01.05.2024\r\n;\r\nB;25.12.2024\r\n",
        b'date,name\n5/1/2024,"Labour, day of"\n12/25/2024 00:00,B\n',
        "date\tname\n20240501\tA\n".encode("utf-16"),
    ],
)
def test_holidays_are_read_as_people_save_them(folder, content):
    feed(folder)
    folder.edit("[2024-05-01]", "holidays.csv")
    (folder.root / "holidays.csv").write_bytes(content)
    assert [row.period for row in folder.project.status("feed")] == DAYS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("01/05/2024\n", "the day or the month first"),
        ("2024-05-01\nMay Day\n", "line 2"),
        ("date\n1 May 2024\n2024-12-25", "line 2"),
        ("2024-02-30\n", "not in the calendar"),
        ("from,to\n2024-05-01,2024-05-03\n", "exactly one date"),
    ],
)
def test_holidays_in_doubt_are_refused(folder, content, message):
    feed(folder)
    folder.edit("[2024-05-01]", "holidays.csv")
    folder.write("holidays.csv", content)
    assert message in str(folder.project.validate().errors)


@pytest.mark.parametrize(
    ("deadline", "day", "due"),
    [
        ("1d", "04-30", "05-03 00"),
        ("10h", "05-03", "05-06 10"),
        ("0s", "05-03", "05-04 00"),
        ("-30h", "05-02", "04-30 18"),
    ],
)
def test_a_deadline_counts_working_days(folder, deadline, day, due):
    feed(folder)
    folder.edit("deadline: 1d", f"deadline: {deadline}")
    assert f"{due_time(folder.project.model(), Collection('feed', f'2024-{day}')):%m-%d %H}" == due


def test_what_is_due_before_its_period_ends_can_be_delivered_in_time(folder):
    project = folder.model(
        "periods: {from: 2024-02}\ndatasets: {plan: {file: '{period}.csv', deadline: -5d}}"
    )
    for day, overdue in ((26, False), (27, True)):
        with time_machine.travel(datetime(2024, 3, day, 12, tzinfo=UTC)):
            assert project.status("plan", "2024-03")[0].overdue == overdue


def test_a_skipped_day_holds_up_no_roll_up_and_sends_no_mail(site):
    project = feed(site, missing=DAYS[:1])
    project.skip("feed", DAYS[0], reason="Outage")
    session = project.session()
    assert Collection("feed", DAYS[0]) not in remind(session.model, session.ledger)
    report = project.update()
    assert (report.waiting, report.failed, site.rows("week", "2024-W18")) == ([], [], [(35, 3)])
    row = site.status("feed", DAYS[0])
    assert (row.absent, row.quality, row.rows, site.status("clean", DAYS[0]).quality) == (
        "Outage",
        "none",
        0,
        "none",
    )
    assert [event.detail for event in project.history("feed") if event.event == "skipped"] == [
        {"reason": "Outage"}
    ]

    site.write(f"{DAYS[0]}.csv", "n,note\n100,x\n")
    project.update()
    (site.root / f"{DAYS[0]}.csv").unlink()
    assert names(project.run("load_feed", DAYS[0], force=True).waiting) == [f"load_feed {DAYS[0]}"]
    assert (site.rows("week", "2024-W18"), site.status("feed", DAYS[0]).absent) == ([(135, 4)], None)


def test_a_withdrawn_skip_is_awaited_again(folder):
    project = feed(folder, missing=DAYS[1:2])
    project.update()
    project.skip("feed", DAYS[1], reason="Outage")
    project.update()
    project.skip("feed", DAYS[1], reason="It will come", withdraw=True)
    assert f"load_feed {DAYS[1]}" in names(project.update().waiting)
    assert (folder.status("feed", DAYS[1]).overdue, folder.status("week").timeliness) == (
        True,
        "probably_out_of_date",
    )


def test_only_what_has_not_been_delivered_can_be_skipped(folder):
    project = feed(folder)
    with pytest.raises(RefusedError, match="has been delivered"):
        project.skip("feed", DAYS[0], reason="No")
    with pytest.raises(UsageError, match="made from other data"):
        project.skip("clean", DAYS[0], reason="No")
    assert "calendar" in folder.cli("skip", "feed", "-p", "2024-05-01", "--reason", "No").err


def test_an_optional_file_is_empty_until_it_comes(folder):
    project = feed(folder, missing=DAYS[2:4])
    folder.edit("deadline: 1d", "deadline: 1d, optional: true")
    assert not any(row.overdue for row in project.status())
    assert (project.update().waiting, folder.rows("week", "2024-W18")) == ([], [(59, 2)])
    folder.write(f"{DAYS[2]}.csv", "n,note\n1,x\n")
    project.update()
    assert folder.rows("week", "2024-W18") == [(60, 3)]
    folder.edit(", optional: true", "")
    assert [row.period for row in project.status("feed") if row.timeliness != "current"] == [DAYS[3]]


@pytest.mark.parametrize("source", ["file: all.csv, period_column: year", "file: '{period}.csv'"])
@pytest.mark.parametrize("processes", ["{}", "{collect: {kind: external, writes: feed}}"])
def test_any_kind_of_delivery_can_be_skipped(folder, source, processes):
    for name in ("all", "2020"):
        folder.write(f"{name}.csv", "year,n\n2020,1\n")
    project = folder.model(
        f"periods: {{from: 2020, to: 2021}}\ndatasets: {{feed: {{{source}}}}}\nprocesses: {processes}"
    )
    project.skip("feed", 2021, reason="Not held")
    if "collect" in processes:
        project.start("collect", 2020)
        project.finish("collect")
    assert project.update().waiting == []
    assert (list(project.show("feed", 2021).rows.columns), folder.rows("feed")) == (
        ["year", "n"],
        [("2020", 2020, 1)],
    )


def test_an_empty_file_that_comes_after_a_skip_is_assessed(folder):
    project = feed(folder, missing=DAYS[1:2])
    project.skip("feed", DAYS[1], reason="Outage")
    project.update()
    folder.write(f"{DAYS[1]}.csv", "n,note\n")
    project.update()
    assert (folder.status("feed", DAYS[1]).quality, folder.status("week").timeliness) == (
        "undefined",
        "out_of_date",
    )
