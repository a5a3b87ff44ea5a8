"""The metrics of one pair in one period."""

import threading

from mspp_dagster.linkage.kernel.matching import Matcher, Sources, coding_for, holders
from mspp_dagster.linkage.kernel.memo import Memo, budget_of
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.linkage.kernel.tallying import Sides, tallied
from mspp_dagster.linkage.metrics import Breakdown, LinkMetrics
from mspp_dagster.linkage.spilling.sizing import pieces_for
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.linkage.integrability import IdentifierLink
from mspp_dagster.model.linkage.pairs import Pair, Pairs
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.schema.engines import LINKAGE
from mspp_dagster.storage.store import Content, Store
from mspp_dagster.work.running.engine_choice import spark_for
from mspp_dagster.work.running.jobs import Job

_MANY_TEXTS = 5_000_000
_BYTES_PER_TEXT = 100


class Calculator:
    """Computes the metrics of pairs, and keeps what it read for the next.

    It serves all the threads of one command.
    """

    def __init__(self, pairs: Pairs, workers: int) -> None:
        self._pairs = pairs
        keys = max((len(profile.keys) for profile in pairs.semantics.profiles.values()), default=1)
        self._share = share_of(pairs.model.settings)
        self._budget = budget_of(pairs.model.settings)
        self._prepared = Memo(workers * keys, self._budget)
        self._sources: dict[tuple[str, ...], LinkSource] = {}
        self._guard = threading.Lock()
        self._matcher = Matcher(pairs.semantics, self._budget)
        self._periods: set[Period | None] = set()
        self._text_limit = _MANY_TEXTS

    def source(self, store: Store, collection: Collection, content: Content) -> LinkSource:
        """A version as a source.

        The same object for the same version, which is how what was read from it is found again.
        """
        name = tuple(content.files)
        if name not in self._sources:
            optional = self._pairs.model.datasets[collection.dataset].optional_columns
            paths, zone = store.paths(content), self._pairs.model.settings.timezone
            self._sources.setdefault(name, LinkSource(collection, paths, content.rows, optional, zone))
        return self._sources[name]

    def matcher(self, period: Period | None) -> Matcher:
        """The matcher to use for a period.

        Text identifiers pile up from period to period, so a new period may start with a clean slate.
        """
        with self._guard:
            if self._share is not None and self._matcher.texts_seen * _BYTES_PER_TEXT > self._budget:
                self._matcher = Matcher(self._pairs.semantics, self._budget)
            if period not in self._periods:
                seen = self._matcher.texts_seen
                if len(self._periods) == 1:
                    self._text_limit = max(_MANY_TEXTS, seen + seen // 2)
                if seen > self._text_limit:
                    self._matcher, self._periods = Matcher(self._pairs.semantics, self._budget), set()
                self._periods.add(period)
            return self._matcher

    def metrics(self, pair: Pair, period: Period | None, sources: Sources, job: Job) -> list[LinkMetrics]:
        """The metrics of each of a pair's links in one period."""
        hierarchies = tuple(
            tuple(sources(stratum.hierarchy)) if stratum.hierarchy else () for stratum in pair.strata
        )
        found = []
        for link in pair.links:
            left, right = holders(link.left, sources), holders(link.right, sources)
            sides = Sides(pair, left, right, hierarchies, coding_for([*left, *right]))
            found.append(
                LinkMetrics(
                    identifier=link.identifier,
                    left_column=link.left_column,
                    right_column=link.right_column,
                    time=self._time_basis(link),
                    breakdowns=self._breakdowns(sides, period, job),
                )
            )
        return found

    def _breakdowns(self, sides: Sides, period: Period | None, job: Job) -> list[Breakdown]:
        semantics, tools = self._pairs.semantics, job.tools
        if spark := spark_for(job, self._pairs.model.settings, LINKAGE):
            from mspp_dagster.linkage.kernel.spark import breakdowns_on_spark

            assert spark.jobs is not None
            return breakdowns_on_spark(sides, semantics, spark.jobs)
        if self._share is not None and (count := pieces_for(sides, semantics, self._share)) > 1:
            from mspp_dagster.linkage.spilling.piecework import PieceCalculator

            return tools.tool("piecework", lambda: PieceCalculator(tools.scratch, semantics)).breakdowns(
                sides, count
            )
        prepared, linked = tallied(sides, self.matcher(period), self._prepared)
        return [tally.of(linked) for tally in prepared.tallies]

    def _time_basis(self, link: IdentifierLink) -> str:
        def bases(dataset: str) -> list[str]:
            timing = self._pairs.semantics.profiles[dataset].timing
            own = ["time"] if timing.time else ["validity"] if timing.columns else []
            return own if self._pairs.model.datasets[dataset].periods is None else ["period", *own]

        if not any(bases(key.dataset) for key in link.left):
            return "always"
        return "+".join(dict.fromkeys(base for key in link.right for base in bases(key.dataset))) or "always"
