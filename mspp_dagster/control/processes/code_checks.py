"""Checks of the queries and Python code that a model names."""

import re
from collections.abc import Container, Iterable, Iterator

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.periods.period import each_period
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Item

_NUMBER = re.compile(r"\b\d+\b")


def code_problems(items: Iterable[ProcessItem]) -> Iterator[Problem]:
    """The errors in these items' queries, and those of templates or Python code that cannot be read."""
    for item, target, sql in distinct_queries(items, failures := list[Problem]()):
        from mspp_dagster.model.checks.sql_checks import check_query

        yield from check_query(item.process, item.process.queries[target], sql)
    yield from failures


def code_warnings(items: Iterable[ProcessItem]) -> Iterator[Problem]:
    """Warnings about these items' queries, which stop nothing."""
    from mspp_dagster.model.checks.sql_checks import warn_of_query

    for item, target, sql in distinct_queries(items, []):
        yield from warn_of_query(item.process, item.process.queries[target], sql)


def every_item(plan: Plan, only: Container[str] | None = None) -> list[ProcessItem]:
    """The item of each process that has code, in each of its periods. `only` narrows them by name."""
    return [
        plan.item(process, period)
        for process in plan.model.processes.values()
        if process.queries or process.python or process.command
        if only is None or process.name in only
        for period in each_period(process.periods)
    ]


def check_new_code(items: Iterable[Item], board: Board) -> None:
    """Raise ModelError for faulty code before anything runs.

    A recipe that has been built has passed already.
    """

    def is_new(item: ProcessItem) -> bool:
        head = board.heads.get(item.build_keys[0])
        return head is None or head.recipe != item.recipe.digest

    if problems := list(
        code_problems(item for item in items if isinstance(item, ProcessItem) and is_new(item))
    ):
        raise ModelError(problems)


def distinct_queries(
    items: Iterable[ProcessItem], failures: list[Problem]
) -> Iterator[tuple[ProcessItem, str, str]]:
    """One rendering of each query for all the periods in which only its numbers differ."""
    seen = set()
    for item in items:
        try:
            queries = item.method.queries if item.process.enabled else {}
        except ModelError as error:
            failures += error.problems
            continue
        for target, sql in queries.items():
            if (form := (item.process, target, _NUMBER.sub("0", sql))) not in seen:
                seen.add(form)
                yield item, target, sql
