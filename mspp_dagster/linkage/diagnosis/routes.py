"""Routes through a dataset that holds an identifier of each side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from mspp_dagster.linkage.diagnosis.findings import Route
from mspp_dagster.linkage.diagnosis.present_data import PresentData
from mspp_dagster.linkage.kernel.matching import Matcher, coding_for, holders
from mspp_dagster.linkage.kernel.memo import budget_of
from mspp_dagster.linkage.kernel.sorted_rows import matches
from mspp_dagster.linkage.spilling.sizing import require_room
from mspp_dagster.model.linkage.definitions import Key
from mspp_dagster.model.linkage.pairs import Pairs
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.selection import Periods, asked_span, within


class _Way(NamedTuple):
    """The keys of a route: the left's, the bridge's two, and the right's."""

    start: Key
    entry: Key
    exit: Key
    ends: Sequence[Key]


def find_routes(
    pairs: Pairs, present_data: PresentData, left: str, right: str, periods: Periods
) -> Iterator[Route]:
    """Each route from `left` to `right` through a third dataset, counted in each period that has data."""
    matcher, asked = Matcher(pairs.semantics, budget_of(pairs.model.settings)), asked_span(periods)
    for way in _ways(pairs, left, right):
        own = pairs.model.datasets[way.start.dataset].periods
        for period in [None] if own is None else within(own, asked):
            keys = way.start, way.entry, *way.ends
            if present_data.has(
                collection for key in keys for collection in pairs.during(key.dataset, period)
            ):
                yield _follow(way, period, right, pairs, present_data, matcher)


def _ways(pairs: Pairs, left: str, right: str) -> Iterator[_Way]:
    for bridge, profile in pairs.semantics.profiles.items():
        for entry, onward in permutations(profile.keys, 2):
            starts = pairs.index[entry.identifier].get(left, [])
            ends = pairs.index[onward.identifier].get(right, [])
            is_apart = all(key.dataset != bridge for key in (*starts, *ends))
            if ends and is_apart and entry.identifier != onward.identifier:
                yield from (_Way(start, entry, onward, ends) for start in starts)


def _follow(
    way: _Way, period: Period | None, right: str, pairs: Pairs, present_data: PresentData, matcher: Matcher
) -> Route:
    """Both steps must hold in the left's period. Without one, the second holds at the bridge's own time."""
    during = present_data.during(pairs, period)
    (start,), entries = holders([way.start], during), holders([way.entry], during)
    coding = coding_for([start, *entries])
    require_room(pairs, [start, *entries, *holders(way.ends, during)], coding)
    records = matcher.records(start, coding)
    linked = np.zeros(len(records.codes), np.bool_)
    for entry in entries:
        source = entry[1]
        when = period or source.period
        ends = holders(way.ends, present_data.during(pairs, when))
        onward_coding = coding_for([(way.exit, source), *ends])
        onward = replace(matcher.records((way.exit, source), onward_coding), period=when)
        leads_on = onward.by_row(matcher.linked(onward, ends, onward_coding))
        bridge = matcher.records(entry, coding)
        linked |= matches(records, bridge.only(bridge.by_code(leads_on))) > 0
    total, through = records.distinct(None), records.distinct(linked)
    return Route(
        *(way.start.dataset, way.entry.dataset, right, way.entry.identifier, way.exit.identifier),
        left_column=way.start.label,
        bridge_columns=(way.entry.label, way.exit.label),
        period=start[1].collection.public_period,
        total=total,
        bridged=records.distinct(matcher.linked(records, entries, coding)),
        linked=through,
        rate=through / total if total else None,
    )
