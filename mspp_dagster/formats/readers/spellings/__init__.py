"""The ways in which a value of each type may be written.

The engine's casts are lenient: they round 2.7 to an integer, take 0x10 and drop a time's offset. So text is
cast only after it has matched a pattern here. The patterns mean the same to Python and to the engine.
"""

from functools import lru_cache

from mspp_dagster.formats.readers.spellings.forms import NOTHING, TEXT, ValueSpelling
from mspp_dagster.formats.readers.spellings.numbers import DIGITS, bare_numbers, number_spellings
from mspp_dagster.formats.readers.spellings.times import date_spellings, timestamp_spellings


@lru_cache(maxsize=256)
def spellings(
    declared: str | None,
    decimal: str | None,
    date_format: str | None,
    stored: bool,
    is_identifier: bool = False,
    keeps_offsets: bool = False,
) -> tuple[ValueSpelling, ...]:
    """The candidates for a column, the preferred first. `stored` admits the numbers of `stored_values`."""
    match declared:
        case None:
            dates = (
                *date_spellings(date_format, False),
                *timestamp_spellings(date_format, False, keeps_offsets),
            )
            numbers = (
                bare_numbers(decimal, stored) if is_identifier else number_spellings(None, decimal, stored)
            )
            return NOTHING, DIGITS, *numbers, _boolean("true", "false"), *dates, TEXT
        case "text":
            return (TEXT,)
        case "boolean":
            return (_boolean("true|t|yes|y|1", "false|f|no|n|0"),)
        case "date":
            return tuple(date_spellings(date_format, True))
        case "timestamp":
            return tuple(timestamp_spellings(date_format, True, keeps_offsets))
        case _:
            return tuple(number_spellings(declared, decimal, stored))


def _boolean(true: str, false: str) -> ValueSpelling:
    return ValueSpelling(f"(?i:{true}|{false})", f"regexp_full_match($v, '(?i:{true})')")
