"""The protected view: what a viewer without the right to the data may see of the metrics."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from operator import sub
from typing import NamedTuple

from mspp_dagster.linkage.metrics import Breakdown, LinkMetrics, Support
from mspp_dagster.linkage.reports.rates import Withheld
from mspp_dagster.linkage.reports.suppression import Extent, with_companions, withhold
from mspp_dagster.model.periods.period import period_of

CellName = tuple[str | None, str | None]
"""A stratum and one of its values. The overall cell has neither."""


class RatePlace(NamedTuple):
    """The pair and period under which metrics are stored."""

    left: str
    right: str
    period: str


class Protection:
    """Decides which cells of the metrics are withheld from a viewer.

    What is withheld depends on all current metrics, never on what was asked for.
    """

    def __init__(
        self,
        metrics: Mapping[RatePlace, Sequence[LinkMetrics]],
        minimum: int,
        mirrors: Callable[[RatePlace], Sequence[RatePlace]],
    ) -> None:
        """`mirrors` gives the other direction, in each period that a place's rates are built from."""
        self._metrics = metrics
        self._minimum = minimum
        self._mirrors = mirrors
        self._totals: dict[tuple[object, ...], set[int]] = {}
        self._counts: dict[tuple[object, ...], set[CellName]] = {}
        self._keys: dict[tuple[str, str], dict[tuple[str, str | None], LinkMetrics]] = {}
        for place, links in metrics.items():
            self._keys.setdefault((place.left, place.period), {}).update(
                {(link["identifier"], link["left_column"]): link for link in links}
            )

    def withheld(self, place: RatePlace, link: LinkMetrics, number: int, measure: int | None) -> Withheld:
        """The cells to withhold, for the breakdown and the measure at these places in the link's lists."""
        totals = self._totals_withheld(place, link, number, measure)
        counts = self._counts_withheld(place, link, number)
        if measure is None:
            return Withheld(totals, counts)
        # A count of rows must show nothing that the linkage rate withholds.
        return Withheld(totals, self._withhold(link, number, _parts(link, number, measure), totals | counts))

    def _totals_withheld(
        self, place: RatePlace, link: LinkMetrics, number: int, measure: int | None
    ) -> set[int]:
        """A measure's totals are the same whichever identifier links, so they must be safe under each."""
        links = [link] if measure is None else list(self._keys[place.left, place.period].values())
        name = place.left, place.period, number, _way(link)[:2] if measure is None else measure
        if name not in self._totals:
            counts = (
                []
                if measure is None
                else [self._totals_withheld(place, other_link, number, None) for other_link in links]
            )
            extents = [_extent(other_link, number, measure, 0) for other_link in links]
            self._totals[name] = self._withhold(link, number, extents, set().union(*counts))
        return self._totals[name]

    def _counts_withheld(self, place: RatePlace, link: LinkMetrics, number: int) -> set[int]:
        if (place, _way(link)) not in self._counts:
            self._settle(place, link)
        hidden = self._counts[place, _way(link)]
        return {cell for cell, name in enumerate(_cells(link["breakdowns"][number])) if name in hidden}

    def _settle(self, start: RatePlace, link: LinkMetrics) -> None:
        """Find the linked counts to withhold, in both directions and in all periods that add up.

        Both directions count the same shared identifiers, and those of a long period can be the sum of the
        other direction's short ones. So each place withholds what its mirrors must, and a long period all
        that any of its short ones withholds. That can call for more, so it repeats until nothing changes.
        """
        turned = link["identifier"], link["right_column"], link["left_column"]
        links = {
            place: other
            for place in connected([start], self._mirrors)
            for other in self._metrics.get(place, ())
            if _way(other) == (_way(link) if place.left == start.left else turned)
        }
        mirrors = {place: [other for other in self._mirrors(place) if other in links] for place in links}
        needed: dict[RatePlace, set[CellName]] = {place: set() for place in links}
        hidden: dict[RatePlace, set[CellName]] = {place: set() for place in links}
        shared = {
            place: {part["stratum"] for other in mirrors[place] for part in links[other]["breakdowns"]}
            for place in links
        }
        for place, own in links.items():
            needed[place] = self._completed(place, own, set(), shared[place])
        has_changed = True
        while has_changed:
            has_changed = False
            for place, own in links.items():
                taken = needed[place].union(
                    *(
                        hidden[other] if _days(other) < _days(place) else needed[other]
                        for other in mirrors[place]
                    )
                )
                if taken != hidden[place]:
                    hidden[place], has_changed = taken, True
                    needed[place] |= self._completed(place, own, taken, shared[place]) - taken
        for place, own in links.items():
            # Less the short periods that are shown, a long one would give those that are not.
            if mirrors[place] and len(mirrors[place]) < len(self._mirrors(place)):
                hidden[place] |= {name for part in own["breakdowns"] for name in _cells(part)}
            self._counts[place, _way(own)] = hidden[place]

    def _completed(
        self, place: RatePlace, link: LinkMetrics, already: Set[CellName], shared: Set[str | None]
    ) -> set[CellName]:
        """The linked counts to withhold in one place, given some. `shared` strata are in a mirror too."""
        found: set[CellName] = set()
        for number, breakdown in enumerate(link["breakdowns"]):
            names = _cells(breakdown)
            cells = {cell for cell, name in enumerate(names) if name in already}
            cells |= self._totals_withheld(place, link, number, None)
            cells = self._withhold(link, number, parts := _parts(link, number, None), cells)
            if breakdown["stratum"] in shared:
                cells = with_companions(*_tree(breakdown), parts[0].identifiers, cells)
            found |= {names[cell] for cell in cells}
        return found

    def _withhold(
        self, link: LinkMetrics, number: int, extents: Sequence[Extent], already: Set[int]
    ) -> set[int]:
        return withhold(*_tree(link["breakdowns"][number]), extents, already, self._minimum)


