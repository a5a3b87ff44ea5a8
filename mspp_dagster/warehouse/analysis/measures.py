"""Measures of instances and their steps, rolled up or drilled down by any of the dimensions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mspp_dagster.engines.quoting import literal
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.formats.readers.delivery import printable
from mspp_dagster.warehouse.star import Star, schema_of

_OF_STEPS = {"task": "t.task", "phase": "t.phase", "resource": "r.resource"}
_OF_INSTANCES = {
    "workflow": "w.workflow",
    "instance": "i.instance",
    "state": "i.state",
    "variant": "i.variant",
}
_OF_TIME = {
    "year": "strftime($, '%Y')",
    "quarter": "strftime($, '%Y-Q') || quarter($)",
    "month": "strftime($, '%Y-%m')",
    "week": "strftime($, '%G-W%V')",
    "day": "strftime($, '%Y-%m-%d')",
    "weekday": "isodow($)",
    "hour": "hour($)",
}
AGGREGATE_LEVELS = ("workflow", "phase", "task", "state", *_OF_TIME)
"""Those whose values name no instance or person, and quote no attribute."""

_SPELLINGS = {
    "year": (r"\d{4}", "2024"),
    "quarter": (r"\d{4}-Q[1-4]", "2024-Q1"),
    "month": (r"\d{4}-\d\d", "2024-03"),
    "week": (r"\d{4}-W\d\d", "2024-W09"),
    "day": (r"\d{4}-\d\d-\d\d", "2024-03-01"),
    "weekday": ("[1-7]", "1, for Monday"),
    "hour": (r"1?\d|2[0-3]", "14"),
}


def _spread(name: str, value: str, percentiles: bool = False) -> list[str]:
    measures = [
        f"{function}({value}) AS {word}_{name}"
        for word, function in (("mean", "avg"), ("min", "min"), ("max", "max"))
    ]
    shares = {"median": 0.5, "p90": 0.9, "p95": 0.95} if percentiles else {}
    return measures + [f"quantile_cont({value}, {share}) AS {word}_{name}" for word, share in shares.items()]


_COUNTS = {"instances": "TRUE", "active": "state = 'active'", "terminated": "state = 'terminated'"}
_INSTANCE_MEASURES = [
    *(f"count(*) FILTER ({wanted}) AS {name}" for name, wanted in _COUNTS.items()),
    *(
        f"count(*) FILTER ({wanted}) / (max(day) - min(day) + 1) AS {name}_per_day"
        for name, wanted in _COUNTS.items()
    ),
    *_spread("seconds", "seconds"),
    *_spread("seconds_to_completion", "CASE WHEN state = 'terminated' THEN seconds END", percentiles=True),
    "avg(working_seconds) AS mean_working_seconds",
    "avg(waiting_seconds) AS mean_waiting_seconds",
    *(
        measure
        for name in ("steps", "active_steps", "terminated_steps")
        for measure in (f"coalesce(sum({name}), 0)::BIGINT AS {name}", *_spread(name, f"own.{name}"))
    ),
]
_STEP_MEASURES = [
    "count(*) FILTER (step_state = 'aborted') AS aborted_steps",
    "count(*) FILTER (is_rework) AS rework_steps",
    *_spread("step_seconds", "step_seconds"),
    *_spread("step_seconds_to_completion", "CASE WHEN step_state = 'completed' THEN step_seconds END", True),
    "sum(step_seconds) AS total_step_seconds",
    "avg(step_waiting) AS mean_step_waiting_seconds",
    "sum(step_waiting) AS total_step_waiting_seconds",
]


def spelled(level: str, value: str) -> str:
    """A value as its level spells it. Another spelling would match nothing, and pass for a true zero."""
    if level in ("hour", "weekday") and value.isdecimal():
        value = str(int(value))
    if level in _SPELLINGS and not re.fullmatch(_SPELLINGS[level][0], value):
        raise UsageError(f'"{printable(value)}" is no {level}. Write it like {level}={_SPELLINGS[level][1]}.')
    return value


@dataclass(frozen=True)
class MeasureDrill:
    """The measures of a page of one level's groups, and of all of them together."""

    total: dict[str, Any]
    groups: list[dict[str, Any]]
    count: int
    """Of all the groups."""
    is_of_steps: bool


