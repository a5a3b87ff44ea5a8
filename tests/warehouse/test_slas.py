"""An SLA that runs until a task is met only by that task."""

from datetime import UTC, timedelta
from random import Random

import pytest
import time_machine

from tests.warehouse.logs import LOG, START, csv

MODEL = f"""
workflows:
  w:
    log: {LOG}
    ends_with: [Discharge]
    slas: {{treated: {{after: Triage, until: Antibiotics, within: 100s, notify: ward@example.org}}}}
"""


def at(seconds):
    return (START + timedelta(seconds=seconds)).replace(tzinfo=UTC)


def load(folder, steps, name="a.csv"):
    return folder.project.events.load("w", folder.write(name, csv([(*step, "complete") for step in steps])))


def test_an_instance_that_ends_without_the_task_breaches_the_sla_at_once(folder):
    events = folder.model(MODEL).events
    untreated = [("untreated", "Triage", 0), ("untreated", "Discharge", 20)]
    treated = [("treated", "Triage", 0), ("treated", "Antibiotics", 10), ("treated", "Discharge", 20)]
    with time_machine.travel(at(30), tick=False):
        assert load(folder, [*untreated, *treated, ("waiting", "Triage", 0)]).load.alerts == 1
        (status,) = events.slas("w")
        assert "ended without" in folder.cli("events", "slas", "w").out
    assert (status.met, status.running, status.breached) == (1, 1, 1)
    (breach,) = status.breaches
    assert (breach["instance"], breach["ended_without"]) == ("untreated", at(20))
    assert (breach["stopped"], breach["seconds_late"]) == (None, None)
    assert "ended at 2024-01-01 00:00 without Antibiotics." in folder.cli("outbox", "--json").out


def test_a_late_event_of_the_task_mends_the_breach(folder):
    events = folder.model(MODEL).events
    load(folder, [("1", "Triage", 0), ("1", "Discharge", 20)])
    load(folder, [("1", "Antibiotics", 10)], "b.csv")
    assert [(status.met, status.breached) for status in events.slas("w")] == [(1, 0)]


@pytest.mark.parametrize("after", ["Triage", None])
def test_the_sla_is_met_by_exactly_those_who_did_the_task_in_time(folder, after):
    events = folder.model(MODEL if after else MODEL.replace("after: Triage, ", "")).events
    random, steps, met, breached = Random(1), [], 0, 0
    for case in range(200):
        tasks = random.sample(["Triage", "Antibiotics", "Discharge"], random.randint(1, 3))
        times = dict(zip(tasks, random.sample(range(250), len(tasks)), strict=True))
        steps += [(case, task, second) for task, second in times.items()]
        start = times.get(after) if after else min(times.values())
        if start is not None:
            is_met = start <= times.get("Antibiotics", -1) <= start + 100
            met, breached = met + is_met, breached + (not is_met)
    load(folder, steps)
    assert [(status.met, status.breached) for status in events.slas("w")] == [(met, breached)]
