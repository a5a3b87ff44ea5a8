"""From stored metrics and the board to a report."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property, partial

import sqlalchemy as sa

from mspp_dagster.linkage import stored
from mspp_dagster.linkage.item_source import LinkageItemSource
from mspp_dagster.linkage.items import LinkageItem
from mspp_dagster.linkage.metrics import LinkMetrics
from mspp_dagster.linkage.reports.confidentiality import Protection, RatePlace, connected
from mspp_dagster.linkage.reports.rates import Rate, Rates, Withheld, rates_of
from mspp_dagster.model.linkage.pairs import Pairs
from mspp_dagster.model.periods.period import has_period, period_of
from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.work.due.board import Board

_NAMED = 3


Found = Mapping[tuple[str, str, str], stored.StoredMetrics]


def stored_for(
    connection: sa.Connection, pairs: Pairs, items: Sequence[LinkageItem], protected: bool
) -> Found:
    """The stored metrics that a report on these items needs.

    The protected view also needs the other pairs of both sides, to withhold the same cells in each.
    """
    lefts, rights = {item.pair.left for item in items}, {item.pair.right for item in items}
    periods = {item.period for item in items}
    if protected:
        places = [RatePlace(item.pair.left, item.pair.right, item.period) for item in items]
        periods |= {place.period for place in connected(places, partial(_mirrors, pairs))}
        return {row[:3]: row for row in stored.read(connection, lefts | rights, None, periods)}
    return {row[:3]: row for row in stored.read(connection, lefts, rights, periods)}


def _mirrors(pairs: Pairs, place: RatePlace) -> list[RatePlace]:
    if place.right not in pairs.model.datasets:
        return []
    span = pairs.model.datasets[place.right].periods
    read = pairs.during(place.right, period_of(place.period))
    return [
        RatePlace(place.right, place.left, part.period)
        for part in read
        if has_period(span, period_of(part.period))
    ]


class Reporter:
    """Makes reports of stored metrics, each rate with its timeliness on a board."""

    def __init__(self, item_source: LinkageItemSource, board: Board, found: Found) -> None:
        self._item_source = item_source
        self._pairs = item_source.pairs
        self._board = board
        self._found = found

    def report(self, items: Sequence[LinkageItem], by: Container[str] | None, protected: bool) -> Rates:
        """The rates of these items, in the protected view if asked.

        `by` names the strata to report beside the overall rates. None is all of them.
        """
        protection = self._protection if protected else None
        rows: list[Rate] = []
        missing, stale = [], []
        for item in items:
            if (timeliness := self.timeliness(item)) is None:
                missing.append(item)
                continue
            row = self._found[item.pair.left, item.pair.right, item.period]
            if timeliness != CURRENT:
                stale.append(item)
            if not protected or (timeliness == CURRENT and self._is_of_tables(row)):
                rows += _rates(row, timeliness, by, protection)
        fate = "are withheld, as they are" if protected else "are"
        caveats = [
            *_caveat("These rates have not been computed", missing),
            *_caveat(f"These rates {fate} not current", stale),
        ]
        if protected:
            minimum = self._pairs.semantics.settings.minimum_identifiers
            caveats.append(
                f"This is the protected view. It withholds figures on fewer than {minimum} identifiers, and "
                "enough others that no subtraction gives them."
            )
        return Rates(rows, caveats)

    def timeliness(self, item: LinkageItem) -> str | None:
        """The timeliness of an item's rates, or None until they have been computed."""
        is_stored = (item.pair.left, item.pair.right, item.period) in self._found
        return self._board.verdict(item.build_keys[0]).timeliness if is_stored else None

    def shows_overall(self, item: LinkageItem, link: int, measure: int | None) -> bool:
        """Whether the protected view has the overall rate of the link and the measure at these places."""
        place = RatePlace(item.pair.left, item.pair.right, item.period)
        if self.timeliness(item) != CURRENT or not self._is_of_tables(self._found[place]):
            return False
        metrics = self._found[place].metrics[link]
        is_union = metrics["right_column"] is None
        return not is_union and not self._protection.withheld(place, metrics, 0, measure).linked

    def _is_of_tables(self, row: stored.StoredMetrics) -> bool:
        """A whole less one of its tables could be any size, so the protected view has the tables alone."""
        return row.left in self._pairs.model.datasets and row.right in self._pairs.model.datasets

    @cached_property
    def _protection(self) -> Protection:
        current: dict[RatePlace, list[LinkMetrics]] = {}
        for (left, right, period), row in self._found.items():
            pair, when = self._pairs.all.get((left, right)), period_of(period)
            is_known = pair is not None and has_period(pair.periods, when) and self._is_of_tables(row)
            if pair and is_known and self._board.is_current(self._item_source.item(pair, when).build_keys):
                current[RatePlace(left, right, period)] = row.metrics
        minimum = self._pairs.semantics.settings.minimum_identifiers
        return Protection(current, minimum, partial(_mirrors, self._pairs))


def _rates(
    row: stored.StoredMetrics, timeliness: str, by: Container[str] | None, protection: Protection | None
) -> Iterator[Rate]:
    for link in row.metrics:
        if protection and link["right_column"] is None:
            continue  # Less the figure for one of the columns, it could leave a single identifier.
        for number, breakdown in enumerate(link["breakdowns"]):
            if by is not None and number > 0 and breakdown["stratum"] not in by:
                continue
            for measure, weights in [(None, None), *enumerate(breakdown["weights"])]:
                withheld = (
                    protection.withheld(RatePlace(*row[:3]), link, number, measure)
                    if protection
                    else Withheld()
                )
                yield from rates_of(row, timeliness, link, breakdown, weights, withheld)


def _caveat(what: str, items: Sequence[LinkageItem]) -> list[str]:
    named = [f"{item.pair.left} to {item.pair.right} {item.period}".rstrip() for item in items[:_NAMED]]
    more = f" and {len(items) - _NAMED:,} more" if len(items) > _NAMED else ""
    return [f"{what}: {', '.join(named)}{more}. Next: mspp linkage compute"] if items else []
