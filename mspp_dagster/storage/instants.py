"""Times that came with an offset, in a project whose zone is not UTC.

Such a column is stored as instants, since its times could otherwise not be told from local ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from mspp_dagster.errors import DataError
from mspp_dagster.model.tables import INSTANT, Shape
from mspp_dagster.storage.quoting import identifier, literal

_OFFSET = r"(?i):\d\d[\d.]*\s*(Z|UTC|[+-]\d\d(:?\d\d)?)$"


def with_instants(shape: Shape, found: Mapping[str, str], source: str, value: Callable[[str], object]) -> Shape:
    """The shape in which to store the rows of `source`, whose columns have the types `found`."""
    types, columns = {name.lower(): form for name, form in found.items()}, dict(shape.columns)
    for name in (name for name, form in shape.columns.items() if form == "timestamp"):
        is_instant = types.get(name.lower()) == INSTANT
        if types.get(name.lower()) == "VARCHAR":
            has_offset = f"regexp_matches({identifier(name)}, {literal(_OFFSET)})"
            share = value(f"SELECT avg({has_offset}::INT) FROM {source}")
            if share not in (None, 0, 1):
                raise in_doubt(name)
            is_instant = share == 1
        if is_instant:
            columns[name] = INSTANT
    return replace(shape, columns=columns)


def in_doubt(column: str) -> DataError:
    return DataError(
        f"column {column} has times with and without an offset, so their days are in doubt. "
        "Give all of them an offset or none, or declare the column as `text`."
    )
