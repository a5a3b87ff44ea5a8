"""The counts and values behind an assessment, in the form in which they are stored."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mspp_dagster.dq.assessment.evaluations import Count, Evaluation
from mspp_dagster.dq.messages.kinds import Measurement
from mspp_dagster.storage.store import Content, Store

_STORE_FOLDER = "quality.details"
_FILES = ("counts", "violations", "records")


@dataclass(frozen=True)
class StoredEvaluation:
    """An evaluation in the store. Its files may hold more rules than are taken from it."""

    totals: Mapping[str, Count]
    files: Mapping[str, dict[str, str]]
    digest: str = ""
    """For rules that ran here: of all that decided their counts."""
    time: str | None = None
    """For a subject without a dataset: of the state of the data that was counted, in ISO 8601."""

    @staticmethod
    def keep(evaluation: Evaluation, store: Store, digest: str = "") -> "StoredEvaluation":
        """Move an evaluation's files into the store."""
        paths = {name: path for name in _FILES if (path := getattr(evaluation, name))}
        return StoredEvaluation(
            evaluation.totals,
            {name: store.keep(path, _STORE_FOLDER, 0).files for name, path in paths.items()},
            digest,
        )

    @staticmethod
    def load(stored: Mapping[str, Any]) -> "StoredEvaluation":
        """The evaluation that the repository holds as JSON."""
        return StoredEvaluation(
            **{**stored, "totals": {rule: Count(*counts) for rule, counts in stored["totals"].items()}}
        )

    def is_intact(self, store: Store) -> bool:
        """Whether all its files are in the store and match their checksums."""
        return all(store.is_intact(Content(files, 0)) for files in self.files.values())

    def open(self, store: Store) -> Evaluation:
        """The evaluation with the paths of its files, which are checked first."""
        contents = {name: Content(files, 0) for name, files in self.files.items()}
        for content in contents.values():
            store.require_intact(content, "the assessment", "assess again with mspp dq assess --force")
        return Evaluation(
            self.totals, **{name: store.paths(content)[0] for name, content in contents.items()}
        )


def exact(value: Fraction | None) -> str | None:
    """A value as it is stored: a fraction like `1/3`, so that nothing is rounded."""
    return None if value is None else str(value)


def from_exact(text: str | None) -> Fraction | None:
    """The value that `exact` stored."""
    return None if text is None else Fraction(text)


def dump_measurements(measurements: Iterable[Measurement]) -> str:
    """Measurements as the JSON in which they are stored."""
    return json.dumps(
        [
            [measurement.dimension, exact(measurement.value), dict(measurement.scope)]
            for measurement in measurements
        ]
    )


def load_measurements(text: str) -> list[Measurement]:
    """The measurements that `dump_measurements` stored."""
    return [Measurement(dimension, from_exact(value), scope) for dimension, value, scope in json.loads(text)]
