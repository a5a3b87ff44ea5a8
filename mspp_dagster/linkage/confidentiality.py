"""The protected view: what a viewer without the right to the data may see of one period's metrics."""

from collections.abc import Mapping, Sequence, Set
from operator import sub

from mspp_dagster.linkage.metrics import Breakdown, LinkMetrics, Support
from mspp_dagster.linkage.rates import Withheld
from mspp_dagster.linkage.suppression import Extent, withhold


class Protection:
    """What is withheld depends on all current metrics of the period, never on what was asked for."""

    def __init__(self, metrics: Mapping[tuple[str, str], Sequence[LinkMetrics]], minimum: int) -> None:
        self._metrics = metrics
        self._minimum = minimum
        self._totals: dict[tuple[object, ...], set[int]] = {}
        self._keys: dict[str, dict[tuple[str, str | None], LinkMetrics]] = {}
        for (left, _), links in metrics.items():
            self._keys.setdefault(left, {}).update(
                {(one["identifier"], one["left_column"]): one for one in links}
            )

    def withheld(
        self, left: str, right: str, link: LinkMetrics, number: int, measure: int | None
    ) -> Withheld:
        """For the breakdown and the measure at these places in the link's lists."""
        totals = self._totals_withheld(left, link, number, measure)
        if measure is not None:
            # A count of rows must show nothing that the linkage rate withholds.
            already = self.withheld(left, right, link, number, None).linked
        else:
            overall = len(link["breakdowns"][number]["values"])
            already = {overall} if self._mirror_is_thin(left, right, link) else set()
        return Withheld(
            totals, self._withhold(link, number, _parts(link, number, measure), {*totals, *already})
        )

    def _totals_withheld(self, left: str, link: LinkMetrics, number: int, measure: int | None) -> set[int]:
        """A measure's totals are the same whichever identifier links, so they must be safe under each."""
        links = [link] if measure is None else list(self._keys[left].values())
        name = left, number, (link["identifier"], link["left_column"]) if measure is None else measure
        if name not in self._totals:
            counts = (
                [] if measure is None else [self._totals_withheld(left, one, number, None) for one in links]
            )
            extents = [_extent(one, number, measure, 0) for one in links]
            self._totals[name] = self._withhold(link, number, extents, set().union(*counts))
        return self._totals[name]

    def _mirror_is_thin(self, left: str, right: str, link: LinkMetrics) -> bool:
        """Both directions count the same shared identifiers, so one would give the other away."""
        turned = link["identifier"], link["right_column"], link["left_column"]
        return any(
            self._withhold(one, 0, _parts(one, 0, None), set())
            for one in self._metrics.get((right, left), ())
            if (one["identifier"], one["left_column"], one["right_column"]) == turned
        )

    def _withhold(
        self, link: LinkMetrics, number: int, extents: Sequence[Extent], already: Set[int]
    ) -> set[int]:
        breakdown = link["breakdowns"][number]
        tree = breakdown.get("tree")
        parents = tree["parents"] if tree else [None] * len(breakdown["values"])
        return withhold(parents, set(tree["overlapping"] if tree else ()), extents, already, self._minimum)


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