def connected(
    places: Iterable[RatePlace], mirrors: Callable[[RatePlace], Sequence[RatePlace]]
) -> list[RatePlace]:
    """These places, their mirrors, the mirrors of those, and so on. The order is the same from any start."""
    found = set(places)
    pending = list(found)
    while pending:
        new = set(mirrors(pending.pop())) - found
        found |= new
        pending += new
    return sorted(found)


def _days(place: RatePlace) -> float:
    period = period_of(place.period)
    return math.inf if period is None else (period.end - period.start).days


def _tree(breakdown: Breakdown) -> tuple[Sequence[int | None], set[int]]:
    """Each cell's parent, and the cells that overlap another."""
    if tree := breakdown.get("tree"):
        return tree["parents"], set(tree["overlapping"])
    return [None] * len(breakdown["values"]), set()


def _way(link: LinkMetrics) -> tuple[str, str | None, str | None]:
    return link["identifier"], link["left_column"], link["right_column"]


def _cells(breakdown: Breakdown) -> list[CellName]:
    """The overall one is the last."""
    return [*((breakdown["stratum"], value) for value in breakdown["values"]), (None, None)]


def _support(breakdown: Breakdown, measure: int | None) -> Support:
    own = None if measure is None else breakdown["weights"][measure].get("support")
    return own or breakdown["support"]


def _extent(link: LinkMetrics, number: int, measure: int | None, side: int) -> Extent:
    """`side` is 0 for the total and 1 for the linked part."""
    cells, overall = (_support(link["breakdowns"][index], measure) for index in (number, 0))
    return Extent(
        [*cells["rows"][side], *overall["rows"][side]],
        [*cells["identifiers"][side], *overall["identifiers"][side]],
    )


def _parts(link: LinkMetrics, number: int, measure: int | None) -> list[Extent]:
    """The linked part, and the unlinked one that the total less it gives."""
    total, linked = (_extent(link, number, measure, side) for side in (0, 1))
    return [linked, Extent(*(list(map(sub, *both)) for both in zip(total, linked, strict=True)))]
