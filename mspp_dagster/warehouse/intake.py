"""What the two kinds of workflow share when they take records in: counting, and keeping the rejects."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.warehouse.extraction.records import BROKEN, Extract, RawRecords
from mspp_dagster.warehouse.extraction.times import TimeParser
from mspp_dagster.warehouse.identity import is_new
from mspp_dagster.warehouse.relations import Relations, stacked

ID_TAKEN = "its id belongs to another event"

Taking = Callable[[Extract, Iterator[RawRecords], TimeParser], None]


@dataclass
class LoadCounts:
    """How many records a load has read, added and rejected so far."""

    read: int = 0
    added: int = 0
    rejected: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    @property
    def known(self) -> int:
        """Records that had been loaded before, or that change nothing in a snapshot."""
        return max(0, self.read - self.added - self.rejected)


class Intake(ABC):
    """Takes the records of extracts into a workflow's store, and leaves the commit to its caller."""

    def __init__(self, workflow: Workflow, relations: Relations) -> None:
        self.workflow, self.relations, self.workflow_store = workflow, relations, relations.workflow_store
        self.tally = LoadCounts()
        self.rejects: list[pl.DataFrame] = []

    def begin(self) -> LoadCounts:
        """Starts a new count."""
        self.tally, self.rejects = LoadCounts(), []
        return self.tally

    def on(self, relations: Relations) -> Self:
        """The same intake, with a count of its own, on other relations."""
        other = copy(self)
        other.relations, other.workflow_store = relations, relations.workflow_store
        other.begin()
        return other

    @abstractmethod
    def definition(self) -> str:
        """What the facts depend on besides the events."""

    def rebuild(self) -> None:
        """Work the facts out anew as far as that can be done, after the definition has changed."""
        self.replay()

    @abstractmethod
    def expected(self, source: str) -> list[str]:
        """The columns without which a table from this source is of no use."""

    @abstractmethod
    def _take(self, extract: Extract, chunks: Iterator[RawRecords], clock: TimeParser) -> None: ...

    def take(self, extract: Extract, taking: Taking | None = None) -> None:
        """Take in an extract's records, and keep its rejects. `taking` does the work in place of `_take`."""
        source = self.workflow.source(extract.source)
        clock = TimeParser(
            extract.name, source.timezone or "UTC", self.workflow.options(extract.source).date_format
        )
        (taking or self._take)(
            extract, (self._arrived(records, extract) for records in extract.chunks), clock
        )
        self._keep_rejects()
        self.tally.warnings += extract.warnings
        if clock.repeated:
            self.tally.warnings.append(
                f"{extract.name} has times in the hour that came twice in {source.timezone}, when the clocks "
                "went back. They are taken for the first."
            )

    def _arrived(self, records: RawRecords, extract: Extract) -> RawRecords:
        self.tally.read += records.about.height
        if extract.stream is not None:
            records = records.noting(stream=pl.lit(extract.stream, pl.Int64))
        return (
            records
            if "arrival" in records.about
            else records.noting(arrival=self._arrivals(records.about.height))
        )

    def _arrivals(self, count: int) -> pl.Series:
        first = self.workflow_store.state.get("arrivals", 0)
        self.workflow_store.state["arrivals"] = first + count
        return pl.int_range(first + 1, first + count + 1, eager=True)

    def reject(self, extract: Extract, records: RawRecords, reasons: pl.Series) -> None:
        """Sets aside those records that have a reason."""
        if reasons.null_count() < reasons.len():
            bad = records.filter(reasons.is_not_null())
            is_broken = bad.column(BROKEN).is_not_null()
            reason = (
                pl.when(is_broken).then(pl.lit("the line cannot be read")).otherwise(reasons.drop_nulls())
            )
            about = bad.about.with_columns(fields=bad.fields(), reason=reason)
            self.rejects.append(with_origin(about, extract))

    def _keep_rejects(self) -> None:
        offered, self.rejects = stacked(self.rejects), []
        if offered.height:
            stored = self.relations.find("rejects", "fields", offered["fields"])
            offered = offered.sort("arrival")
            self.relations.add("rejects", offered.filter(is_new(offered, stored, ["type", "time", "fields"])))
            self.tally.rejected += offered.height
            self.tally.reasons.update(dict(offered["reason"].value_counts().iter_rows()))

    def replay(self) -> None:
        """Takes the rejects in again, each in its first place in the order of arrival."""
        rejects = self.relations.read("rejects")
        self.workflow_store.drop(self.workflow_store.of("rejects"))
        if not rejects.height:
            return
        groups = rejects.sort("arrival").partition_by("source", "origin", as_dict=True)
        for (source, origin), group in groups.items():
            names = dict.fromkeys(name for text in group["fields"] for name in json.loads(text))
            records = RawRecords.stored(group.drop("reason", "source"), names or [""])
            self.take(Extract(source, origin, [records], checks_columns=False, is_replay=True))


def with_origin(about: pl.DataFrame, extract: Extract) -> pl.DataFrame:
    """The records' `about` with their source and their file.

    A record that has been here before keeps the name of the file that it first came in.
    """
    about = about.with_columns(source=pl.lit(extract.source))
    return about if "origin" in about else about.with_columns(origin=pl.lit(extract.name))


def first_reason(checks: dict[str, pl.Series]) -> pl.Series:
    """For each record, the first reason whose check finds fault with it."""
    found = [pl.when(faulty).then(pl.lit(reason)) for reason, faulty in checks.items() if faulty.any()]
    size = next(iter(checks.values())).len()
    return pl.select(pl.coalesce(found)).to_series() if found else pl.repeat(None, size, eager=True)
