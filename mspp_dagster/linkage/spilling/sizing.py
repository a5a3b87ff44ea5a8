"""Into how many pieces the sides of a link must be cut for each to fit."""

import math
from collections.abc import Sequence

from mspp_dagster.errors import UsageError
from mspp_dagster.linkage.kernel.cells import read_parents
from mspp_dagster.linkage.kernel.hierarchies import roll_up
from mspp_dagster.linkage.kernel.matching import Coding, Holder
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.linkage.kernel.tallying import Sides
from mspp_dagster.model.linkage.definitions import Semantics
from mspp_dagster.model.linkage.pairs import Pairs
from mspp_dagster.model.memory import share_of, workers_of

_USABLE = 0.6
"""Of a worker's share. The rest is for what other pairs have left, and for pieces that are above the mean."""
_LIBRARIES = 100_000_000
"""NumPy, Arrow and Polars, which other work does without."""
_INQUIRY = 2
"""Explaining also holds the identifiers with their repairs."""
_MOST = 2**16
"""Their numbers have 16 bits."""
_PLAINLY_SMALL = 2_000
"""With this many bytes for each row, it is not worth looking at the rows."""

# The bytes of the kernel's arrays for one row, at their peak.
_RECORD, _TEXT, _TIME, _CELL, _LEVEL, _MEASURE = 48, 64, 64, 24, 56, 24


def columns_of(holder: Holder, sides: Sides, semantics: Semantics, is_left: bool) -> list[str]:
    """The columns that a link reads of one source: its key and time, and on the left its strata and
    measures.
    """
    key, pair = holder[0], sides.pair
    columns = [*key.columns, *semantics.profiles[key.dataset].timing.columns]
    if is_left:
        columns += [stratum.column for stratum in pair.strata_by_table[key.dataset]]
        columns += [measure.column for measure in pair.measures]
    return columns


def pieces_for(sides: Sides, semantics: Semantics, share: int) -> int:
    """Into how many pieces the sides must be cut for each to fit in `share` bytes, by an estimate."""
    if _PLAINLY_SMALL * sum(source.rows for _, source in (*sides.left, *sides.right)) < share:
        return 1
    measures = _MEASURE * len(sides.pair.measures)
    tallies = _CELL + measures
    for stratum, sources in zip(sides.pair.strata, sides.hierarchies, strict=True):
        levels = _levels(stratum.hierarchy, sources) if stratum.hierarchy else 0
        tallies += levels * (_LEVEL + measures) or _CELL + measures
    needed = tallies * sum(source.rows for _, source in sides.left) + sum(
        _bytes(holder, columns_of(holder, sides, semantics, is_left), sides.coding, semantics)
        for is_left, held in ((True, sides.left), (False, sides.right))
        for holder in held
    )
    return min(_MOST, max(1, math.ceil(needed / (_USABLE * (share - _LIBRARIES)))))


def require_room(pairs: Pairs, held: Sequence[Holder], coding: Coding) -> None:
    """Raise UsageError if memory is too small for an inquiry that holds all these rows at once.

    No worker runs beside it.
    """
    settings = pairs.model.settings
    if (share := share_of(settings)) is None:
        return
    needed = _INQUIRY * sum(_bytes(holder, holder[0].columns, coding, pairs.semantics) for holder in held)
    if needed > (room := share * workers_of(settings)):
        names = " and ".join(dict.fromkeys(key.dataset for key, _ in held))
        lacking = math.ceil((needed - room) / 1e8) / 10
        raise UsageError(
            f"Explaining cannot spill to disk, and {names} need about {lacking} GB "
            "more than settings.memory allows. Raise that. The rates do not need it."
        )


def _bytes(holder: Holder, columns: Sequence[str], coding: Coding, semantics: Semantics) -> int:
    key, source = holder
    row = _RECORD + _width(source, columns)
    if semantics.profiles[key.dataset].timing.columns:
        row += _TIME
    return source.rows * (row + (_TEXT + 2 * _width(source, key.columns) if coding.as_text else 0))


def _width(source: LinkSource, columns: Sequence[str]) -> int:
    """Going by the first rows."""
    head = next(source.batches(columns, 10_000))
    return int(head.table.nbytes) // max(1, head.rows)


def _levels(dataset: str, sources: Sequence[LinkSource]) -> int:
    """The most cells in which one row counts."""
    parents = read_parents(dataset, sources)
    return max(map(len, roll_up(list(parents), parents).counts_in.values()), default=1)
