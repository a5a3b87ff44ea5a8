"""What a viewer may see of a workflow: no figure on a few instances, nor one that gives it away."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mspp_dagster.errors import RefusedError
from mspp_dagster.warehouse.analysis.instances import Boundaries, boundaries, variants
from mspp_dagster.warehouse.analysis.measures import (
    AGGREGATE_LEVELS,
    MeasureDrill,
    StepSelection,
    check_measure,
    is_of_steps,
    measures,
    spelled,
)
from mspp_dagster.warehouse.analysis.slas import SlaStatus, instances_under
from mspp_dagster.warehouse.report import Report
from mspp_dagster.warehouse.star import Star
from mspp_dagster.work.small_cells import Blocks, minimum_cell_size

Row = dict[str, Any]
Group = tuple[str | None, ...]
"""A value of each level of a table, as text."""
Breakdown = tuple[str, ...]

_CALENDAR = ("year", "quarter", "month")
_FINER = ("week", "weekday", "day", "hour")
# Where two cells cannot both be shown, that of the earlier breakdown is.
_OF_INSTANCES: list[Breakdown] = [
    *((level,) for level in _CALENDAR),
    ("state",),
    *((level, "state") for level in _CALENDAR),
    *((level,) for level in _FINER),
    ("weekday", "hour"),
    ("day", "hour"),
]
_ACROSS_THE_CALENDAR = {"state", "weekday", "hour"}
"""Their cells take some instances from each month, so a large one can be counted even if it is not shown."""
_BY_TASK: list[Breakdown] = [("phase",), ("task",)]
_OF_STEPS = [*_BY_TASK, *((*step, level) for level in (*_CALENDAR, "state", *_FINER) for step in _BY_TASK)]

# No other measure is shown. A least or a greatest value is that of one instance. The times of steps summed
# by instance, less the same summed by task, leave those of the few steps that one of the two leaves out.
_STEP_COUNTS = {"steps", "active_steps", "terminated_steps", "aborted_steps", "rework_steps", "mean_steps"}
_OF_ALL_INSTANCES = {"instances", "instances_per_day", "mean_seconds"}
_STATE_COUNTS = {"active", "terminated"}
_BY_STATE = {*_STATE_COUNTS, "active_per_day", "terminated_per_day", "mean_seconds_to_completion"}
_WAITS = {"mean_step_waiting_seconds", "total_step_waiting_seconds"}
_FEWEST_TIMES = {"median": 1, "p90": 11, "p95": 21}
"""Of fewer times, a high percentile is partly the greatest one, and two of them give it exactly."""

_IS_TIMED = "e.state = 'completed' AND e.started IS NOT NULL"


class _Table:
    """The instances or steps of a workflow, with the cells of some breakdowns admitted in their order."""

    def __init__(
        self,
        star: Star,
        breakdowns: Sequence[Breakdown],
        levels: Mapping[str, str],
        source: str,
        is_timed: str = _IS_TIMED,
    ) -> None:
        """`levels` has the SQL of each level. `is_timed` picks the rows that a mean time is taken over.

        `source` calls the executions `e`.
        """
        self._levels, self._minimum = list(levels), minimum_cell_size(star.model)
        # So many instances of a group tell whether it reaches the minimum, alone or with others.
        some = f"min(DISTINCT instance_key, {self._minimum})"
        columns = ", ".join(f"({sql})::VARCHAR AS level{place}" for place, sql in enumerate(levels.values()))
        rows = star.records(
            f"SELECT {columns}, count(*) AS size, {some} AS members, {some} FILTER ({is_timed}) AS timed, "
            f"{some} FILTER (e.waiting_seconds > 0) AS waited, count(*) FILTER ({is_timed}) AS times "
            f"{source} GROUP BY ALL"
        )
        self._groups = {tuple(row.values())[: len(levels)]: row for row in rows}
        self._cells: dict[Breakdown, dict[Group, list[Group]]] = {}
        self._counted: dict[str, set[Group]] = {}
        self.all = Blocks(self._groups, self.is_large)
        self.timed = self._blocks_of("timed")
        # A first task never waits, so it is no cover for the wait of a rare one.
        self.waited = self._blocks_of("waited")
        for breakdown in breakdowns:
            for _, cell in self._largest_first(breakdown):
                if self.all.admit(cell):
                    self.timed.admit(cell)
                    self.waited.admit(cell)

    def _blocks_of(self, kind: str) -> Blocks[Group]:
        groups = (group for group, row in self._groups.items() if row[kind])
        return Blocks(groups, partial(self.is_large, kind=kind))

    def times(self, groups: Iterable[Group]) -> int:
        return sum(self._groups[group]["times"] for group in groups)

    def is_large(self, groups: Iterable[Group], kind: str = "members") -> bool:
        instances: set[int] = set()
        for group in groups:
            instances.update(self._groups[group][kind])
            if len(instances) >= self._minimum:
                return True
        return False

    def cell(self, values: Mapping[str, str | None]) -> list[Group]:
        return self._breakdown(tuple(values)).get(tuple(values.values()), [])

    def shows(self, values: Mapping[str, str | None]) -> bool:
        """Whether a viewer may see this cell.

        A cell without instances is not shown either, or its absence would tell of one that has a few.
        """
        cell = self.cell(values)
        return bool(cell) and self.all.shows(cell)

    def counts(self, level: str, value: str | None) -> bool:
        """Whether the size of a cell can be told, though it cuts small pieces off some blocks.

        Less the blocks that lie wholly inside it, it must still be large, and so must the cells left untold.
        """
        if level not in self._counted:
            place = self._levels.index(level)
            mixed = [block for block in self.all if len({group[place] for group in block}) > 1]
            rest = Blocks((group for block in mixed for group in block), self.is_large)
            cells = self._largest_first((level,))
            self._counted[level] = {
                values for values, cell in cells if self.is_large(cell) and rest.admit(cell)
            }
        return (value,) in self._counted[level]

    def _largest_first(self, levels: Breakdown) -> list[tuple[Group, list[Group]]]:
        return sorted(
            self._breakdown(levels).items(),
            key=lambda pair: (-sum(self._groups[group]["size"] for group in pair[1]), repr(pair[0])),
        )

    def _breakdown(self, levels: Breakdown) -> dict[Group, list[Group]]:
        if levels not in self._cells:
            places, cells = [self._levels.index(level) for level in levels], defaultdict(list)
            for group in self._groups:
                cells[tuple(group[place] for place in places)].append(group)
            self._cells[levels] = cells
        return self._cells[levels]


def _table_for(star: Star, asked: Sequence[str]) -> _Table:
    if closed := [level for level in asked if level not in AGGREGATE_LEVELS]:
        raise RefusedError(f"Figures by {closed[0]} take the right records.")
    breakdowns = _OF_INSTANCES
    if is_of_steps(asked):
        # Steps are many, and a later breakdown changes no cell of an earlier one.
        needed = (place + 1 for place, breakdown in enumerate(_OF_STEPS) if {*breakdown} <= {*asked})
        breakdowns = _OF_STEPS[: max([len(_BY_TASK), *needed])]
    levels = list(dict.fromkeys([*asked, *(level for breakdown in breakdowns for level in breakdown)]))
    selection = StepSelection(star, levels, {})
    return _Table(star, breakdowns, dict(zip(levels, selection.levels, strict=True)), selection.sql)


def _percentiles(measure: str, times: int) -> set[str]:
    return {f"{word}_{measure}" for word, fewest in _FEWEST_TIMES.items() if times >= fewest}


def _shown_step_measures(table: _Table, cell: Sequence[Group]) -> set[str]:
    shown = {"instances", *_STEP_COUNTS}
    if table.waited.shows(cell):
        shown |= _WAITS
    if table.timed.shows(cell):
        shown.add("mean_step_seconds_to_completion")
        shown |= _percentiles("step_seconds_to_completion", table.times(cell))
    return shown


def _shown_measures(
    table: _Table, values: Mapping[str, str | None], of_steps: bool, terminated: int
) -> set[str]:
    levels = [level for level in values if level != "workflow"]
    if not table.shows(values):
        is_across = not of_steps and len(levels) == 1 and levels[0] in _ACROSS_THE_CALENDAR
        is_counted = is_across and table.cell(values) and table.counts(levels[0], values[levels[0]])
        return {"instances"} if is_counted else set()
    if of_steps:
        return _shown_step_measures(table, table.cell(values))
    shown = set(_OF_ALL_INSTANCES)
    ended = [] if values.get("state") == "active" else table.cell({**values, "state": "terminated"})
    if table.all.shows(ended):
        shown |= _BY_STATE
    elif not levels and table.counts("state", "terminated"):
        shown |= _STATE_COUNTS
    if table.is_large(ended):
        shown |= _percentiles("seconds_to_completion", terminated)
    return shown if levels else shown | _STEP_COUNTS


def _protected_rows(star: Star, by: Sequence[str], where: Mapping[str, str], rollup: bool) -> list[Row]:
    """Every row of `measures`. One whose cell is withheld has None for all its measures."""
    table, of_steps = _table_for(star, [*by, *where]), is_of_steps([*by, *where])
    found = []
    for row in measures(star, by, where, rollup):
        values: dict[str, str | None] = {level: spelled(level, str(value)) for level, value in where.items()}
        values |= {level: None if value is None else str(value) for level, value in row["by"].items()}
        shown = _shown_measures(table, values, of_steps, row["terminated"])
        found.append({name: value if name == "by" or name in shown else None for name, value in row.items()})
    return found


def protected_measures(star: Star, by: Sequence[str], where: Mapping[str, str], rollup: bool) -> list[Row]:
    """The measures of one workflow that a viewer may see.

    A withheld cell has no row, and a withheld measure is None.
    """
    return [row for row in _protected_rows(star, by, where, rollup) if row["instances"]]


def protected_drill(
    star: Star, level: str, where: Mapping[str, str], order: str | None, start: int, limit: int
) -> MeasureDrill:
    """A page of a level's groups with their total, without the groups that are withheld from a viewer."""
    total, *rows = _protected_rows(star, [level], where, rollup=True)
    groups = [row for row in rows if row["instances"]]
    if order is not None:
        check_measure(order, total)
        groups.sort(key=lambda row: (row[order] is None, -(row[order] or 0)))
    return MeasureDrill(total, groups[start : start + limit], len(groups), is_of_steps([level, *where]))


