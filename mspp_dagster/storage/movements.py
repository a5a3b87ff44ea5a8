"""How the figures of one version differ from those of another: record by record, and in total."""

from collections.abc import Sequence
from dataclasses import dataclass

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


def movements(
    engine: Engine, before: Table, after: Table, key: Sequence[str], unmoved_too: bool = False
) -> Movements:
    """Without a key, records are matched by their columns that are not numbers."""
    with explained():
        old, new = engine.select(before), engine.select(after)
        old_types, new_types = engine.columns(old), engine.columns(new)
    shared = {name.lower(): name for name in new_types if name in old_types}
    numbers = [name for name in shared.values() if is_number(old_types[name]) and is_number(new_types[name])]
    key = [shared.get(name.lower(), "") for name in key] or [
        name for name in shared.values() if name not in numbers
    ]
    numbers = [name for name in numbers if name not in key]

    def total(name: str, select: str, types: dict[str, str]) -> str:
        return (
            f"(SELECT {'fsum' if types[name] in ('DOUBLE', 'FLOAT') else 'sum'}({identifier(name)}) FROM "
            f"({select}))"
        )

    sums = [
        f"SELECT {_change(name, total(name, old, old_types), total(name, new, new_types))}"
        for name in numbers
    ]
    totals = " UNION ALL ".join(sums) or NO_FIGURES
    is_matched = all(key) and (
        all(is_unique(engine, one, key) for one in (old, new)) if key else max(before.rows, after.rows) < 2
    )
    if not is_matched or not numbers:
        return Movements(key if is_matched else None, NO_FIGURES, totals)
    sides = [
        [f"{side}.{identifier(name)}" + "::VARCHAR" * (old_types[name] != new_types[name]) for name in key]
        for side in "ab"
    ]
    match = " AND ".join(f"{a} IS NOT DISTINCT FROM {b}" for a, b in zip(*sides, strict=True)) or "true"
    record = "".join(
        f"coalesce({a}, {b}) AS {identifier(name)}, " for a, b, name in zip(*sides, key, strict=True)
    )
    each = [
        f"SELECT {record}{_change(name, f'a.{identifier(name)}', f'b.{identifier(name)}')}, "
        f"{place} AS _mspp_place "
        f"FROM ({old}) a FULL JOIN ({new}) b ON {match}"
        + f" WHERE a.{identifier(name)} IS DISTINCT FROM b.{identifier(name)}"
        * (not unmoved_too)
        for place, name in enumerate(numbers)
    ]
    order = ", ".join([*map(identifier, key), "_mspp_place"])
    return Movements(
        key, f"SELECT * EXCLUDE (_mspp_place) FROM ({' UNION ALL '.join(each)}) ORDER BY {order}", totals
    )


def _change(name: str, before: str, after: str) -> str:
    return (
        f'{literal(name)} AS "column", {before} AS "before", {after} AS "after", '
        f'{after} - {before} AS "change", '
        f'100 * ({after}::DOUBLE - {before}::DOUBLE) / nullif(abs({before}::DOUBLE), 0) AS "percent"'
    )
