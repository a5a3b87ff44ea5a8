"""Refuses SQL that compares a timestamp with a period's last day, and so loses all of it but its midnight.

SQLGlot finds the comparisons. Their types come from the database that is to run the query, which is asked
whether variants of it are valid: 1 can be added to a date, and not to a timestamp.
"""

import re
from collections.abc import Callable, Iterator, Set
from datetime import date
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from mspp_dagster.engines.queries.constant_days import CONVERSIONS, MIDNIGHT, constant_day
from mspp_dagster.errors import DataError

_FORMATS = ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y")
_WHOLE_DAYS = re.compile(r"(?i)\W*(-?\d*\s*(day|week|month|quarter|year|decade)s?\W*)+")
_TIME_CODE = re.compile(r"%-?[HIMSfgnpXcTRs]|(?i:hh|mi|ss)")
_ARITHMETIC = (exp.LastDay, exp.Add, exp.Sub, exp.DateAdd, exp.DateSub)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)


class LastDayComparison(NamedTuple):
    """A comparison of a value with a last day, which a time of day would upset."""

    query: exp.Expr
    whole: exp.Expr
    value: exp.Expr

    @property
    def is_equality(self) -> bool:
        """Whether it asks for that very day, which is right for timestamps that are all midnights."""
        return isinstance(self.whole, _EQUALITIES)

    def stored_column(self) -> tuple[str, list[exp.Table]]:
        """The value's name in lower case, and the tables that could hold it. None do if it is computed."""
        column = self.value.unnest()
        if not isinstance(column, exp.Column):
            return "", []
        name = column.name.lower()
        tables = [table for table in self.query.find_all(exp.Table) if table.name]
        if column.table:
            return name, [table for table in tables if table.alias_or_name.lower() == column.table.lower()]
        is_alias = any(alias.alias.lower() == name for alias in self.query.find_all(exp.Alias))
        return name, [] if is_alias else tables


TIME_AS_TEXT = "____-__-_____:__%"
"""For LIKE. Such a text sorts after its own day."""
IsTimestamp = Callable[[LastDayComparison], bool]


def check_last_day(sql: str, dialect: str | None, last_days: Set[date], is_timestamp: IsTimestamp) -> None:
    """Raise DataError if the SQL compares a timestamp with one of the last days that its template put in."""
    try:
        comparisons = list(_comparisons(sqlglot.parse_one(sql, read=dialect), last_days))
        values = (found.value.sql(dialect, comments=False) for found in comparisons if is_timestamp(found))
        value = next(values, None)
    except (SqlglotError, RecursionError):
        return  # The database has the last word on syntax.
    if value is not None:
        raise DataError(
            f"it compares the timestamp {value} with a period's last day, which stands for the start of that "
            f"day, so the rest of it is missed. Write {value} < '{{{{ period.next_start }}}}' for "
            f"what is not after the period, or compare CAST({value} AS DATE)."
        )


def by_validity(dialect: str, is_valid: Callable[[str], bool]) -> IsTimestamp:
    """A test for timestamps that asks DuckDB or PostgreSQL which variants of a query are valid.

    A timestamp that can only be a midnight loses nothing, and passes.
    """

    def is_timestamp(found: LastDayComparison) -> bool:
        def accepts(
            addend: exp.Expr, *steps: Callable[[exp.Expr], exp.Expr], everywhere: bool = False
        ) -> bool:
            value = found.value if everywhere else _rewritten(found.value, steps)
            total = exp.Add(this=exp.paren(value), expression=addend)
            test = exp.paren(exp.Is(this=exp.paren(total), expression=exp.null()))
            query = found.query.transform(lambda node: test.copy() if node == found.whole else node)
            return is_valid((_rewritten(query, steps) if everywhere else query).sql(dialect))

        number = exp.Literal.number(1)
        if accepts(number) or not accepts(exp.to_interval("1 DAY")):
            return False
        return not any(
            accepts(number, *steps, everywhere=everywhere)
            for steps in ([_as_date], [_as_date, _without_cast])
            for everywhere in (False, True)
        )

    return is_timestamp


def _comparisons(query: exp.Expr, last_days: Set[date]) -> Iterator[LastDayComparison]:
    ends = _Ends(query, last_days)
    for node in query.find_all(exp.LTE, exp.GT, exp.GTE, exp.LT, exp.Between, *_EQUALITIES):
        if isinstance(node, exp.In):
            pairs = [(node.this, member) for member in node.expressions]
        elif isinstance(node, _EQUALITIES):
            pairs = [(node.this, node.expression), (node.expression, node.this)]
        elif isinstance(node, exp.Between):
            pairs = [(node.this, node.args["high"]), (node.args["low"], node.this)]
        elif isinstance(node, exp.LTE | exp.GT):
            pairs = [(node.this, node.expression)]
        else:
            pairs = [(node.expression, node.this)]
        for value, limit in pairs:
            if isinstance(node, exp.GT | exp.LT) and _is_time_before(limit):
                continue  # After "a day before the next start" are the last 24 hours, as it says.
            if ends.holds(limit) and not ends.holds(value) and value.find(exp.Column):
                yield LastDayComparison(query, node, value)