def protected_report(star: Star, report: Report) -> Report:
    """The report that a viewer may see, without rare tasks and transitions.

    A transition that would give a rare one away has no figures.
    """
    steps = _table_for(star, ["task"])
    earlier = "OVER (PARTITION BY instance_key ORDER BY position)"
    arrivals = _Table(
        star,
        [*_BY_TASK, ("source", "task")],
        {level: level for level in ("phase", "task", "source")},
        f"FROM (SELECT instance_key, phase, task, waiting_seconds, lag(task) {earlier} AS source, "
        f"lag(ended) {earlier} AS left_at FROM fact_execution LEFT JOIN dim_task USING (task_key)) AS e",
        "left_at IS NOT NULL",
    )
    tasks = [
        task if steps.timed.shows(steps.cell({"task": task.task})) else replace(task, mean_seconds=None)
        for task in report.tasks
        if steps.shows({"task": task.task})
    ]
    names, edges = {task.task for task in tasks}, []
    for edge in report.edges:
        cell = arrivals.cell({"source": edge.source, "task": edge.target})
        if not {edge.source, edge.target} <= names or not arrivals.is_large(cell):
            continue
        if not arrivals.all.shows(cell):
            edges.append(replace(edge, count=None, mean_seconds=None))
        elif arrivals.timed.shows(cell) and arrivals.waited.shows(cell):
            edges.append(edge)
        else:
            edges.append(replace(edge, mean_seconds=None))
    is_large = report.instances >= minimum_cell_size(star.model)
    mean = report.mean_instance_seconds if is_large else None
    return replace(report, mean_instance_seconds=mean, tasks=tasks, edges=edges)


