"""Matching a file's headings to the declared columns, in any format."""

import unicodedata
from collections.abc import Sequence

from mspp_dagster.errors import suggest
from mspp_dagster.formats.readers.delivery import LINE_COLUMN, InputFile, shown
from mspp_dagster.formats.readers.limits import MAX_COLUMNS, TOO_WIDE
from mspp_dagster.model.tables import Shape


def required(shape: Shape) -> list[str]:
    return list(dict.fromkeys([*shape.columns, *shape.key]))


def loosely(heading: str) -> str:
    """What is left of a heading when case, spacing and the composition of accents are set aside."""
    return " ".join(unicodedata.normalize("NFC", heading).casefold().replace("_", " ").split())


def column_names(headings: Sequence[str], delivery: InputFile, line: int | None = None) -> list[str]:
    """The name under which each column is stored: the declared spelling, else its own."""
    if len(headings) > MAX_COLUMNS:
        raise delivery.error(TOO_WIDE, line)
    names = [heading.strip() or f"column_{number}" for number, heading in enumerate(headings, 1)]
    # The engine ignores case in names, so headings that differ only in case cannot both be kept.
    unclaimed: dict[str, int] = {}
    for position, name in enumerate(names):
        if unclaimed.setdefault(name.lower(), position) != position:
            raise delivery.error(f"the heading {shown(name)} appears twice. Rename one of them.", line)
    if delivery.with_line and LINE_COLUMN in unclaimed:
        raise delivery.error(f"the heading {LINE_COLUMN} is kept for the line number. Rename it.", line)
    exact = {name: unclaimed.pop(name.lower(), None) for name in required(delivery.shape)}
    for name, match in exact.items():
        if match is None:
            close = [heading for heading in unclaimed if loosely(heading) == loosely(name)]
            if len(close) > 1:
                both = " and ".join(shown(names[unclaimed[heading]]) for heading in close[:2])
                raise delivery.error(f"both {both} could be the column {name}. Rename one of them.", line)
            if not close:
                others = [shown(names[position])[1:-1] for position in unclaimed.values()]
                raise delivery.error(f'there is no column "{name}".{suggest(name, others)}', line)
            match = unclaimed.pop(close[0])
        names[match] = name
    return names
