"""Identifiers that are one slip of the hand away from exactly one other.

A slip adds, drops or changes one character, or swaps two neighbours. Two such texts become the same
when at most one character is taken out of each, so only those that do are compared.
"""

from collections.abc import Iterator

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

LENGTHS = 4, 64
"""Among shorter codes, nearly any two are one character apart."""
MOST = 50_000
"""How many identifiers are looked for."""


def near_matches(unlinked: pl.Series, candidates: pl.Series) -> dict[str, str]:
    """For each unlinked value that is one slip from exactly one candidate, that candidate.

    Neither series may have repeats.
    """
    candidates = candidates.filter(candidates.str.len_chars() <= LENGTHS[1] + 1)
    wanted = pl.concat(_shortened(unlinked, "value")).unique()
    close = pl.concat(part.join(wanted, on="short") for part in _shortened(candidates, "candidate"))
    close = close.select("value", "candidate").unique()
    if close.is_empty():
        return {}
    distances = process.cpdist(
        close["value"].to_list(), close["candidate"].to_list(), scorer=OSA.distance, score_cutoff=1
    )
    return dict(close.filter(distances == 1).unique("value", keep="none").iter_rows())


def _shortened(texts: pl.Series, name: str) -> Iterator[pl.DataFrame]:
    """The texts as they are, then without their first character, then without their second, and so on."""
    frame, text, place = texts.to_frame(name), pl.col(name), 0
    yield frame.with_columns(short=text)
    while not (frame := frame.filter(text.str.len_chars() > place)).is_empty():
        yield frame.with_columns(short=text.str.slice(0, place) + text.str.slice(place + 1))
        place += 1
