"""The data's own columns in a file that also has ours."""

from collections.abc import Iterable, Sequence

from mspp_dagster.dq.profiling.syntax import folded
from mspp_dagster.engines.conforming import storable
from mspp_dagster.engines.quoting import identifier


def fields_beside(ours: Iterable[str], fields: Sequence[tuple[str, str, str]]) -> str:
    """A select list of fields, each given by its name, its value and its type."""
    names = names_beside(ours, [name for name, _, _ in fields])
    return ", ".join(
        f"{storable(value, form, 'DECIMAL(38,0)')} AS {identifier(name)}"
        for name, (_, value, form) in zip(names, fields, strict=True)
    )


def names_beside(taken: Iterable[str], names: Sequence[str]) -> list[str]:
    """The names that fields have in a file. One that is taken gains underscores until it is free."""
    ours = set(map(folded, taken))
    used = ours | set(map(folded, names))
    stored = []
    for name in names:
        if folded(name) in ours:
            while folded(name) in used:
                name += "_"
        ours.add(folded(name))
        used.add(folded(name))
        stored.append(name)
    return stored