def is_of_steps(levels: Iterable[str]) -> bool:
    """Whether any of these levels describes steps, and not whole instances."""
    return not _OF_STEPS.keys().isdisjoint(levels)


class StepSelection:
    """The steps of the instances, joined to what some levels need and narrowed by `where`.

    Time is that of a step's start where a task, phase or resource is asked about, else the instance's.
    """

    def __init__(self, star: Star, by: Sequence[str], where: Mapping[str, str]) -> None:
        self._star, self._joins = star, list[str]()
        self._of_steps = is_of_steps([*by, *where])
        self.time = f"local_time({'coalesce(e.started, e.ended)' if self._of_steps else 'i.started'})"
        self.levels = [self._level(name) for name in by]
        conditions = [
            f"({self._level(name)})::VARCHAR = {literal(spelled(name, str(value)))}"
            for name, value in where.items()
        ]
        self.sql = (
            f"FROM fact_instance AS i {'' if self._of_steps else 'LEFT '}JOIN fact_execution AS e "
            "USING (instance_key) "
            "JOIN dim_workflow AS w ON w.workflow_key = i.workflow_key "
            "LEFT JOIN dim_task AS t ON t.task_key = e.task_key "
            "LEFT JOIN dim_resource AS r ON r.resource_key = e.resource_key "
            f"{' '.join(self._joins)} WHERE {' AND '.join(conditions) or 'TRUE'}"
        )

    def _level(self, name: str) -> str:
        if name in _OF_TIME:
            return _OF_TIME[name].replace("$", self.time)
        return _OF_STEPS.get(name) or _OF_INSTANCES.get(name) or self._attribute(name)

    def _attribute(self, asked: str) -> str:
        known = _attribute_names(self._star)
        short = [name for name in known if name.endswith((f":{asked}", f".{asked}"))]
        if asked not in known and len(short) != 1:
            hint = suggest(asked, map(printable, short or levels_of(self._star)))
            raise UsageError(f'"{asked}" is no level, and not the name of one attribute.{hint}')
        name, alias = literal(asked if asked in known else short[0]), f"a{len(self._joins)}"
        self._joins.append(
            f"LEFT JOIN instance_attribute AS {alias} ON {alias}.instance_key = i.instance_key "
            f"AND {alias}.name = {name}"
        )
        if not self._of_steps:
            return f"{alias}.value"
        self._joins.append(
            f"LEFT JOIN event_attribute AS e{alias} ON e{alias}.instance_key = i.instance_key "
            f"AND e{alias}.position = e.event_position AND e{alias}.name = {name}"
        )
        return f"coalesce(e{alias}.value, {alias}.value)"


def _attribute_names(star: Star) -> list[str]:
    names = []
    for workflow in star.workflow_stores:
        names += [row["name"] for row in star.records(f"FROM {schema_of(workflow)}.attribute_names")]
        names += [
            f"{name}.{attribute}"
            for name, entity in workflow.entry.entities.items()
            for attribute in entity.attributes
        ]
    return list(dict.fromkeys(names))


def chosen(star: Star, where: Mapping[str, str]) -> str:
    """The SQL condition on `instance_key` for the instances that `where` selects."""
    return (
        f"instance_key IN (SELECT i.instance_key {StepSelection(star, (), where).sql})" if where else "TRUE"
    )


def levels_of(star: Star) -> list[str]:
    """The names of all the levels that measures can be grouped by, attributes included."""
    return list(dict.fromkeys([*_OF_STEPS, *_OF_INSTANCES, *_OF_TIME, *_attribute_names(star)]))


def measures(star: Star, by: Sequence[str], where: Mapping[str, str], rollup: bool) -> list[dict[str, Any]]:
    """A row of measures for each group of the levels `by`.

    With `rollup`, each group is preceded by the totals of those above it, whose `by` has fewer levels.
    """
    _select_cells(star, by, where)
    found = [
        row for depth in range(0 if rollup else len(by), len(by) + 1) for row in _grouped(star, by[:depth])
    ]
    return sorted(found, key=lambda row: [(value is None, value) for value in row["by"].values()])


