"""Finds which rows link. A collection is read and sorted once, however many pairs it is in."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mspp_dagster.linkage.kernel import comparing
from mspp_dagster.linkage.kernel.arrays import Flags, Integers, filled, numbers
from mspp_dagster.linkage.kernel.memo import BUDGET, Memo
from mspp_dagster.linkage.kernel.sorted_rows import Presence, SortedRows, matches
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.linkage.kernel.times import ranges_of
from mspp_dagster.model.linkage.definitions import Key, Semantics

if TYPE_CHECKING:
    from mspp_dagster.linkage.kernel.spelling import Dictionary, Repair

_ENTRIES_PER_KEY = 4
"""The records and the presence, of one period and of the one before that is being finished."""

Holder = tuple[Key, LinkSource]
Sources = Callable[[str], Sequence[LinkSource]]
"""A dataset's collections that go with the period in hand."""


class Coding(NamedTuple):
    """How identifiers become numbers. Only those of one coding can be compared."""

    as_text: bool
    repairs: tuple["Repair", ...] = ()


def holders(keys: Iterable[Key], sources: Sources) -> list[Holder]:
    """Each key with each source of its dataset."""
    return [(key, source) for key in keys for source in sources(key.dataset)]


def coding_for(held: Sequence[Holder]) -> Coding:
    """The coding that all these keys can share. Raises DataError if the columns cannot be compared."""
    kinds = {comparing.kinds_of(*holder) for holder in held}
    as_text = not comparing.are_integers(kinds)
    if (
        as_text
        and len(kinds) > 1
        and any({"date", "timestamp", "boolean", "other"} & set(pair_of_kinds) for pair_of_kinds in kinds)
    ):
        comparing.check_comparable(held)
    return Coding(as_text)


class Matcher:
    """Reads identifiers as sorted numbers, keeps those within a budget of memory, and finds which link."""

    def __init__(self, semantics: Semantics, budget: int = BUDGET) -> None:
        self._profiles = semantics.profiles
        keys = sum(len(profile.keys) for profile in semantics.profiles.values())
        self._memo = Memo(_ENTRIES_PER_KEY * keys, budget)
        self.token = object()
        """Marks what was coded with its dictionary, without keeping that alive."""
        self._dictionary: Dictionary | None = None
        self._guard = threading.Lock()

    @property
    def texts_seen(self) -> int:
        """How many distinct text identifiers it has numbered."""
        return self._dictionary.size if self._dictionary else 0

    def records(self, holder: Holder, coding: Coding) -> SortedRows:
        """A source's rows in the order of a key's identifiers."""
        key, source = holder

        def read() -> SortedRows:
            ranges = ranges_of(self._profiles[key.dataset].timing, source)
            return SortedRows.of(*self._codes(key, source, coding), source.period, ranges)

        return self._memo.get((holder, coding), read)

    def linked(self, left: SortedRows, right: Iterable[Holder], coding: Coding) -> Flags:
        """For each code of the left, whether any of the right has it at an overlapping time."""
        found = np.zeros(len(left.codes), np.bool_)
        for holder in right:
            held = self._presence(holder, coding, left).holds(left.codes)
            if left.is_timed_by_row:  # The dearer test is for the rows that are still in question.
                held &= ~found
                held[held] = matches(left.only(held), self.records(holder, coding)) > 0
            found |= held
        return found

    def _presence(self, holder: Holder, coding: Coding, left: SortedRows) -> Presence:
        period = left.period if self._profiles[holder[0].dataset].timing.columns else None
        return self._memo.get(
            (holder, coding, period), lambda: Presence(self.records(holder, coding).during(period).codes)
        )

    def _codes(self, key: Key, source: LinkSource, coding: Coding) -> tuple[Integers, Flags | None]:
        if not coding.as_text:
            column = source.column(key.columns[0])
            if column.null_count == len(column):
                return np.zeros(len(column), np.int64), np.zeros(len(column), np.bool_)
            return numbers(column).astype(np.int64, copy=False), filled(column)
        from mspp_dagster.linkage.kernel.spelling import Dictionary, spelled_parts

        with self._guard:
            dictionary = self._dictionary = self._dictionary or Dictionary()
        return dictionary.codes(spelled_parts(key, source, coding.repairs))
