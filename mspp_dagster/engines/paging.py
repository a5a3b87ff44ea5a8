"""One page of a stored table, filtered and sorted by the engine."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import UsageError, suggest

DEEPEST_SORTED = 100_000
"""A sorted page holds all the rows before it in memory."""

_PLACE = "row in the file"
_COMPARISON = re.compile(r"(<=|>=|!=|=|<|>)\s*(.*)", re.DOTALL)
_NUMBER = re.compile(r"-?[0-9]{1,38}(\.[0-9]{1,38})?")


@dataclass(frozen=True)
class Window:
    """Which page of a table is wanted: its filters, its order, and where it starts and ends."""

    filters: Mapping[str, str] = field(default_factory=dict)
    """By column: a part of the text, a number, or a comparison like `>=5`. A lone `=` finds NULL."""
    sort: str | None = None
    descending: bool = False
    offset: int = 0
    limit: int = 50


def page_of(engine: Engine, table: Table, window: Window) -> tuple[Rows, int]:
    """The rows, and how many pass the filters. Ties keep the stored order, so pages do not overlap."""
    whole = Rows(engine, engine.select(table))
    for name in (*window.filters, *filter(None, [window.sort])):
        if name not in whole.columns:
            raise UsageError(f'There is no column "{name}".{suggest(name, whole.columns)}')
    if window.sort and window.offset > DEEPEST_SORTED:
        raise UsageError(f"Sorted pages end at row {DEEPEST_SORTED:,}. Filter, or sort the other way.")
    conditions = [
        _condition(engine, name, whole.columns[name], text) for name, text in window.filters.items()
    ]
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    passing = f"SELECT * FROM ({whole.sql}){where}"
    total = len(Rows(engine, passing)) if conditions else table.rows
    if window.sort:
        place = _PLACE + "_" * max(map(len, whole.columns))
        order = f"{identifier(window.sort)} {'DESC' if window.descending else 'ASC'} NULLS LAST"
        passing = (
            f"SELECT * EXCLUDE ({identifier(place)}) FROM ({engine.select(table, place)}){where} "
            f"ORDER BY {order}, {identifier(place)}"
        )
    return Rows(engine, f"{passing} LIMIT {window.limit:d} OFFSET {window.offset:d}"), total


def _condition(engine: Engine, name: str, form: str, text: str) -> str:
    column, text = identifier(name), text.replace("\0", "").strip()
    comparison = _COMPARISON.fullmatch(text)
    if comparison is None and not is_number(form):
        return f"contains(lower(CAST({column} AS VARCHAR)), lower({literal(text)}))"
    sign, value = comparison.groups() if comparison else ("=", text)
    if not value:
        return f"{column} IS {'NULL' if sign == '=' else 'NOT NULL'}"
    sign = "IS DISTINCT FROM" if sign == "!=" else sign
    if is_number(form):
        # Not cast to the column's type, which would round 1.5 to an integer.
        if not _NUMBER.fullmatch(value):
            raise UsageError(f'{name} holds numbers, and "{value}" is none. Write one like 1234.5, or >100.')
        return f"{column} {sign} {value}"
    if not form.startswith(("DATE", "TIME", "BOOLEAN")):
        return f"CAST({column} AS VARCHAR) {sign} {literal(value)}"
    typed = f"TRY_CAST({literal(value)} AS {form})"
    with explained():
        if engine.value(f"SELECT {typed} IS NULL"):
            raise UsageError(f'"{value}" is not a {form.split()[0].lower()}, as the values of {name} are.')
    return f"{column} {sign} {typed}"