def _is_time_before(limit: exp.Expr) -> bool:
    step = limit.unnest()
    return isinstance(step, exp.Sub | exp.DateSub) and step.expression.find(exp.Interval) is not None


class _Ends:
    """A finder of the expressions in a query that are the midnight which starts a last day."""

    def __init__(self, query: exp.Expr, last_days: Set[date]) -> None:
        self._days = last_days
        self._spellings = {day.strftime(form) for day in last_days for form in _FORMATS}
        self._names: set[str] = set()
        named = list(_named_values(query))
        self._constants: dict[str, date] = {}
        while days := {
            name: day
            for name, value in named
            if name not in self._constants and (day := constant_day(value, self._constants))
        }:
            self._constants |= days
        while new := {name for name, value in named if self.holds(value)} - self._names:
            self._names |= new

    def holds(self, node: exp.Expr) -> bool:
        if isinstance(node, exp.Literal | exp.RawString | exp.National):
            return MIDNIGHT.sub("", node.name) in self._spellings
        if isinstance(node, exp.Column):
            return node.name.lower() in self._names
        if isinstance(node, exp.Subquery):
            return len(node.selects) == 1 and self.holds(node.selects[0])
        if isinstance(node, exp.DateFromParts):
            parts = [
                getattr(node.args.get(part), "name", "").lstrip("0") for part in ("year", "month", "day")
            ]
            return any(parts == [str(day.year), str(day.month), str(day.day)] for day in self._days)
        if isinstance(node, _ARITHMETIC):
            return constant_day(node, self._constants) in self._days
        if isinstance(node, exp.Least | exp.Coalesce):
            return any(map(self.holds, node.iter_expressions()))
        return isinstance(node, CONVERSIONS) and node.this is not None and self.holds(node.this)


def _named_values(query: exp.Expr) -> Iterator[tuple[str, exp.Expr]]:
    """The expressions that the query gives a name to."""
    for alias in query.find_all(exp.Alias):
        yield alias.alias.lower(), alias.this
    for table in query.find_all(exp.CTE, exp.Subquery, exp.Values):
        row = table.expressions[0].expressions if isinstance(table, exp.Values) else table.selects
        yield from zip(map(str.lower, table.alias_column_names), row, strict=False)


def _rewritten(tree: exp.Expr, steps: tuple[Callable[[exp.Expr], exp.Expr], ...]) -> exp.Expr:
    """A copy, with each step applied to each node, children first."""
    holder = exp.paren(tree)
    for node in reversed(list(holder.this.dfs())):
        for step in steps:
            if (new := step(node)) is not node:
                node.replace(new)
                break
    return holder.args["this"]  # type: ignore[no-any-return]


def _as_date(node: exp.Expr) -> exp.Expr:
    """A date in place of a timestamp that has no time of day, or none that its argument lacks."""
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc) and _is_whole_days(node.args.get("unit")):
        return exp.cast(node, "DATE")
    if isinstance(node, exp.DateBin) and _is_whole_days(node.this):
        return exp.cast(node, "DATE")
    if isinstance(node, exp.StrToTime) and not _TIME_CODE.search(node.args["format"].sql()):
        return exp.cast(node, "DATE")
    if isinstance(node, exp.Anonymous) and node.name.lower() == "try_strptime" and node.expressions:
        return node if _TIME_CODE.search(node.expressions[-1].sql()) else exp.cast(node, "DATE")
    if isinstance(node, exp.Add | exp.Sub | exp.DateAdd) and _is_whole_days(node.expression):
        return node.args["this"].copy()  # type: ignore[no-any-return]
    if isinstance(node, exp.DateAdd) and _is_whole_days(node.args.get("unit")):
        return node.args["this"].copy()  # type: ignore[no-any-return]
    if isinstance(node, exp.GenerateSeries) and _is_whole_days(node.args.get("step")):
        days = exp.Array(expressions=[node.args["start"].copy()])
        return (
            exp.Anonymous(this="unnest", expressions=[days]) if isinstance(node.parent, exp.Table) else days
        )
    return node


def _without_cast(node: exp.Expr) -> exp.Expr:
    """A date that was cast to a timestamp is a midnight."""
    if isinstance(node, exp.Cast) and node.to.this.name.startswith(("TIMESTAMP", "DATETIME")):
        return node.args["this"].copy()  # type: ignore[no-any-return]
    return node


def _is_whole_days(span: exp.Expr | None) -> bool:
    """For an interval, or the name of a unit."""
    if isinstance(span, exp.Paren | exp.Cast):
        return _is_whole_days(span.this)
    if isinstance(span, exp.Mul):
        return _is_whole_days(span.this) or _is_whole_days(span.expression)
    if isinstance(span, exp.Interval):
        return _is_whole_days(span.args.get("unit") or span.this)
    if isinstance(span, exp.ToDays):
        return True
    if isinstance(span, exp.Anonymous):
        return _WHOLE_DAYS.fullmatch(span.name.lower().removeprefix("to_")) is not None
    return isinstance(span, exp.Literal | exp.Var) and _WHOLE_DAYS.fullmatch(span.name) is not None
