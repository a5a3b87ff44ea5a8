from urllib.parse import quote

import pytest

from tests.console.clients import MARKUP
from tests.console.reading import read, rows, words
from tests.site import shared, wait_until

MODEL = """
workflows:
  repairs:
    log: {instance: case, task: task, time: end, started: start, resource: who}
    sources: {desk: {file: "events_*.csv"}}
    slas: {quick: {task: Mend, within: 25h}}
"""
HEADER = "case,task,start,end,who,a=b\n"
SLOW = f"../{MARKUP}&x"
EVENTS = f"""{HEADER}fast,{MARKUP},2024-03-01 08:00,2024-03-01 09:00,clerk,secret
fast,Mend,2024-03-01 10:00,2024-03-01 12:00,fitter,secret
{SLOW},{MARKUP},2024-04-01 08:00,2024-04-01 11:00,{MARKUP},{MARKUP}
{SLOW},Mend,2024-04-01 14:00,2024-04-03 14:00,fitter,{MARKUP}
"""


@pytest.fixture
def shop(folder):
    folder.write("events_1.csv", EVENTS)
    folder.model(MODEL).events.load("repairs")
    return folder


def link(main, text):
    (address,) = {link.get("href") for link in main.xpath(".//a") if words(link) == text}
    return address


def test_a_drill_down_leads_from_the_map_to_a_timeline(shop, console):
    client = console(shop).client("analyst")
    mapped = read(client, link(read(client, "/workflows"), "repairs"))
    assert mapped.xpath("//g[contains(@class, 'step')]/text/text()")[0] == "2.0 h"
    assert sorted(rows(mapped, "(//table)[1]")) == [
        [MARKUP, "2", "0", "0", "2.0 h"],
        ["Mend", "2", "0", "0", "1.0 d"],
    ]
    by_resource = read(client, link(mapped, "Mend"))
    assert [row[:3] for row in rows(by_resource, "")] == [["All", "2", "2"], ["fitter", "2", "2"]]
    by_instance = read(client, link(read(client, link(by_resource, "fitter")), "Mean time"))
    assert [(row[0], row[6]) for row in rows(by_instance, "")[1:]] == [(SLOW, "2.0 d"), ("fast", "2.0 h")]

    timeline = read(client, link(by_instance, SLOW))
    assert rows(timeline, "(//table)[1]")[1] == [
        "Mend",
        "fitter",
        "2024-04-01 14:00:00 UTC",
        "3.0 h",
        "2.0 d",
        "",
    ]
    bars = [(bar.get("x"), bar.get("width")) for bar in timeline.xpath("//td/svg/rect[1]")]
    assert bars == [("0.00%", "5.56%"), ("11.11%", "88.89%")]

    slowest = "/workflows/slowest?workflow=repairs"
    assert [row[0] for row in rows(read(client, slowest), "")] == [SLOW, "fast"]
    assert [row[0] for row in rows(read(client, f"{slowest}&where=a=b=secret"), "")] == ["fast"]
    slas = read(client, "/workflows/slas?workflow=repairs")
    assert "Each Mend takes at most 25 hours. 1 met 0 under way, still in time 1 breached" in words(slas)
    assert [(row[0], row[-1]) for row in rows(slas, "")] == [(SLOW, "23.0 h")]
    for wrong in ("by=none", "order=1;", "where=month=March", "where=month", "page=0"):
        assert client.get(f"/workflows/drill?workflow=repairs&{wrong}").status_code == 400


def test_instances_people_and_attributes_take_the_right_to_records(shop, console):
    shop.model(MODEL + "linkage: {minimum_identifiers: 1}\n")
    served = console(shop)
    for by in ("instance", "resource", "a=b"):  # An answer that is kept for one user is not given to another.
        read(served.client("analyst"), f"/workflows/drill?workflow=repairs&by={by}")
        for asked in (f"by={by}", f"where={by}=fast"):
            assert (
                served.client("viewer").get(f"/workflows/drill?workflow=repairs&{asked}").status_code == 403
            )
    viewer = served.client("viewer")
    for view in ("map", "drill", "slas"):
        text = viewer.get(f"/workflows/{view}?workflow=repairs").text
        assert "Mend" in text
        assert not [
            word for word in ("fitter", "secret", "a=b", quote("&x"), "/workflows/slowest") if word in text
        ]
    for view in ("slowest?", "instance?instance=fast&"):
        assert viewer.get(f"/workflows/{view}workflow=repairs").status_code == 403


