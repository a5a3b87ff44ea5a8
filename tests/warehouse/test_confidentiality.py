"""What a user who may only view sees of workflows."""

import random
from datetime import datetime, timedelta

import pytest

from mspp_dagster.errors import RefusedError
from tests.differencing import MINIMUM, as_viewer, derivable

MODEL = """
workflows:
  claims:
    log: {instance: case, task: task, time: end, started: start}
    sources: {desk: {file: events.csv}}
    ends_with: [Pay]
    slas: {quick: {within: 1d}, doctor: {task: Examine, within: 1h}}
"""
USUAL = ["Open", "Check", "Pay"]


def loaded(site, cases):
    """Each case has its start and its tasks, of an hour each."""
    lines = [
        f"{case},{task},{start + timedelta(hours=place)},{start + timedelta(hours=place + 1)}\n"
        for case, (start, tasks) in enumerate(cases)
        for place, task in enumerate(tasks)
    ]
    site.write("events.csv", "case,task,start,end\n" + "".join(lines))
    site.model(MODEL).events.load("claims")


def in_month(month, count, tasks=USUAL):
    return [(datetime(2024, month, 10, 8), tasks)] * count


def instances(project, *by, **where):
    rows = project.events.measures("claims", by=by, where=where)
    return {tuple(row["by"].values()): row["instances"] for row in rows}


def test_a_month_of_few_instances_is_left_out_with_the_one_that_would_give_it_away(folder):
    loaded(folder, in_month(1, 30) + in_month(2, 10) + in_month(3, 1))
    assert instances(folder.project, month="2024-03") == {(): 1}
    with as_viewer(folder) as viewer:
        assert instances(viewer) == {(): 41}
        assert instances(viewer, "month") == {("2024-01",): 30}
        assert instances(viewer, "day") == {("2024-01-10",): 30}
        assert instances(viewer, month="2024-03") == instances(viewer, month="2024-04") == {}
        drill = viewer.events.drill("claims", "month", order="instances")
        assert (drill.total["instances"], drill.count, len(drill.groups)) == (41, 1, 1)
        assert [row["instances"] for row in viewer.events.measures(by=["month"], rollup=True)] == [41, 30]


def test_a_viewer_sees_large_figures_but_no_extreme(folder):
    loaded(folder, in_month(1, 30) + in_month(2, 10, ["Open", "Pay"]))
    whole = folder.project.events
    with as_viewer(folder) as viewer:
        assert viewer.events.report("claims") == whole.report("claims")
        assert [row["instances"] for row in viewer.events.variants("claims")] == [30, 10]
        assert viewer.events.slas("claims")[0].met is not None
        for by in (["month"], ["task"], ["task", "month"], ["weekday"], ["state"]):
            rows = zip(viewer.events.measures("claims", by=by), whole.measures("claims", by=by), strict=True)
            for seen, row in rows:
                shown = {name for name, value in seen.items() if value is not None}
                assert all(seen[name] == row[name] for name in shown)
                assert ("mean_step_seconds_to_completion" if "task" in by else "mean_seconds") in shown
                assert not [name for name in shown if name.startswith(("min_", "max_"))]


def test_a_task_that_one_instance_repeats_is_in_no_figure(folder):
    loaded(folder, in_month(1, 30) + in_month(1, 9, ["Open", "Pay"]) + in_month(1, 1, ["Examine"] * 8))
    assert folder.project.events.slas("claims")[1].met == 8
    with as_viewer(folder) as viewer:
        report = viewer.events.report("claims")
        assert [task.task for task in report.tasks] == ["Open", "Pay"]
        assert instances(viewer, "task") == {("Open",): 39, ("Pay",): 39}
        assert "Examine" not in repr([report, viewer.events.variants("claims")])
        assert viewer.events.slas("claims")[1].met is None


def test_a_rare_transition_does_not_follow_from_the_others_into_its_task(folder):
    loaded(folder, in_month(1, 30) + in_month(1, 1, ["Open", "Pay"]))
    with as_viewer(folder) as viewer:
        edges = viewer.events.report("claims").edges
    assert [(edge.source, edge.target, edge.count) for edge in edges] == [
        ("Check", "Pay", None),
        ("Open", "Check", 30),
    ]


