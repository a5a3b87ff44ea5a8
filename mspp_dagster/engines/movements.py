"""How the figures of one version differ from those of another: record by record, and in total."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.differences import is_unique
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.engines.sums import Summing, Sums
from mspp_dagster.model.tables import PERIOD_COLUMN

NO_FIGURES = (
    'SELECT NULL::VARCHAR AS "column", 0 AS "before", 0 AS "after", 0 AS "change", '
    '0.0 AS "percent" WHERE false'
)
LARGEST = 10
"""How many of the largest changes are given, unless a number is asked for."""
_CHANGE = (
    '_mspp_old AS "before", _mspp_new AS "after", TRY(_mspp_new - _mspp_old) AS "change", '
    '100 * (_mspp_new::DOUBLE - _mspp_old::DOUBLE) / nullif(abs(_mspp_old::DOUBLE), 0) AS "percent"'
)


@dataclass(frozen=True)
class Movements:
    """Queries that end in the columns `column`, `before`, `after`, `change` and `percent`."""

    key: Sequence[str] | None
    """What the records were matched by. None if nothing tells them apart, which leaves only the totals."""
    figures: str
    totals: str
    """For the columns that can be summed."""
    left_out: list[str]
    """Columns of numbers that only one side has."""


def movements(
    engine: Engine,
    before: Table,
    after: Table,
    key: Sequence[str],
    summing: Summing,
    unmoved_too: bool = False,
) -> Movements:
    """The queries that tell how figures and totals moved between two versions.

    Without a key, records are matched by their columns that are not figures. Tables with the column `_period`
    are compared period by period.
    """
    with explained():
        old, new = (
            hold(engine, engine.select(side)) if side.with_period else engine.select(side)
            for side in (before, after)
        )
        old_types, new_types = (
            {name.lower(): form for name, form in engine.columns(side).items()} for side in (old, new)
        )
        spelled = {name.lower(): name for side in (old, new) for name in engine.columns(side)}
    periods = [PERIOD_COLUMN] if before.with_period else []
    shared = {
        name: (old_types[name], new_types[name])
        for name in new_types
        if name in old_types and name not in periods
    }
    key = [name.lower() for name in key] or [
        name for name, forms in shared.items() if name in summing.labels or not any(map(is_number, forms))
    ]
    numbers = {
        name: forms for name, forms in shared.items() if name not in key and any(map(is_number, forms))
    }
    left_out = [
        spelled[name]
        for name, form in (old_types | new_types).items()
        if name not in shared and is_number(form)
    ]
    is_matched = shared.keys() >= set(key) and all(
        is_unique(engine, side, [*periods, *key]) for side in (old, new)
    )
    matched_by = [spelled[name] for name in key] if is_matched else None
    if not numbers:
        return Movements(matched_by, NO_FIGURES, NO_FIGURES, left_out)
    form = common_type([form for forms in numbers.values() for form in forms])
    names = [spelled[name] for name in numbers]
    labels = [name for name in key if name in shared]
    sums = [
        Sums(engine, select, before.with_period, labels, summing).query(names, form) for select in (old, new)
    ]
    totals = _totals(sums[0], sums[1], periods, names, form.replace("BIGINT", "DECIMAL(38,0)"))
    if matched_by is None:
        return Movements(None, NO_FIGURES, totals, left_out)
    retyped = dict.fromkeys(periods, False) | {spelled[name]: len(set(shared[name])) > 1 for name in key}
    return Movements(matched_by, _side_by_side(old, new, retyped, names, form, unmoved_too), totals, left_out)


def largest(figures: Rows, count: int = LARGEST) -> Rows:
    """The largest changes among figures, largest first. Columns take turns, since their units differ."""
    column, before, after = map(identifier, list(figures.columns)[-5:-2])
    size = f"abs(coalesce({after}::DOUBLE, 0) - coalesce({before}::DOUBLE, 0))"
    moved = f"SELECT *, row_number() OVER () AS _mspp_place FROM ({figures.sql})"
    rank = f"row_number() OVER (PARTITION BY {column} ORDER BY {size} DESC, _mspp_place)"
    return Rows(
        figures.engine,
        f"SELECT * EXCLUDE (_mspp_place) FROM ({moved}) WHERE {before} IS DISTINCT FROM {after} "
        f"ORDER BY {rank}, {size} DESC, _mspp_place LIMIT {count:d}",
    )


def _totals(old: str, new: str, periods: Sequence[str], columns: Sequence[str], form: str) -> str:
    """From two queries of `Sums`. A row can be half of a sum by chance, but hardly in both versions."""
    lead = "".join(f"{name}, " for name in periods)
    sides = (
        f"SELECT {PERIOD_COLUMN}, name, a.total::{form} AS _mspp_old, b.total::{form} AS _mspp_new "
        f"FROM ({old}) a FULL JOIN ({new}) b USING ({PERIOD_COLUMN}, name) "
        "WHERE coalesce(a.is_sound, true) AND coalesce(b.is_sound, true) "
        "AND NOT (coalesce(a.hides_total, true) AND coalesce(b.hides_total, true))"
    )
    place = f"list_position([{', '.join(map(literal, columns))}], name)"
    return f'SELECT {lead}name AS "column", {_CHANGE} FROM ({sides}) ORDER BY {lead}{place}'


def common_type(forms: Sequence[str]) -> str:
    """The type in which numbers of all these types are compared.

    Text is what a column of numbers becomes when it gets a marker such as `:`.
    """
    if any(form in ("DOUBLE", "FLOAT") or not is_number(form) for form in forms):
        return "DOUBLE"
    scales = [int(form.rstrip(")").partition(",")[2]) for form in forms if form.startswith("DECIMAL")]
    return (
        f"DECIMAL(38,{max(scales, default=0)})" if scales or {"UBIGINT", "HUGEINT"} & set(forms) else "BIGINT"
    )


def _side_by_side(
    old: str, new: str, key: Mapping[str, bool], columns: Sequence[str], form: str, unmoved_too: bool
) -> str:
    """A row for each record and column. `key` says which of its columns must be compared as text."""
    sides = [
        [f"{side}.{identifier(name)}" + ("::VARCHAR" if as_text else "") for name, as_text in key.items()]
        for side in "ab"
    ]
    match = " AND ".join(f"{a} IS NOT DISTINCT FROM {b}" for a, b in zip(*sides, strict=True)) or "true"
    record = "".join(
        f"coalesce({a}, {b}) AS {identifier(name)}, " for a, b, name in zip(*sides, key, strict=True)
    )
    values = (
        ", ".join(f"TRY_CAST({side}.{identifier(name)} AS {form})" for name in columns) for side in "ab"
    )
    cells = (
        f"SELECT {record}unnest([{', '.join(map(literal, columns))}]) AS _mspp_column, "
        f"unnest(range({len(columns)})) AS _mspp_place, "
        f"unnest([{next(values)}]) AS _mspp_old, "
        f"unnest([{next(values)}]) AS _mspp_new FROM ({old}) a FULL JOIN ({new}) b ON {match}"
    )
    named = "".join(f"{identifier(name)}, " for name in key)
    return (
        f'SELECT {named}_mspp_column AS "column", {_CHANGE} FROM ({cells}) '
        f"WHERE {unmoved_too} OR _mspp_old IS DISTINCT FROM _mspp_new ORDER BY {named}_mspp_place"
    )


def hold(engine: Engine, sql: str) -> str:
    """Run a query now, and give one for its rows, which the engine keeps until it is closed."""
    name = f"held_{secrets.token_hex(8)}"
    with explained():
        engine.connection.execute(f"CREATE TABLE {name} AS {sql}")
    return f"SELECT * FROM {name}"
