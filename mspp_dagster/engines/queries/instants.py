"""Times that came with an offset, in a project whose zone is not UTC.

Such a column is stored as instants, since its times could otherwise not be told from local ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.errors import DataError
from mspp_dagster.model.tables import INSTANT, Shape

_OFFSET = r"(?i):\d\d[\d.]*\s*(Z|UTC|[+-]\d\d(:?\d\d)?)$"


def with_instants(
    shape: Shape, found: Mapping[str, str], source: str, value: Callable[[str], object]
) -> Shape:
    """The shape in which to store the rows of `source`, whose columns have the types `found`."""
    types, columns = {name.lower(): form for name, form in found.items()}, dict(shape.columns)
    for name in (name for name, form in shape.columns.items() if form == "timestamp"):
        form = types.get(name.lower())
        if form == INSTANT or (form == "VARCHAR" and has_offsets(name, source, value)):
            columns[name] = INSTANT
    return replace(shape, columns=columns)


def has_offsets(column: str, source: str, value: Callable[[str], object]) -> bool:
    """Whether the times in a column of text have offsets. Raises DataError if only some of them do."""
    share = value(f"SELECT avg(regexp_matches({identifier(column)}, {literal(_OFFSET)})::INT) FROM {source}")
    if share not in (None, 0, 1):
        raise in_doubt(column)
    return share == 1


def in_doubt(column: str) -> DataError:
    return DataError(
        f"column {column} has times with and without an offset, so their days are in doubt. "
        "Give all of them an offset or none, or declare the column as `text`."
    )
