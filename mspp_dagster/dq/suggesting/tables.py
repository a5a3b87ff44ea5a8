"""Rules about the rows together."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from mspp_dagster.dq.profiling.workspace import Workspace
from mspp_dagster.dq.suggesting.columns import ColumnProfile
from mspp_dagster.dq.suggesting.proposals import NEARLY_ALL, STABILITY, UNIQUENESS, RuleProposal
from mspp_dagster.dq.suggesting.spelling import sql_name
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.quoting import identifier

_FEWEST_ROWS = 10
_LONGEST_KEY = 4
_MOST_TOTALS = 3
_CHANGE = 0.2


def uniqueness(
    source: str, columns: Sequence[ColumnProfile], key: Sequence[str], workspace: Workspace
) -> Iterator[RuleProposal]:
    """Rules of uniqueness for the key, and for the columns that look like ids.

    Failing both, the first columns that tell rows apart.
    """
    found = [list(key)] if key else []
    for column in columns:
        is_id = column.is_named_as_id or (column is columns[0] and not key and not column.is_measure)
        is_distinct = column.filled >= _FEWEST_ROWS and column.distinct >= NEARLY_ALL * column.filled
        if is_id and is_distinct and [column.name.lower()] != [name.lower() for name in key]:
            found.append([column.name])
    for names in found or _leading_key(source, columns, workspace):
        yield RuleProposal(
            UNIQUENESS, f"{names[0]} unique" if len(names) == 1 else "one row each", unique=names
        )


def _leading_key(source: str, columns: Sequence[ColumnProfile], workspace: Workspace) -> list[list[str]]:
    def is_label(column: ColumnProfile) -> bool:
        return (
            column.filled >= _FEWEST_ROWS
            and not column.empty
            and bool(column.family)
            and not column.is_measure
        )

    leading = list(
        islice(takewhile(is_label, (column for column in columns if column.distinct > 1)), _LONGEST_KEY)
    )
    for length in range(2, len(leading) + 1):
        names = [column.name for column in leading[:length]]
        rows, listed = leading[0].filled, ", ".join(map(identifier, names))
        with workspace.bounded(rows, length):
            if workspace.rows(f"SELECT count(*) FROM (SELECT DISTINCT {listed} FROM {source})") == [(rows,)]:
                return [names]
    return []


def stability(
    source: str, columns: Sequence[ColumnProfile], alias: str, previous: str, workspace: Workspace
) -> Iterator[RuleProposal]:
    """Rules of stability for the number of rows, and for the first totals that have stayed near those of
    the previous period.
    """

    def near(words: str, total: str) -> RuleProposal:
        before = f"(SELECT {total} FROM {alias})"
        sql = f"{total} / nullif({before}, 0) BETWEEN {1 - _CHANGE} AND {1 + _CHANGE}"
        return RuleProposal(STABILITY, f"{words} stable", sql, lookup=alias)

    def has_stayed(column: ColumnProfile) -> bool:
        now, before = (
            f"(SELECT sum({identifier(column.name)}) FROM {table})" for table in (source, previous)
        )
        return workspace.rows(f"SELECT abs({now} / {before} - 1) < {_CHANGE / 2}") == [(True,)]

    yield near("rows", "count(*)")
    numbers = [name for name, form in workspace.engine.columns(f"FROM {previous}").items() if is_number(form)]
    measures = (
        column
        for column in columns
        if column.is_measure
        and column.distinct >= _FEWEST_ROWS
        and column.name in numbers
        and sql_name(column.name)
        and not str(column.min).startswith("-")
    )
    for measure in islice(filter(has_stayed, measures), _MOST_TOTALS):
        yield near(f"{measure.name} total", f"sum({sql_name(measure.name)})")
