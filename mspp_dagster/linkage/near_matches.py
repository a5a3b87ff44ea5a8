"""Identifiers that are one slip of the hand away from exactly one other."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

SHORTEST = 4
"""Among shorter codes, nearly any two are one character apart."""

_MOST_COMPARISONS = 200_000_000
_MATRIX_BYTES = 20_000_000


def affordable(candidates: int) -> int:
    """How many identifiers can be compared with so many others in a second or two."""
    return max(1, _MOST_COMPARISONS // max(1, candidates))


def near_matches(unlinked: Sequence[str], candidates: Sequence[str]) -> dict[str, str]:
    """A slip adds, drops or changes one character, or swaps two neighbours."""
    found = {}
    step = max(1, _MATRIX_BYTES // max(1, len(candidates)))
    for start in range(0, len(unlinked) if candidates else 0, step):
        batch = unlinked[start : start + step]
        distances = process.cdist(
            batch, candidates, scorer=OSA.distance, score_cutoff=1, dtype=np.uint8, workers=-1
        )
        for value, row in zip(batch, distances, strict=True):
            if len(close := np.flatnonzero(row == 1)) == 1:
                found[value] = candidates[close[0]]
    return found
