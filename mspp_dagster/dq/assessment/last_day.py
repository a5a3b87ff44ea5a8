"""Refuses a subject's query or rule that compares a timestamp with a period's last day."""

from collections.abc import Mapping, Set
from datetime import date

from mspp_dagster.dq.profiling.asked import Profiling
from mspp_dagster.dq.profiling.evaluating import guard
from mspp_dagster.dq.profiling.syntax import bare_query, enclosed
from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.errors import DataError


def check_subject(asked: Profiling, last_days: Mapping[str | None, Set[date]], engine: Engine) -> None:
    """Raise DataError if the query or a rule compares a timestamp with the period's last day.

    `last_days` has those of each rule by its name, and the query's under None.
    """
    guard(asked)

    def check(culprit: str, sql: str, days: Set[date]) -> None:
        try:
            engine.check_last_day(sql, asked.tables, days)
        except DataError as error:
            raise DataError(f"{culprit} cannot run: {error}") from None

    alias = identifier(next(iter(asked.tables)))
    rows = alias if asked.query is None else f"{enclosed(bare_query(asked.query))} AS {alias}"
    of_query = last_days.get(None, set())
    if asked.query is not None and of_query:
        check("the query", asked.query, of_query)
    for rule in asked.checks:
        if rule.sql is not None and (days := {*of_query, *last_days.get(rule.name, ())}):
            check(f"rule {rule.name}", f"SELECT {enclosed(rule.sql)} FROM {rows}", days)
