"""Findings as results of asset checks, and the memory of which ones Dagster shows."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dagster as dg

from mspp_dagster.control.status.quality_checks import Finding
from mspp_dagster.model.definitions import Collection
from mspp_dagster.resources.internals import CheckTarget, read_values, write_values
from mspp_dagster.resources.periods import partition_of


def _fields(collection: Collection, finding: Finding) -> dict[str, Any]:
    return {
        "asset_key": dg.AssetKey(collection.dataset),
        "check_name": finding.check,
        "passed": finding.passed,
        "description": finding.text,
        "severity": dg.AssetCheckSeverity.ERROR if finding.serious else dg.AssetCheckSeverity.WARN,
        "metadata": ({"period": collection.period} if collection.period else {}) | (finding.facts or {}),
    }


def check_result(collection: Collection, finding: Finding) -> dg.AssetCheckResult:
    """A finding as a check result, for the step of the collection's own asset."""
    return dg.AssetCheckResult(**_fields(collection, finding))


def check_evaluation(
    collection: Collection, finding: Finding, latest: dg.EventLogRecord | None
) -> dg.AssetCheckEvaluation:
    """A finding as a check evaluation, for any other step.

    Without its target, the partition's latest materialization, it shows as missing.
    """
    target = None
    if latest:
        target = CheckTarget(storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp)
    return dg.AssetCheckEvaluation(
        **_fields(collection, finding), target_materialization_data=target, partition=partition_of(collection)
    )


class ShownChecks:
    """Which findings Dagster shows, as a digest per partition that is kept in the instance.

    Write only under the mirror's lock.
    """

    def __init__(self, instance: dg.DagsterInstance, prefix: str) -> None:
        self._instance = instance
        self._prefix = f"{prefix}/checks/"

    def differing(self, findings: Mapping[Collection, Sequence[Finding]]) -> list[Collection]:
        """The collections whose findings are not those that Dagster shows."""
        shown = self._read({collection.dataset for collection in findings})
        return [
            collection
            for collection, found in findings.items()
            if shown[collection.dataset].get(collection.period) != _digest(found)
        ]

    def note(self, findings: Mapping[Collection, Sequence[Finding]]) -> None:
        """Record these findings as shown.

        An empty list says that a partition shows none: a materialization clears them.
        """
        shown = self._read({collection.dataset for collection in findings})
        for collection, found in findings.items():
            shown[collection.dataset][collection.period] = _digest(found)
        if shown:
            write_values(
                self._instance, {self._prefix + name: json.dumps(check) for name, check in shown.items()}
            )

    def _read(self, datasets: Iterable[str]) -> dict[str, dict[str, str]]:
        keys = {name: self._prefix + name for name in datasets}
        stored = read_values(self._instance, set(keys.values()))
        return {name: json.loads(stored.get(key, "{}")) for name, key in keys.items()}


def _digest(findings: Sequence[Finding]) -> str:
    text = "\n".join(
        f"{finding.check} {finding.passed} {finding.text}{finding.facts or ''}" for finding in findings
    )
    return hashlib.blake2s(text.encode(errors="replace"), digest_size=6).hexdigest()
