"""Codes such as 10.2 and 10.20 that come in different files or periods, and would become one number."""

from collections.abc import Sequence
from typing import NamedTuple

from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.formats.readers.codes import Decimals, Zeros, spelled_with, survey_decimals


class SpelledRows(NamedTuple):
    """Rows with a column that was read as numbers, and how it was written."""

    query: str
    zeros: Zeros


def is_fixed(zeros: Zeros) -> bool:
    """Whether every value was written with the same number of decimals."""
    return isinstance(zeros, int) and zeros > 0


def has_widths_of_codes(engine: Engine, column: str, rows: str) -> bool:
    """Whether all values have as many digits before the mark, and two or more."""
    value = identifier(column)
    widths = f"length(floor(min({value}))::VARCHAR) = length(floor(max({value}))::VARCHAR)"
    return bool(engine.value(f"SELECT min({value}) >= 10 AND {widths} FROM ({rows})"))


def as_one_column(engine: Engine, column: str, parts: Sequence[SpelledRows]) -> Decimals | None:
    """How the column is written in all the parts together. None if that shows it to hold figures."""
    value = identifier(column)
    spellings = " UNION ALL ".join(
        f"SELECT {spelled_with(part.zeros, 'number')} AS v "
        f"FROM (SELECT DISTINCT {value}::DOUBLE AS number FROM ({part.query}) WHERE {value} IS NOT NULL)"
        for part in parts
    )
    found = survey_decimals(spellings, ".", engine.connection)
    # One sender prints 9.50 and another 9.5. Codes would have two digits or more, and as many in each.
    has_fixed_decimals = any(is_fixed(part.zeros) for part in parts)
    if found.has_figures or (has_fixed_decimals and (found.whole_digits or 0) < 2):
        return None
    return found
