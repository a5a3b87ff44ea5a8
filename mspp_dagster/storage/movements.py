"""How the figures of one version differ from those of another: record by record, and in total."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.storage.conforming import is_number
from mspp_dagster.storage.differences import is_unique
from mspp_dagster.storage.engine import Engine, Table, explained
from mspp_dagster.storage.quoting import identifier, literal

NO_FIGURES = (
    'SELECT NULL::VARCHAR AS "column", 0 AS "before", 0 AS "after", 0 AS "change", '
    '0.0 AS "percent" WHERE false'
)


@dataclass(frozen=True)
class Movements:
    """Queries that end in the columns `column`, `before`, `after`, `change` and `percent`."""

    key: Sequence[str] | None
    """What the records were matched by. None if nothing tells them apart, which leaves only the totals."""
    figures: str
    totals: str
    left_out: list[str]
    """Columns of numbers that only one side has."""


def movements(
    engine: Engine, before: Table, after: Table, key: Sequence[str], unmoved_too: bool = False
) -> Movements:
    """Without a key, records are matched by their columns that are not numbers.

    Tables with the column `_period` are compared period by period.
    """
    with explained():
        old, new = (
            hold(engine, engine.select(one)) if one.with_period else engine.select(one)
            for one in (before, after)
        )
        old_types, new_types = (
            {name.lower(): form for name, form in engine.columns(one).items()} for one in (old, new)
        )
        spelled = {name.lower(): name for one in (old, new) for name in engine.columns(one)}
    periods = [PERIOD_COLUMN] * before.with_period
    shared = {
        name: (old_types[name], new_types[name])
        for name in new_types
        if name in old_types and name not in periods
    }
    key = [name.lower() for name in key] or [
        name for name, forms in shared.items() if not any(map(is_number, forms))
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
        is_unique(engine, one, [*periods, *key]) for one in (old, new)
    )
    matched_by = [spelled[name] for name in key] if is_matched else None
    if not numbers:
        return Movements(matched_by, NO_FIGURES, NO_FIGURES, left_out)
    form = _common_type([form for forms in numbers.values() for form in forms])
    lead = "".join(f"{name}, " for name in periods)

    def sums(select: str) -> str:
        total = "fsum" if form == "DOUBLE" else "sum"
        columns = ", ".join(
            f"{total}(TRY_CAST({identifier(name)} AS {form})) AS {identifier(name)}" for name in numbers
        )
        return f"SELECT {lead}{columns} FROM ({select})" + f" GROUP BY {PERIOD_COLUMN}" * before.with_period

    names = [spelled[name] for name in numbers]
    wide = form.replace("BIGINT", "DECIMAL(38,0)")
    totals = _side_by_side(sums(old), sums(new), dict.fromkeys(periods, False), names, wide, True)
    if matched_by is None:
        return Movements(None, NO_FIGURES, totals, left_out)
    retyped = dict.fromkeys(periods, False) | {spelled[name]: len(set(shared[name])) > 1 for name in key}
    return Movements(matched_by, _side_by_side(old, new, retyped, names, form, unmoved_too), totals, left_out)


def _common_type(forms: Sequence[str]) -> str:
    """Text is what a column of numbers becomes when it gets a marker such as `:`."""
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
        [f"{side}.{identifier(name)}" + "::VARCHAR" * as_text for name, as_text in key.items()]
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
        f'SELECT {named}_mspp_column AS "column", _mspp_old AS "before", _mspp_new AS "after", '
        f'TRY(_mspp_new - _mspp_old) AS "change", '
        f"100 * (_mspp_new::DOUBLE - _mspp_old::DOUBLE) / nullif(abs(_mspp_old::DOUBLE), "
        f'0) AS "percent" FROM ({cells}) '
        f"WHERE {unmoved_too} OR _mspp_old IS DISTINCT FROM _mspp_new ORDER BY {named}_mspp_place"
    )


def hold(engine: Engine, sql: str) -> str:
    """Run a query now, and give one for its rows, which the engine keeps until it is closed."""
    name = f"held_{secrets.token_hex(8)}"
    with explained():
        engine.connection.execute(f"CREATE TABLE {name} AS {sql}")
    return f"SELECT * FROM {name}"