def test_figures_say_that_events_wait_and_follow_the_load(shop, console):
    client, address = console(shop).client("operator"), "/workflows/drill?workflow=repairs&by=state"
    assert rows(read(client, address), "")[0][:2] == ["All", "2"]
    shop.write("events_2.csv", f"{HEADER}new,Mend,2024-05-01 08:00,,fitter,\n")
    assert "The source desk has more than these figures show" in words(read(client, address))
    client.post("/workflows/load", data={"workflow": "repairs"})
    wait_until(lambda: "has more" not in words(read(client, address)))
    assert [row[:2] for row in rows(read(client, address), "")] == [
        ["All", "3"],
        ["active", "1"],
        ["ended", "2"],
    ]
    assert "open" in words(read(client, "/workflows/instance?workflow=repairs&instance=new"))


def test_the_platforms_own_runs_have_a_critical_path(folder, console):
    folder.write("sales_2024.csv", "amount\n1\n")
    folder.model(
        """
        periods: {frequency: year, from: 2024, to: 2024}
        datasets: {sales: {file: "sales_{period}.csv"}, total: {deadline: 1d}}
        processes: {add_up: {reads: [sales], writes: [total], sql: SELECT sum(amount) AS amount FROM sales}}
        """
    )
    client = console(folder).client("viewer")
    assert "There are no events yet" in words(read(client, "/workflows/period"))
    folder.project.run("load_sales")
    assert "It still lacks total" in words(read(client, "/workflows/period"))
    folder.project.update()
    path = read(client, "/workflows/period")
    assert words(path.xpath("//h2")[0]).endswith(" late")
    assert [row[:2] for row in rows(path, "")] == [
        ["load_sales", "waiting for a delivery"],
        ["load_sales", "ready, but nobody ran it"],
        ["load_sales", "running"],
        ["add_up", "ready, but nobody ran it"],
        ["add_up", "running"],
    ]
    assert rows(read(client, "/workflows/map?workflow=mspp"), "(//table)[2]")[0][:3] == [
        "load_sales",
        "add_up",
        "1",
    ]


def test_a_real_log_is_cut_down_to_what_can_be_read(folder, console):
    report = folder.model("workflows: {permits: {}}").events.load(
        "permits", shared("data/eventlogs/receipt.csv")
    )
    client = console(folder).client()
    mapped = read(client, "/workflows/map?workflow=permits")
    common = {task.task for task in report.tasks if task.completed > 1000}
    assert set(mapped.xpath("//svg/a/title/text()")) == common
    around = read(client, "/workflows/map?workflow=permits&search=t15")
    assert [title[:3] for title in around.xpath("//svg/a/title/text()")].count("T14") == 1
    assert f"of {len(report.edges)} transitions" in words(mapped)
    last = read(client, "/workflows/drill?workflow=permits&by=instance&page=48")
    assert len(rows(last, "")) == 1 + report.instances - 47 * 30


def visits(sequences):
    """A log with an instance for each text, and a task for each of its letters."""
    lines = (
        f"{case},{task},2024-03-01 08:00:{second:02}\n"
        for case, tasks in enumerate(sequences)
        for second, task in enumerate(tasks)
    )
    return "case,task,at\n" + "".join(lines)


VISITS = "workflows: {visits: {log: {instance: case, task: task, time: at}, ends_with: [E]}}"


def test_the_map_flows_from_the_commonest_start_to_where_instances_ended(folder, console):
    # L is the commonest task and leads back to S, so that a walk from L would put it first.
    sequences = ["SLLLSLE"] * 12 + ["LE"] + ["SL"] * 11
    folder.model(VISITS).events.load("visits", folder.write("log.csv", visits(sequences)))
    served, address = console(folder), "/workflows/map?workflow=visits&detail=more"

    def marks(role):
        mapped = read(served.client(role), address)
        return [(mark.findtext("title"), mark.findtext("text")) for mark in mapped.find_class("boundary")]

    times = "\N{MULTIPLICATION SIGN}"
    assert marks("analyst") == [
        ("Start: S", f"23{times}"),
        ("Start: L", f"1{times}"),
        ("End: E", f"13{times}"),
    ]
    assert marks("viewer") == [("Start: S", None), ("End: E", None)]
    boxes = read(served.client("analyst"), address).xpath("//svg//*[rect]")
    boxes.sort(key=lambda box: float(box.find("rect").get("x")))
    assert [box.findtext("text") for box in boxes] == ["Start", "S", "L", "E", "End"]


