"""Evaluations and measurements that were sent in. They are only ever appended."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import sqlalchemy as sa

from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.assessment.parts import StoredEvaluation, load_measurements
from mspp_dagster.dq.messages.kinds import Change, Measurement
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.storage.schema import submissions

EVALUATIONS, MEASUREMENTS = "evaluations", "measurements"


@dataclass(frozen=True, eq=False)
class Submission:
    """One stored message of counts or values, with its content as JSON."""

    id: int
    dataset: str | None
    version: int | None
    kind: str
    change: Change
    time: datetime
    digest: str
    content: str

    @cached_property
    def part(self) -> StoredEvaluation:
        """The content of a message of counts."""
        return StoredEvaluation.load(json.loads(self.content))

    @cached_property
    def measurements(self) -> list[Measurement]:
        """The content of a message of values."""
        return load_measurements(self.content)

    @cached_property
    def counts(self) -> dict[str, Count]:
        """Its counts, by the keys of its rules."""
        return {same_name(rule): count for rule, count in self.part.totals.items()}

    @property
    def order(self) -> tuple[datetime, int]:
        """What messages are applied in order of: the time that they describe, then their arrival."""
        return self.time, self.id

    @cached_property
    def names(self) -> list[str]:
        """The keys of the rules or dimensions that it speaks of."""
        named = (
            self.part.totals
            if self.kind == EVALUATIONS
            else (measurement.dimension for measurement in self.measurements)
        )
        return list(map(same_name, named))


def read_submissions(connection: sa.Connection, key: str, period: str) -> list[Submission]:
    """The messages about a subject and period that are not retired, in the order of their arrival."""
    query = sa.select(*(submissions.c[name] for name in Submission.__annotations__)).where(
        submissions.c.subject == key, submissions.c.period == period, ~submissions.c.retired
    )
    return [Submission(*row) for row in connection.execute(query.order_by(submissions.c.id))]


def about(sent: Sequence[Submission], dataset: str | None, version: int | None) -> list[Submission]:
    """The messages that describe this version of this dataset, or data elsewhere."""
    return [
        submission for submission in sent if (submission.dataset, submission.version) == (dataset, version)
    ]


def latest_submissions(connection: sa.Connection) -> dict[str, dict[str, int]]:
    """For each subject and period, the id of the last that arrived."""
    keys = submissions.c.subject, submissions.c.period
    query = sa.select(*keys, sa.func.max(submissions.c.id)).where(~submissions.c.retired).group_by(*keys)
    found: dict[str, dict[str, int]] = {}
    for key, period, latest in connection.execute(query):
        found.setdefault(key, {})[period] = latest
    return found


def is_repeated(
    earlier: Sequence[Submission], kind: str, change: Change, time: datetime, digest: str
) -> bool:
    """Whether the same message has come before. A message counts once, unless it was undone in between."""
    for submission in reversed(earlier):
        if (submission.kind, submission.time) == (kind, time):
            if (submission.change == "delete") != (change == "delete"):
                return False
            if submission.digest == digest:
                return True
    return False
