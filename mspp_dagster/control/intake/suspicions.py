"""What makes a delivery look like an accident, and the record of those that a person has accepted."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import journal
from mspp_dagster.work.journal.changes import Changes

ACCEPTED = "delivery accepted"
"""The journal's event."""

_MOST_NAMED = 5


@dataclass(frozen=True)
class RowSearch:
    """Where to find the row that a suspicion is about. That reads the files again, so it is done last."""

    files: Sequence[str]
    condition: str | None = None
    """In SQL. None stands for the last row."""


@dataclass(frozen=True)
class Suspicion:
    """One reason to take a delivery for an accident."""

    key: str
    """Names the evidence. An acceptance holds for as long as the same key comes up."""
    cause: str
    """A sentence or, with `row`, what follows the file and the line."""
    remedy: str
    row: RowSearch | None = None


def key_of(check: str, *evidence: object) -> str:
    """A suspicion's key: the check's name and a digest of its evidence.

    It is stored in the journal, so the evidence of a check must keep its form.
    """
    return f"{check} {hashlib.sha256(json.dumps(evidence).encode()).hexdigest()[:24]}"


def refusal(suspicions: Sequence[Suspicion], how: str) -> DataError:
    """The error that refuses a delivery, with the cause and remedy of its first few suspicions.

    `how` completes the sentence that says how to accept the delivery.
    """
    sentences = [f"{suspicion.cause} {suspicion.remedy}" for suspicion in suspicions[:_MOST_NAMED]]
    if len(suspicions) > _MOST_NAMED:
        sentences.append(f"There are {len(suspicions) - _MOST_NAMED:,} more such findings.")
    return DataError("\n".join([*sentences, f"If the delivery is right as it is, {how}."]))


class Acceptances:
    """The suspicions that people have overruled, read from the journal when one first comes up."""

    def __init__(self, repository: Repository | None) -> None:
        self._repository = repository
        self._keys: dict[str, set[str]] = {}

    def keys(self, dataset: str) -> set[str]:
        """The keys of the suspicions that people have accepted for a dataset."""
        if dataset not in self._keys and self._repository is not None:
            query = sa.select(journal.c.detail).filter_by(dataset=dataset, event=ACCEPTED)
            with self._repository.reading() as connection:
                details = connection.scalars(query).all()
            self._keys.setdefault(dataset, {json.loads(detail)["evidence"]["key"] for detail in details})
        return self._keys.setdefault(dataset, set())

    def unaccepted(self, dataset: str, suspicions: Iterable[Suspicion]) -> list[Suspicion]:
        """Those of the suspicions that nobody has accepted for this dataset."""
        return [suspicion for suspicion in suspicions if suspicion.key not in self.keys(dataset)]

    def record(self, changes: Changes, target: Collection, suspicions: Iterable[Suspicion]) -> None:
        """Journal each suspicion as accepted, unless it has been already."""
        for suspicion in self.unaccepted(target.dataset, suspicions):
            changes.note(None, ACCEPTED, target, despite=suspicion.cause, evidence={"key": suspicion.key})
            self.keys(target.dataset).add(suspicion.key)
