"""Linkage for someone who browses it: a few datasets at a time, at their latest rates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from mspp_dagster.linkage import stored
from mspp_dagster.linkage.items import LinkageItem
from mspp_dagster.linkage.reports.rates import Rate
from mspp_dagster.model.linkage.pairs import Pair
from mspp_dagster.model.periods.period import Period, each_period, has_period, period_of
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.linkage import has_right_to_data, rates_of_items

Names = tuple[str, str]


@dataclass(frozen=True)
class PairRates:
    """The rates of one pair in one period, and whether they are current."""

    period: str | None
    timeliness: str | None
    """Whether the rates are current or why not. None until they have been computed."""
    rates: Sequence[Rate]
    """The rates. The protected view has none unless they are current."""


class LinkageBrowser:
    """The pairs and stored rates of one session, read a few at a time and as the actor may see them."""

    def __init__(self, project: Project) -> None:
        """A viewer, or an actor without one of `linkage.roles`, gets the protected view."""
        self._session = session = project.session()
        self.pairs = session.linkage.pairs
        self.protected = not has_right_to_data(session)

    def identifiers(self) -> dict[str, list[str]]:
        """The identifiers of each dataset that has any, in the model's order."""
        held: dict[str, list[str]] = {name: [] for name in self.pairs.names}
        for identifier, holders in self.pairs.index.items():
            for holder in holders:
                held[holder].append(identifier)
        return {name: identifiers for name, identifiers in held.items() if identifiers}

    def shared(self, lefts: Iterable[str], identifier: str | None = None) -> dict[Names, list[str]]:
        """The identifiers by which these datasets link to any other."""
        wanted = set(lefts)
        found = {
            names: list(
                dict.fromkeys(link.identifier for link in pair.links if identifier in (None, link.identifier))
            )
            for names, pair in self.pairs.all.items()
            if pair.left in wanted
        }
        return {names: identifiers for names, identifiers in found.items() if identifiers}

    def computed(self, pairs: Iterable[Names]) -> dict[Names, list[Period | None]]:
        """The periods for which each pair has rates, in order."""
        found: dict[Names, list[Period | None]] = {names: [] for names in pairs if names in self.pairs.all}
        with self._session.repository.reading() as connection:
            places = stored.places(connection, {left for left, _ in found}, {right for _, right in found})
        for left, right, text in places:
            if (left, right) in found and has_period(self.pairs.all[left, right].periods, period_of(text)):
                found[left, right].append(period_of(text))
        return {names: sorted(periods, key=end_of) for names, periods in found.items()}

    def latest(
        self, computed: Mapping[Names, Sequence[Period | None]], until: Period | None = None
    ) -> dict[Names, PairRates]:
        """Each pair's overall rates in the last of those periods that ends no later than `until`."""
        items = []
        for names, periods in computed.items():
            earlier = [period for period in periods if until is None or end_of(period) <= until.end]
            items += [self._session.linkage.item(self.pairs.all[names], period) for period in earlier[-1:]]
        readings = dict(
            zip(((item.pair.left, item.pair.right) for item in items), self._read(items, ()), strict=True)
        )
        return {names: readings.get(names, PairRates(None, None, ())) for names in computed}

    def readings(
        self, pair: Pair, periods: Iterable[Period | None], by: Sequence[str] = ()
    ) -> list[PairRates]:
        """One pair's stored rates in each of these periods: overall, and by the strata in `by`."""
        return self._read([self._session.linkage.item(pair, period) for period in periods], by)

    def _read(self, items: Sequence[LinkageItem], by: Sequence[str]) -> list[PairRates]:
        if not items:
            return []
        reporter, rates = rates_of_items(self._session, items, by, self.protected)
        found: dict[tuple[str, str, str], list[Rate]] = {}
        for rate in rates:
            found.setdefault((rate.left, rate.right, rate.period or ""), []).append(rate)
        return [
            PairRates(
                item.public_period,
                reporter.timeliness(item),
                found.get((item.pair.left, item.pair.right, item.period), ()),
            )
            for item in items
        ]


def end_of(period: Period | None) -> date:
    """A period's last day, to sort by. No period comes before all others."""
    return date.min if period is None else period.end


def last_year(pair: Pair, period: Period) -> list[Period]:
    """The twelve months up to a period, or twelve periods where those are longer."""
    earlier = [
        candidate for candidate in each_period(pair.periods) if candidate is not None and candidate <= period
    ]
    recent = [candidate for candidate in earlier if (period.end - candidate.start).days < 366]
    return earlier[-max(12, len(recent)) :]
