"""The protected view: what a viewer without the right to the data may see of the metrics."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from operator import sub
from typing import NamedTuple

from mspp_dagster.linkage.metrics import Breakdown, LinkMetrics, Support
from mspp_dagster.linkage.rates import Withheld
from mspp_dagster.linkage.suppression import Extent, withhold


class Place(NamedTuple):
    left: str
    right: str
    period: str


class Protection:
    """What is withheld depends on all current metrics, never on what was asked for."""

    def __init__(
        self,
        metrics: Mapping[Place, Sequence[LinkMetrics]],
        minimum: int,
        mirrors: Callable[[Place], Sequence[Place]],
    ) -> None:
        """`mirrors` gives the other direction, in each period that overlaps."""
        self._metrics = metrics
        self._minimum = minimum
        self._mirrors = mirrors
        self._totals: dict[tuple[object, ...], set[int]] = {}
        self._alone: dict[tuple[object, ...], set[int]] = {}
        self._counts: dict[tuple[object, ...], set[int]] = {}
        self._keys: dict[tuple[str, str], dict[tuple[str, str | None], LinkMetrics]] = {}
        for place, links in metrics.items():
            self._keys.setdefault((place.left, place.period), {}).update(
                {(one["identifier"], one["left_column"]): one for one in links}
            )

    def withheld(self, place: Place, link: LinkMetrics, number: int, measure: int | None) -> Withheld:
        """For the breakdown and the measure at these places in the link's lists."""
        totals = self._totals_withheld(place, link, number, measure)
        counts = self._counts_withheld(place, link, number)
        if measure is None:
            return Withheld(totals, counts)
        # A count of rows must show nothing that the linkage rate withholds.
        return Withheld(totals, self._withhold(link, number, _parts(link, number, measure), totals | counts))

    def _totals_withheld(self, place: Place, link: LinkMetrics, number: int, measure: int | None) -> set[int]:
        """A measure's totals are the same whichever identifier links, so they must be safe under each."""
        links = [link] if measure is None else list(self._keys[place.left, place.period].values())
        name = place.left, place.period, number, _way(link)[:2] if measure is None else measure
        if name not in self._totals:
            counts = (
                [] if measure is None else [self._totals_withheld(place, one, number, None) for one in links]
            )
            extents = [_extent(one, number, measure, 0) for one in links]
            self._totals[name] = self._withhold(link, number, extents, set().union(*counts))
        return self._totals[name]

    def _counts_withheld(self, place: Place, link: LinkMetrics, number: int) -> set[int]:
        """Both directions count the same shared identifiers, so each withholds what the other must."""
        name = place, _way(link), number
        if name not in self._counts:
            own = link["breakdowns"][number]
            mirrored = {
                named
                for where, mirror in self._alike(place, link)
                for other, theirs in enumerate(mirror["breakdowns"])
                if theirs["stratum"] in (None, own["stratum"])
                for named in map(_cells(theirs).__getitem__, self._withheld_alone(where, mirror, other))
            }
            already = {cell for cell, named in enumerate(_cells(own)) if named in mirrored}
            already |= self._withheld_alone(place, link, number)
            self._counts[name] = self._withhold(link, number, _parts(link, number, None), already)
        return self._counts[name]

    def _withheld_alone(self, place: Place, link: LinkMetrics, number: int) -> set[int]:
        """The linked counts that one direction withholds for its own sake."""
        name = place, _way(link), number
        if name not in self._alone:
            totals = self._totals_withheld(place, link, number, None)
            self._alone[name] = self._withhold(link, number, _parts(link, number, None), totals)
        return self._alone[name]

    def _alike(self, place: Place, link: LinkMetrics) -> Iterator[tuple[Place, LinkMetrics]]:
        """The other direction: in the same period, and in those where nearly the same identifiers link."""
        turned = link["identifier"], link["right_column"], link["left_column"]
        for where in self._mirrors(place):
            for mirror in self._metrics.get(where, ()):
                is_close = abs(_linked(mirror) - _linked(link)) < self._minimum
                if _way(mirror) == turned and (is_close or where.period == place.period):
                    yield where, mirror

    def _withhold(
        self, link: LinkMetrics, number: int, extents: Sequence[Extent], already: Set[int]
    ) -> set[int]:
        breakdown = link["breakdowns"][number]
        tree = breakdown.get("tree")
        parents = tree["parents"] if tree else [None] * len(breakdown["values"])
        return withhold(parents, set(tree["overlapping"] if tree else ()), extents, already, self._minimum)


def _way(link: LinkMetrics) -> tuple[str, str | None, str | None]:
    return link["identifier"], link["left_column"], link["right_column"]


def _linked(link: LinkMetrics) -> float:
    return link["breakdowns"][0]["support"]["identifiers"][1][0]


def _cells(breakdown: Breakdown) -> list[tuple[str | None, str | None]]:
    """Each cell's stratum and value. The overall one is the last."""
    return [*((breakdown["stratum"], value) for value in breakdown["values"]), (None, None)]


def _support(breakdown: Breakdown, measure: int | None) -> Support:
    own = None if measure is None else breakdown["weights"][measure].get("support")
    return own or breakdown["support"]


def _extent(link: LinkMetrics, number: int, measure: int | None, side: int) -> Extent:
    """`side` is 0 for the total and 1 for the linked part."""
    cells, overall = (_support(link["breakdowns"][one], measure) for one in (number, 0))
    return Extent(
        [*cells["rows"][side], *overall["rows"][side]],
        [*cells["identifiers"][side], *overall["identifiers"][side]],
    )


def _parts(link: LinkMetrics, number: int, measure: int | None) -> list[Extent]:
    """The linked part, and the unlinked one that the total less it gives."""
    total, linked = (_extent(link, number, measure, side) for side in (0, 1))
    return [linked, Extent(*(list(map(sub, *both)) for both in zip(total, linked, strict=True)))]
