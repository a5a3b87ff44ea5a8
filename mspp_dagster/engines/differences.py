"""How the rows of two versions differ."""

from collections.abc import Sequence
from dataclasses import dataclass

from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.engines.rows import Rows


@dataclass(frozen=True)
class Differences:
    """The rows added, removed and changed between two versions.

    Rows are compared on the columns that both versions have.
    """

    added: Rows
    removed: Rows
    changed: Rows
    """Each with `key`, `before` and `after`. Without a key, a changed row is one removed and one added."""
    columns_added: list[str]
    columns_removed: list[str]
    columns_retyped: dict[str, tuple[str, str]]


def compare(engine: Engine, before: Table, after: Table, key: Sequence[str]) -> Differences:
    old, new = engine.select(before), engine.select(after)
    with explained():
        old_types, new_types = engine.columns(old), engine.columns(new)
    shared = [name for name in new_types if name in old_types]
    retyped = {
        name: (old_types[name], new_types[name]) for name in shared if old_types[name] != new_types[name]
    }

    def value(side: str, name: str) -> str:
        column = f"{side}.{identifier(name)}"
        as_text = name in retyped and not all(map(is_number, retyped[name]))
        return f"CAST({column} AS VARCHAR)" if as_text else column

    def record(side: str, names: Sequence[str]) -> str:
        return "struct_pack(" + ", ".join(f"{identifier(n)} := {side}.{identifier(n)}" for n in names) + ")"

    spelled = {name.lower(): name for name in shared}
    key = [spelled.get(name.lower(), "") for name in key]
    changed = 'SELECT NULL AS "key", NULL AS "before", NULL AS "after" WHERE false'
    if key and all(key) and all(is_unique(engine, select, key) for select in (old, new)):
        match = " AND ".join(f"{value('a', n)} IS NOT DISTINCT FROM {value('b', n)}" for n in key)
        order = "ORDER BY " + ", ".join(f"a.{identifier(name)}" for name in key)
        added, removed = (
            f"SELECT a.* FROM ({side}) a ANTI JOIN ({other_side}) b ON {match} {order}"
            for side, other_side in ((new, old), (old, new))
        )
        if rest := [name for name in shared if name not in key]:
            differs = " OR ".join(f"{value('a', n)} IS DISTINCT FROM {value('b', n)}" for n in rest)
            changed = (
                f'SELECT {record("a", key)} AS "key", {record("b", rest)} AS "before", '
                f'{record("a", rest)} AS "after" '
                f"FROM ({new}) a JOIN ({old}) b ON {match} WHERE {differs} {order}"
            )
    elif shared:
        columns = ", ".join(f"{value('a', name)} AS {identifier(name)}" for name in shared)
        added, removed = (
            f"SELECT {columns} FROM ({side}) a EXCEPT ALL SELECT {columns} FROM ({other_side}) a ORDER BY ALL"
            for side, other_side in ((new, old), (old, new))
        )
    else:
        added, removed = new, old
    return Differences(
        Rows(engine, added),
        Rows(engine, removed),
        Rows(engine, changed),
        [name for name in new_types if name not in old_types],
        [name for name in old_types if name not in new_types],
        retyped,
    )


def is_unique(engine: Engine, select: str, key: Sequence[str]) -> bool:
    """An old version may date from before the key was declared."""
    names = ", ".join(map(identifier, key)) or "()"
    with explained():
        return not engine.value(f"SELECT 1 FROM ({select}) GROUP BY {names} HAVING count(*) > 1 LIMIT 1")
