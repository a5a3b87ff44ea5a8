"""The ordered pairs that have rates, and the collections behind the rates of each period."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_

from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.linkage import integrability
from mspp_dagster.model.linkage.definitions import Measure, Semantics, Stratum
from mspp_dagster.model.linkage.entries import LinkageEntry
from mspp_dagster.model.linkage.integrability import IdentifierLink
from mspp_dagster.model.periods.period import Period, Span, label
from mspp_dagster.model.reads import Read

KIND = "linkage"


@dataclass(frozen=True, eq=False)
class Pair:
    """Two datasets in order, with the identifiers, strata and measures that their rates are built from."""

    left: str
    right: str
    links: tuple[IdentifierLink, ...]
    periods: Span | None
    """The left's."""
    strata_by_table: Mapping[str, tuple[Stratum, ...]]
    """For each table of the left, the same concepts in the same order."""
    measures: tuple[Measure, ...]

    @property
    def is_of_table(self) -> bool:
        """Whether the left is one table, and not a dataset made of several."""
        return self.left in self.strata_by_table

    @property
    def strata(self) -> tuple[Stratum, ...]:
        """The pair's strata, with the columns of the left's first table."""
        return next(iter(self.strata_by_table.values()))

    @property
    def name(self) -> str:
        """The pair's name as a work item, and in the journal."""
        return f"{KIND}:{self.left}.{self.right}"

    @cached_property
    def datasets(self) -> tuple[str, ...]:
        """All that it reads: the tables on both sides, then the hierarchies."""
        tables = (key.dataset for link in self.links for key in (*link.left, *link.right))
        return tuple(
            dict.fromkeys([*tables, *(stratum.hierarchy for stratum in self.strata if stratum.hierarchy)])
        )


class Pairs:
    """All the ordered pairs of a model that have rates, and why any other has none."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.semantics = model.semantics or Semantics({}, {}, LinkageEntry())
        keys = (key for profile in self.semantics.profiles.values() for key in profile.keys)
        self.index = integrability.inverted_index(keys, self.semantics.settings.tables)
        self._taken: dict[tuple[str, Period | None, bool], list[Collection]] = {}

    @cached_property
    def all(self) -> dict[tuple[str, str], Pair]:
        links: dict[tuple[str, str], list[IdentifierLink]] = {}
        for first, second, identifier in integrability.sharing(self.index):
            for left, right in ((first, second), (second, first)):
                links.setdefault((left, right), []).extend(
                    integrability.links(self.index, left, right, identifier)
                )
        place = {name: number for number, name in enumerate(self.names)}
        ordered = sorted(links, key=lambda names: (place[names[0]], place[names[1]]))
        return {names: pair for names in ordered if (pair := self._pair(*names, links[names]))}

    @cached_property
    def names(self) -> list[str]:
        """What can stand on a side."""
        return [*self.model.datasets, *self.semantics.settings.tables]

    def _pair(self, left: str, right: str, links: list[IdentifierLink]) -> Pair | None:
        tables = [self.model.datasets[key.dataset] for link in links for key in link.left]
        if len({table.frequency for table in tables}) > 1:
            return None
        spans = [table.periods for table in tables if table.periods is not None]
        if own := self.semantics.profiles.get(left):
            strata, measures = {left: own.strata}, own.measures
        else:
            strata, measures = self._common_strata([table.name for table in tables]), ()
        return Pair(left, right, tuple(links), reduce(and_, spans) if spans else None, strata, measures)

    def _common_strata(self, tables: Sequence[str]) -> dict[str, tuple[Stratum, ...]]:
        """Those that each table has in exactly one column."""

        def held(table: str, concept: str) -> list[Stratum]:
            return [
                stratum for stratum in self.semantics.profiles[table].strata if stratum.concept == concept
            ]

        common = [
            name for name in self.semantics.concepts if all(len(held(table, name)) == 1 for table in tables)
        ]
        return {table: tuple(held(table, concept)[0] for concept in common) for table in tables}

    def check_name(self, name: str) -> None:
        if name not in self.names:
            raise UsageError(f'"{name}" is not a dataset.{suggest(name, self.names)}')

    def find(self, left: str, right: str) -> Pair:
        if reason := self.why_not(left, right):
            raise UsageError(f"{reason} mspp linkage explain looks for a dataset that bridges two others.")
        return self.all[left, right]

    def why_not(self, left: str, right: str) -> str | None:
        """Why two datasets have no rates, if they have none."""
        self.check_name(left)
        self.check_name(right)
        if (left, right) in self.all:
            return None
        if left == right:
            return f"Name two different datasets, not {left} twice."
        if any({first, second} == {left, right} for first, second, _ in integrability.sharing(self.index)):
            return f"The tables of {left} differ in frequency, so it has no periods. Name one of its tables."
        held = (
            f"{name} has {', '.join(table for table in self.index if name in self.index[table]) or 'none'}"
            for name in (left, right)
        )
        return f"{left} and {right} share no identifier: {', and '.join(held)}."

    def during(self, dataset: str, period: Period | None) -> list[Collection]:
        """The dataset's collections that the rates of a period are built from. Without one, all of them."""
        return self._collections(dataset, period, self.model.linkage_read(dataset).overlapping)

    def overlapping(self, dataset: str, period: Period | None) -> list[Collection]:
        """The dataset's collections that share a day with the period. Without one, all of them."""
        return self._collections(dataset, period, True)

    def _collections(self, dataset: str, period: Period | None, overlapping: bool) -> list[Collection]:
        key = dataset, period, overlapping
        if key not in self._taken:
            own = self.model.datasets[dataset].periods
            if own is not None and period is not None:
                window = Read(dataset, dataset, overlapping=overlapping).periods(period, own)
                # A period that is still to come must be waited for: without it the rate would be too low.
                coming = [
                    candidate
                    for candidate in window
                    if own.grows and candidate > own.last and candidate >= own.first
                ]
                labels = [label(candidate) for candidate in (*(own & window), *coming)]
            else:
                labels = [""] if own is None else [label(own_period) for own_period in own]
            self._taken[key] = [Collection(dataset, text) for text in labels]
        return self._taken[key]

    def inputs(self, pair: Pair, period: Period | None) -> list[Collection]:
        return [collection for dataset in pair.datasets for collection in self.during(dataset, period)]