def drill(
    star: Star, level: str, where: Mapping[str, str], order: str | None, start: int, limit: int
) -> MeasureDrill:
    """Some of a level's groups: in their own order, or from the greatest of the measure `order`."""
    _select_cells(star, [level], where)
    (total,) = _grouped(star, ())
    if order is not None:
        check_measure(order, total)
    count = star.records("SELECT count(*) AS groups FROM (SELECT DISTINCT level0 FROM cells)")[0]["groups"]
    first = f"{order} DESC NULLS LAST, " if order else ""
    ending = f"ORDER BY {first} one.level0 NULLS LAST LIMIT {limit:d} OFFSET {start:d}"
    return MeasureDrill(total, _grouped(star, [level], ending), count, is_of_steps([level, *where]))


def check_measure(name: str, row: Mapping[str, Any]) -> None:
    """Raise UsageError unless a row of measures has one of this name."""
    if name not in (known := row.keys() - {"by"}):
        raise UsageError(f'"{printable(name)}" is no measure.{suggest(name, known)}')


def _select_cells(star: Star, by: Sequence[str], where: Mapping[str, str]) -> None:
    selection = StepSelection(star, by, where)
    levels = "".join(f"{level} AS level{n}, " for n, level in enumerate(selection.levels))
    star.records(
        f"""CREATE OR REPLACE TEMP TABLE cells AS
        SELECT {levels} i.instance_key, i.state, i.seconds, i.working_seconds, i.waiting_seconds,
               ({selection.time})::DATE AS day, e.state AS step_state, e.is_rework,
               seconds(e.started, coalesce(e.ended, i.last_event)) AS step_seconds,
               e.waiting_seconds AS step_waiting
        {selection.sql}"""
    )


def _grouped(star: Star, by: Sequence[str], ending: str = "") -> list[dict[str, Any]]:
    levels = [f"level{n}" for n in range(len(by))]
    keys, grouped = "".join(f"{level}, " for level in levels), f"GROUP BY ({', '.join(levels)})"
    same = " AND ".join(f"one.{level} IS NOT DISTINCT FROM other.{level}" for level in levels) or "TRUE"
    rows = star.records(
        f"""WITH own AS (
            SELECT {keys} state, seconds, working_seconds, waiting_seconds, min(day) AS day,
                   count(step_state) AS steps, count(*) FILTER (step_state = 'open') AS active_steps,
                   count(*) FILTER (step_state <> 'open') AS terminated_steps
            FROM cells GROUP BY {keys} instance_key, state, seconds, working_seconds, waiting_seconds
        )
        SELECT one.*, other.* {f"EXCLUDE ({', '.join(levels)})" if levels else ""}
        FROM (SELECT {keys} {", ".join(_INSTANCE_MEASURES)} FROM own {grouped}) AS one
        JOIN (SELECT {keys} {", ".join(_STEP_MEASURES)} FROM cells {grouped}) AS other ON {same} {ending}"""
    )
    groups = [
        {"by": {name: row.pop(level) for name, level in zip(by, levels, strict=True)}, **row} for row in rows
    ]
    if "variant" in by and groups:
        tasks = _tasks_of_variants(star, {group["by"]["variant"] for group in groups})
        only = next(iter(star.workflow_stores)).name
        for group in groups:
            group["tasks"] = tasks.get((group["by"].get("workflow", only), group["by"]["variant"]), [])
    return groups


def _tasks_of_variants(star: Star, variants: Iterable[str]) -> dict[tuple[str, str], list[str]]:
    """The sequence of tasks, by workflow and variant. One hash can stand for others in another workflow."""
    rows = star.records(
        f"""SELECT workflow, variant, list(task ORDER BY position) AS tasks
        FROM (SELECT workflow, variant, min(instance_key) AS instance_key
              FROM fact_instance JOIN dim_workflow USING (workflow_key)
              WHERE variant IN ({", ".join(map(literal, variants))}) GROUP BY ALL)
        JOIN fact_execution USING (instance_key) JOIN dim_task USING (task_key) GROUP BY ALL"""
    )
    return {(row["workflow"], row["variant"]): row["tasks"] for row in rows}