def test_variants_are_shown_by_their_tasks(folder, console):
    folder.model(VISITS).events.load("visits", folder.write("log.csv", visits(["SE", "SLLE", "SLLE"])))
    client, looping = console(folder).client("analyst"), "S → L \N{MULTIPLICATION SIGN}2 → E"
    variants = read(client, "/workflows/drill?workflow=visits&by=variant")
    assert [row[:2] for row in rows(variants, "")] == [["All", "3"], [looping, "2"], ["S → E", "1"]]
    narrowed = read(client, link(variants, looping))
    assert f"variant is {looping}" in words(narrowed)
    assert [row[0] for row in rows(narrowed, "")] == ["All", "1", "2"]
    assert "S > E" in folder.cli("events", "measures", "visits", "--by", "variant").out


def test_events_that_are_all_rejected_are_refused_shown_and_replayed(folder, console):
    model = "workflows: {visits: {log: {instance: case, task: task, time: at}}}"
    folder.model(model, console={"roles": {"sender": ["view", "run"]}})
    served, address = console(folder), "/workflows/rejects?workflow=visits"
    sender, operator = served.client("sender"), served.client("operator")
    late = {"case": MARKUP, "task": "S", "at": "2024x03x01"}
    refused = sender.post("/api/events/record?workflow=visits", json=[late, late | {"task": None}])
    assert refused.status_code == 422
    assert refused.json()["reasons"] == {"at is not a time": 1, "task is empty": 1}
    assert sender.get(address).status_code == 403

    listed = read(operator, link(read(operator, "/workflows/map?workflow=visits"), "See why"))
    assert rows(listed, "(//table)[1]") == [["at is not a time", "1"], ["task is empty", "1"]]
    assert rows(listed, "(//table)[2]")[0][2:] == [
        "at is not a time",
        f"at: 2024x03x01, case: {MARKUP}, task: S",
    ]
    folder.model(model.replace("}}}", '}, read: {date_format: "%Yx%mx%d"}}}'))
    operator.post("/workflows/replay", data={"workflow": "visits", "back": address})
    wait_until(lambda: rows(read(operator, address), "(//table)[1]") == [["task is empty", "1"]])
    assert folder.project.events.report("visits").events == 1

    partly = operator.post("/api/events/record?workflow=visits", json=[late, late | {"case": None}])
    assert (partly.status_code, partly.json()["reasons"]) == (200, {"case is empty": 1})


def test_an_instance_that_ended_without_the_task_never_got_there(folder, console):
    model = VISITS.replace("[E]", "[E], slas: {seen: {until: L, within: 1h}}")
    folder.model(model).events.load("visits", folder.write("log.csv", visits(["SLE"] + ["SE"] * 20)))
    served, address = console(folder), "/workflows/slas?workflow=visits"
    slas = read(served.client("analyst"), address)
    assert "1 met 0 under way, still in time 20 breached" in words(slas)
    assert rows(slas, "")[0][3].endswith("never It ended at 2024-03-01 08:00 UTC without L.")
    (status,) = served.client("viewer").get("/api/events/slas?workflow=visits").json()
    assert (status["met"], status["breached"]) == (None, None)  # Only one instance has L.


def test_the_demos_quarters_were_produced_in_weeks_with_waits_of_several_kinds(demo):
    for period in ("2014-Q1", "2014-Q4", "2015-Q2", "2015-Q4"):
        found = demo.project.events.why(period)
        days = {cause: seconds / 86400 for cause, seconds in found.seconds.items()}
        assert 20 < sum(days.values()) < 60
        assert min(days["delivery"], days["approval"], days["idle"]) > 0.3
        assert found.path[0].started == found.period_ended
    times = [entry.at for entry in demo.project.session().history.events()]
    assert times == sorted(times)
    assert (times[0].year, times[-1].year) == (2014, 2016)


def test_the_demos_model_is_in_english(demo_folder):
    assert [file.name for file in demo_folder.glob("*.yaml") if not file.read_text().isascii()] == []
