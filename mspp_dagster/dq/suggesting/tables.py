"""Rules about the rows together."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from mspp_dagster.dq.profiling.workspace import Workspace
from mspp_dagster.dq.suggesting.columns import ColumnProfile
from mspp_dagster.dq.suggesting.proposals import NEARLY_ALL, STABILITY, UNIQUENESS, Proposal
from mspp_dagster.dq.suggesting.spelling import sql_name
from mspp_dagster.storage.conforming import is_number
from mspp_dagster.storage.quoting import identifier

_FEWEST_ROWS = 10
_LONGEST_KEY = 4
_MOST_TOTALS = 3
_CHANGE = 0.2


def uniqueness(
    source: str, columns: Sequence[ColumnProfile], key: Sequence[str], workspace: Workspace
) -> Iterator[Proposal]:
    """The key, and the columns that look like ids. Failing both, the first columns that tell rows apart."""
    found = [list(key)] if key else []
    for one in columns:
        is_id = one.is_named_as_id or (one is columns[0] and not key and not one.is_measure)
        is_distinct = one.filled >= _FEWEST_ROWS and one.distinct >= NEARLY_ALL * one.filled
        if is_id and is_distinct and [one.name.lower()] != [name.lower() for name in key]:
            found.append([one.name])
    for names in found or _leading_key(source, columns, workspace):
        yield Proposal(UNIQUENESS, f"{names[0]} unique" if len(names) == 1 else "one row each", unique=names)


def _leading_key(source: str, columns: Sequence[ColumnProfile], workspace: Workspace) -> list[list[str]]:
    def is_label(one: ColumnProfile) -> bool:
        return one.filled >= _FEWEST_ROWS and not one.empty and bool(one.family) and not one.is_measure

    leading = list(islice(takewhile(is_label, (one for one in columns if one.distinct > 1)), _LONGEST_KEY))
    for length in range(2, len(leading) + 1):
        names = [one.name for one in leading[:length]]
        rows, listed = leading[0].filled, ", ".join(map(identifier, names))
        with workspace.bounded(rows, length):
            if workspace.rows(f"SELECT count(*) FROM (SELECT DISTINCT {listed} FROM {source})") == [(rows,)]:
                return [names]
    return []


def stability(
    source: str, columns: Sequence[ColumnProfile], alias: str, previous: str, workspace: Workspace
) -> Iterator[Proposal]:
    """The number of rows, and the first totals that have stayed near those of the previous period."""

    def near(words: str, total: str) -> Proposal:
        before = f"(SELECT {total} FROM {alias})"
        sql = f"{total} / nullif({before}, 0) BETWEEN {1 - _CHANGE} AND {1 + _CHANGE}"
        return Proposal(STABILITY, f"{words} stable", sql, lookup=alias)

    def has_stayed(one: ColumnProfile) -> bool:
        now, before = (f"(SELECT sum({identifier(one.name)}) FROM {table})" for table in (source, previous))
        return workspace.rows(f"SELECT abs({now} / {before} - 1) < {_CHANGE / 2}") == [(True,)]

    yield near("rows", "count(*)")
    numbers = [name for name, form in workspace.engine.columns(f"FROM {previous}").items() if is_number(form)]
    measures = (
        one
        for one in columns
        if one.is_measure
        and one.distinct >= _FEWEST_ROWS
        and one.name in numbers
        and sql_name(one.name)
        and not str(one.min).startswith("-")
    )
    for one in islice(filter(has_stayed, measures), _MOST_TOTALS):
        yield near(f"{one.name} total", f"sum({sql_name(one.name)})")
