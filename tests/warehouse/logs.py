"""Small logs, and the rules for them written out plainly."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

LOG = "{instance: case, task: task, time: at, lifecycle: step, resource: who}"
HEADER = "case,task,at,step,who\n"
START = datetime(2024, 1, 1)


def csv(rows):
    """From rows of an instance, a task, seconds, a lifecycle and perhaps a resource."""
    lines = (
        f"{c},{t},{START + timedelta(seconds=s)},{step},{''.join(who)}\n" for c, t, s, step, *who in rows
    )
    return HEADER + "".join(lines)


def figures(report):
    return replace(report, workflow="", load=None, loaded=None)


def rows(events, sql):
    return [tuple(row.values()) for row in events.sql(sql)]


def facts(events, workflow="w"):
    """Everything in the star schema that is not a key."""
    named = f"JOIN dim_workflow USING (workflow_key) WHERE workflow = '{workflow}'"
    return rows(
        events,
        "SELECT instance, i.started, i.last_event, i.events, i.state, position, task, resource, "
        "e.started AS s, "
        f"e.ended, e.state AS step FROM (SELECT * FROM fact_instance {named}) AS i LEFT "
        "JOIN fact_execution AS e "
        "USING (instance_key) LEFT JOIN dim_task USING (task_key) LEFT "
        "JOIN dim_resource USING (resource_key) ORDER BY ALL",
    )


def executions_by_hand(log):
    """By instance: [task, start, end, state]."""
    found, waiting = defaultdict(list), defaultdict(list)
    for case, task, second, step, *_ in sorted(log, key=lambda row: row[2]):
        own, queue = found[case], waiting[case, task]
        if step == "start":
            own.append([task, second, None, "open"])
            queue.append(own[-1])
        elif step in ("complete", "ate_abort") and queue:
            queue.pop(0)[2:] = second, "completed" if step == "complete" else "aborted"
        elif step == "complete":
            own.append([task, None, second, "completed"])
    return found


def report_by_hand(log):
    def mean(values):
        values = [value for value in values if value is not None]
        return sum(values) / len(values) if values else None

    executions, tasks, edges = executions_by_hand(log), defaultdict(list), defaultdict(list)
    for own in executions.values():
        for task, start, end, state in own:
            tasks[task].append((state, end - start if state == "completed" and start is not None else None))
        for (source, _, end, _), (target, start, finish, _) in pairwise(own):
            edges[source, target].append(
                None if end is None else max(0, (finish if start is None else start) - end)
            )
    seconds = [[row[2] for row in log if row[0] == case] for case in executions]
    states = {task: Counter(state for state, _ in own) for task, own in tasks.items()}
    return (
        len(executions),
        len(log),
        len({tuple(event[0] for event in own) for own in executions.values()}),
        mean(max(own) - min(own) for own in seconds),
        [
            (task, *(states[task][s] for s in ("completed", "open", "aborted")), mean(s for _, s in own))
            for task, own in sorted(tasks.items())
        ],
        [(*edge, len(own), mean(own)) for edge, own in sorted(edges.items())],
    )


def as_tuple(report):
    parts = ([tuple(vars(row).values()) for row in listed] for listed in (report.tasks, report.edges))
    return (report.instances, report.events, report.variants, report.mean_instance_seconds, *parts)
