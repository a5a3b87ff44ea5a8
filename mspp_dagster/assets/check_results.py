"""Brings the check results that Dagster shows into line with the statuses.

Dagster sums up a partitioned check by its latest result, of whichever partition. So as long as any
partition fails a check, one of them, its witness, is always shown last.
"""

import time
from collections.abc import Container, Iterator, Sequence

import dagster as dg

from mspp_dagster.assets.mirror import Mirror
from mspp_dagster.assets.shown_checks import check_evaluation, check_result
from mspp_dagster.control.status.quality_checks import Finding
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.selection import select_collections
from mspp_dagster.resources.internals import latest_materializations
from mspp_dagster.resources.periods import partition_of

_BATCH = 50
_SUMMARY = "summary"
"""Stands for a period in the memory of shown checks, and holds the witnesses."""

Findings = dict[Collection, list[Finding]]


class CheckResults:
    """The check results that Dagster has yet to be told."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._findings: Findings = {}
        self._witnesses: dict[str, dict[str, tuple[Collection, Finding]]] = {}
        status_checker, model = mirror.unattended.status_checker(), mirror.unattended.session.model
        for collection in select_collections(model, [], None):
            self._findings[collection] = found = status_checker.examine(collection)
            failed = {finding.check: (collection, finding) for finding in found if not finding.passed}
            self._witnesses.setdefault(collection.dataset, {}).update(failed)
        for dataset, witnesses in self._witnesses.items():
            self._findings[Collection(dataset, _SUMMARY)] = [finding for _, finding in witnesses.values()]

    def outdated(self) -> list[Collection]:
        """The collections whose checks Dagster shows otherwise than they stand."""
        return self._mirror.shown_checks.differing(self._findings)

    def events(self, seconds: float) -> Iterator[dg.AssetCheckEvaluation]:
        """The evaluations that bring Dagster up to date, for up to so many seconds.

        Dagster takes one result per check, partition and run, so call this once in a run.
        """
        until = time.monotonic() + seconds
        by_dataset: dict[str, list[Collection]] = {}
        for collection in self.outdated():
            by_dataset.setdefault(collection.dataset, []).append(collection)
        # In a long backlog, what is stale must not wait.
        for dataset in sorted(by_dataset, key=lambda name: "timeliness" not in self._witnesses[name]):
            if time.monotonic() > until:
                return
            periods = [collection for collection in by_dataset[dataset] if collection.period != _SUMMARY]
            periods.sort(key=lambda collection: self._findings[collection][0].passed)
            witnesses = list(self._witnesses[dataset].values())
            for start in range(0, len(periods), _BATCH):
                if time.monotonic() < until:
                    batch = periods[start : start + _BATCH]
                    pairs = [(member, finding) for member in batch for finding in self._findings[member]]
                    yield from self._show(dataset, [pair for pair in pairs if pair not in witnesses], batch)
            yield from self._show(dataset, witnesses, [Collection(dataset, _SUMMARY)])

    def _show(
        self, dataset: str, results: list[tuple[Collection, Finding]], settled: list[Collection]
    ) -> Iterator[dg.AssetCheckEvaluation]:
        mirror = self._mirror
        with mirror.lock():
            partitions = list({partition_of(collection) for collection, _ in results})
            latest = latest_materializations(mirror.instance, dg.AssetKey(dataset), partitions)
            for collection, finding in results:
                yield check_evaluation(collection, finding, latest.get(partition_of(collection)))
            mirror.shown_checks.note({collection: self._findings[collection] for collection in settled})


def own_results(
    mirror: Mirror, collections: Sequence[Collection], selected: Container[str]
) -> Iterator[dg.AssetCheckResult]:
    """The check results for the step of these collections' asset: one per check, that of the latest which
    fails it, if any does.

    Dagster files them under the time at which the run was launched, so later results may hide them, and they
    may displace the witnesses. The job that shows checks therefore follows up.
    """
    status_checker = mirror.unattended.status_checker()
    found = [
        (collection, finding)
        for collection in collections
        for finding in status_checker.examine(collection)
        if finding.check in selected
    ]
    shown = {
        finding.check: (collection, finding)
        for collection, finding in sorted(found, key=lambda pair: not pair[1].passed)
    }
    with mirror.lock():
        yield from (check_result(*pair) for pair in shown.values())
        mirror.shown_checks.note(
            {collection: [] for collection in (*collections, Collection(collections[0].dataset, _SUMMARY))}
        )