def protected_boundaries(star: Star) -> Boundaries:
    """The common first and last tasks, without numbers: less the transitions, they could leave a rare one."""
    found, steps, minimum = boundaries(star), _table_for(star, ["task"]), minimum_cell_size(star.model)

    def common(tasks: Mapping[str, int | None]) -> dict[str, None]:
        return {
            task: None
            for task, count in tasks.items()
            if count and count >= minimum and steps.shows({"task": task})
        }

    return Boundaries(common(found.first), common(found.last))


def protected_variants(star: Star, where: Mapping[str, str], limit: int) -> list[Row]:
    """The common variants, without their times: less those of a month, they could leave one instance."""
    if where:
        raise RefusedError("Narrowing the variants takes the right records. Ask without a condition.")
    rows = star.records("SELECT variant, count(*) AS size FROM fact_instance GROUP BY ALL ORDER BY 2 DESC, 1")
    sizes = {row["variant"]: row["size"] for row in rows}
    blocks = Blocks.of_counts(sizes, minimum_cell_size(star.model))
    shown = {variant for variant in sizes if blocks.admit([variant])}
    return [row | {"mean_seconds": None} for row in variants(star, {}, limit) if row["variant"] in shown]


def protected_sla_statuses(star: Star, statuses: Iterable[SlaStatus]) -> list[SlaStatus]:
    """The statuses of SLAs as a viewer may see them, without the breaches.

    An SLA about a few instances, or about a withheld task, has no counts either.
    """
    steps, workflow = _table_for(star, ["task"]), next(iter(star.workflow_stores))
    found = []
    for status in statuses:
        sla = workflow.entry.slas[status.sla]
        tasks = filter(None, (sla.task, sla.after, sla.until))
        is_small = instances_under(star, workflow, sla) < minimum_cell_size(star.model)
        if is_small or not all(steps.shows({"task": task}) for task in tasks):
            found.append(SlaStatus(status.sla, None, None, None, breaches=[], unseen_tasks=[]))
        else:
            found.append(replace(status, breaches=[]))
    return found