def test_a_workflow_of_few_instances_has_no_times(folder):
    loaded(folder, in_month(1, MINIMUM - 1))
    with as_viewer(folder) as viewer:
        report = viewer.events.report("claims")
        assert (report.mean_instance_seconds, report.tasks, report.edges) == (None, [], [])
        assert viewer.events.measures("claims") == viewer.events.variants("claims") == []
        assert {standing.breached for standing in viewer.events.slas("claims")} == {None}
        with pytest.raises(RefusedError, match="right records"):
            viewer.events.measures("claims", by=["instance"])


@pytest.mark.parametrize("seed", range(3))
def test_no_sum_or_difference_of_means_gives_a_withheld_cell(folder, seed):
    chance = random.Random(seed)
    starts = [
        datetime(2024, month, day, chance.choice([8, 8, 8, 13]))
        for month in (2, 3, 4, 5)
        for day in (1, 2, 15, 28)
        for _ in range(chance.choice([0, 1, 2, 7, 12, 25]))
    ]
    loaded(folder, [(start, USUAL) for start in starts])
    spellings = {"month": "%Y-%m", "week": "%G-W%V", "day": "%Y-%m-%d", "weekday": "%u", "hour": "%-H"}
    shown, withheld = [set(range(len(starts)))], []
    with as_viewer(folder) as viewer:
        for by in (*([level] for level in spellings), ["day", "hour"], ["month", "weekday"]):
            rows = viewer.events.measures("claims", by=by)
            seen = {tuple(map(str, row["by"].values())) for row in rows if row["mean_seconds"]}
            keys = [tuple(start.strftime(spellings[level]) for level in by) for start in starts]
            for key in set(keys):
                cell = {case for case, own in enumerate(keys) if own == key}
                (shown if key in seen else withheld).append(cell)
    assert withheld
    assert len(shown) > 3
    assert min(map(len, shown)) >= MINIMUM
    assert derivable(shown, withheld) == []


def waited(site, cases):
    """Each case has the minutes that it waited before each of its tasks, which take no time."""
    lines = []
    for case, waits in enumerate(cases):
        time = datetime(2024, 1, 10, 8)
        for task, minutes in waits.items():
            time += timedelta(minutes=minutes)
            lines.append(f"{case},{task},{time},{time}\n")
    site.write("events.csv", "case,task,start,end\n" + "".join(lines))
    site.model(MODEL).events.load("claims")


def waits(project, *by):
    rows = project.events.measures("claims", by=by, rollup=True)
    return {tuple(row["by"].values()): row["total_step_waiting_seconds"] for row in rows}


def test_a_task_that_never_waits_does_not_cover_the_wait_of_a_rare_one(folder):
    usual = {"Receive": 0, "Check": 10, "Pay": 120}
    waited(folder, [usual] * 30 + [{"Receive": 0, "Examine": 17, "Check": 10, "Pay": 120}])
    with as_viewer(folder) as viewer:
        assert waits(viewer, "task") == {(): (31 * 130 + 17) * 60, ("Check",): 31 * 600, ("Pay",): None}
        assert 17 * 60 not in waits(viewer, "hour", "task").values()
        edges = viewer.events.report("claims").edges
        assert [edge.mean_seconds for edge in edges if edge.target == "Pay"] == [None]


def test_a_viewer_sees_the_waits_of_common_tasks(folder):
    waited(folder, [{"Receive": 0, "Check": 10, "Pay": 120}] * MINIMUM)
    with as_viewer(folder) as viewer:
        assert waits(viewer, "task") == waits(folder.project, "task")
        assert viewer.events.report("claims") == folder.project.events.report("claims")


@pytest.mark.parametrize(
    ("count", "shown"),
    [(10, ["median"]), (11, ["median", "p90"]), (20, ["median", "p90"]), (21, ["median", "p90", "p95"])],
)
def test_a_percentile_is_shown_only_if_the_longest_time_has_no_part_in_it(folder, count, shown):
    loaded(folder, in_month(1, count))
    with as_viewer(folder) as viewer:
        for by, measure in (("month", "seconds_to_completion"), ("task", "step_seconds_to_completion")):
            row = viewer.events.measures("claims", by=[by])[0]
            assert [word for word in ("median", "p90", "p95") if row[f"{word}_{measure}"]] == shown
