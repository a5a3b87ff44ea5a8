"""The metrics of one pair in one period."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mspp_dagster.linkage.arrays import run_starts
from mspp_dagster.linkage.cells import Cells, stratified
from mspp_dagster.linkage.matching import Coding, Holder, Matcher, Sources, coding_for, holders
from mspp_dagster.linkage.measures import read_amounts
from mspp_dagster.linkage.memo import Memo
from mspp_dagster.linkage.metrics import Breakdown, Figures, LinkMetrics
from mspp_dagster.linkage.records import Records
from mspp_dagster.linkage.sources import Source
from mspp_dagster.linkage.tallies import Tally
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.linkage.integrability import Link
from mspp_dagster.model.linkage.pairs import Pair, Pairs
from mspp_dagster.model.periods import Period
from mspp_dagster.storage.store import Content, Store

_TALLIES_BUDGET = 2**30
_MANY_TEXTS = 5_000_000


@dataclass(frozen=True)
class _Prepared:
    records: Records
    tallies: list[Tally]

    @property
    def nbytes(self) -> int:
        return sum(tally.nbytes for tally in self.tallies)


class Calculator:
    """Serves all the threads of one command."""

    def __init__(self, pairs: Pairs, workers: int) -> None:
        self._pairs = pairs
        keys = max((len(profile.keys) for profile in pairs.semantics.profiles.values()), default=1)
        self._prepared = Memo(workers * keys, _TALLIES_BUDGET)
        self._sources: dict[tuple[str, ...], Source] = {}
        self._guard = threading.Lock()
        self._matcher = Matcher(pairs.semantics)
        self._periods: set[Period | None] = set()
        self._text_limit = _MANY_TEXTS

    def source(self, store: Store, collection: Collection, content: Content) -> Source:
        """The same object for the same version, which is how what was read from it is found again."""
        name = tuple(content.files)
        if name not in self._sources:
            optional = self._pairs.model.datasets[collection.dataset].optional_columns
            self._sources.setdefault(name, Source(collection, store.paths(content), content.rows, optional))
        return self._sources[name]

    def matcher(self, period: Period | None) -> Matcher:
        """Text identifiers pile up from period to period, so a new period may start with a clean slate."""
        with self._guard:
            if period not in self._periods:
                seen = self._matcher.texts_seen
                if len(self._periods) == 1:
                    self._text_limit = max(_MANY_TEXTS, seen + seen // 2)
                if seen > self._text_limit:
                    self._matcher, self._periods = Matcher(self._pairs.semantics), set()
                self._periods.add(period)
            return self._matcher

    def metrics(self, pair: Pair, period: Period | None, sources: Sources) -> list[LinkMetrics]:
        matcher, found = self.matcher(period), []
        for link in pair.links:
            left, right = holders(link.left, sources), holders(link.right, sources)
            coding = coding_for([*left, *right])
            if pair.left in self._pairs.model.datasets:
                breakdowns = self._of_table(pair, left[0], right, sources, matcher, coding)
            else:
                breakdowns = [_of_whole(left, right, matcher, coding)]
            found.append(
                LinkMetrics(
                    identifier=link.identifier,
                    left_column=link.left_column,
                    right_column=link.right_column,
                    time=self._time_basis(link),
                    breakdowns=breakdowns,
                )
            )
        return found

    def _of_table(
        self,
        pair: Pair,
        left: Holder,
        right: Sequence[Holder],
        sources: Sources,
        matcher: Matcher,
        coding: Coding,
    ) -> list[Breakdown]:
        source = left[1]
        hierarchies = tuple(tuple(sources(one.hierarchy)) if one.hierarchy else () for one in pair.strata)

        def prepare() -> _Prepared:
            records = matcher.records(left, coding)
            amounts = [read_amounts(measure, source, records.rows) for measure in pair.measures]
            strata = zip(pair.strata, hierarchies, strict=True)
            cells = [stratified(stratum, source, records.rows, hierarchy) for stratum, hierarchy in strata]
            return _Prepared(
                records, [Tally(one, records, amounts) for one in (Cells.overall(source.rows), *cells)]
            )

        prepared = self._prepared.get((left, coding, hierarchies, matcher.token), prepare)
        linked = matcher.linked(prepared.records, right, coding)
        if len(linked) < source.rows:
            linked = np.concatenate([linked, np.zeros(source.rows - len(linked), np.bool_)])
        return [tally.of(linked) for tally in prepared.tallies]

    def _time_basis(self, link: Link) -> str:
        def bases(dataset: str) -> list[str]:
            timing = self._pairs.semantics.profiles[dataset].timing
            own = ["time"] if timing.time else ["validity"] if timing.columns else []
            return ["period"] * (self._pairs.model.datasets[dataset].periods is not None) + own

        if not any(bases(key.dataset) for key in link.left):
            return "always"
        return "+".join(dict.fromkeys(one for key in link.right for one in bases(key.dataset))) or "always"


def _of_whole(left: Sequence[Holder], right: Sequence[Holder], matcher: Matcher, coding: Coding) -> Breakdown:
    """Several tables have identifiers in common, and neither strata nor measures."""
    tables = [matcher.records(holder, coding) for holder in left]
    every = np.concatenate([records.codes for records in tables])
    linked = np.concatenate([one.codes[matcher.linked(one, right, coding)] for one in tables])
    total, found = (int(np.count_nonzero(run_starts(np.sort(codes)))) for codes in (every, linked))
    rows = Figures([sum(len(records.rows) for records in tables)], [len(linked)])
    return {
        **Cells.overall(0).heading,
        "support": {"rows": rows, "identifiers": Figures([total], [found])},
        "weights": [],
    }
