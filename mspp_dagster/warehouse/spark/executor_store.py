"""What an executor has of a load: the workflow's stored files to read, and a folder for its own."""

import json
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import polars as pl
import pyarrow as pa

from mspp_dagster.engines.queries.partitioning import dealt
from mspp_dagster.engines.spark.shuffling import SentRows
from mspp_dagster.warehouse.extraction.records import Extract
from mspp_dagster.warehouse.intake import Intake
from mspp_dagster.warehouse.relations import Relations
from mspp_dagster.warehouse.workflow_store import WorkflowFile, WorkflowStore

T = TypeVar("T", bound=Intake)

VARIANTS = "variants"


class ExecutorStore(WorkflowStore):
    """A workflow's store as an executor sees it, without a repository.

    Its totals start from nothing, and so end as what one piece adds.
    """

    def __init__(self, workflow_store: WorkflowStore, folder: Path) -> None:
        # Variants are counted once for all pieces, since one may be in any of them.
        self.files = [file for file in workflow_store.files if file.relation != VARIANTS]
        self.state = json.loads(json.dumps({**workflow_store.state, "totals": {}}))
        self.made: list[WorkflowFile] = []
        self._paths = {file: workflow_store.path(file).absolute() for file in self.files}
        self._folder = folder

    def fresh(self) -> "ExecutorStore":
        """A copy with a state of its own, that has made no files yet."""
        other = copy(self)
        other.made, other.state = [], json.loads(json.dumps(self.state))
        return other

    @property
    def scratch(self) -> Path:
        return self._folder

    def path(self, file: WorkflowFile) -> Path:
        return self._paths[file]

    def keep(self, relation: str, path: Path, rows: int) -> None:
        """Only note the file, since just those of an attempt that Spark reports may reach the store."""
        self.made.append(WorkflowFile(relation, str(path), "", rows))


class PieceOutcome(NamedTuple):
    """What one step made of one piece: its files, its totals and its rejects."""

    made: list[WorkflowFile]
    state: dict[str, Any]
    added: int
    rejects: list[pl.DataFrame]


@dataclass(frozen=True)
class ExecutorTask(Generic[T]):
    """What the executors need for the steps of a load, pickled and sent to each."""

    intake: T
    extract: Extract
    pieces: int

    @staticmethod
    def of(intake: T, extract: Extract, folder: Path, pieces: int) -> "ExecutorTask[T]":
        """The task for an extract, without its records, whose executors write into `folder`."""
        return ExecutorTask(
            intake.on(Relations(ExecutorStore(intake.workflow_store, folder))),
            replace(extract, chunks=()),
            pieces,
        )

    def begin(self) -> T:
        """An intake for one piece, with counts and a store of its own."""
        assert isinstance(self.intake.workflow_store, ExecutorStore)
        return self.intake.on(Relations(self.intake.workflow_store.fresh()))

    def deal(self, frame: pl.DataFrame, tag: str, by: pl.Series) -> Iterator[SentRows]:
        """Split rows among the pieces by the hash of `by`, to arrive under `tag`."""
        return (SentRows(piece, tag, table) for piece, table in dealt(frame.to_arrow(), [by], self.pieces))


def outcome_of(intake: Intake) -> PieceOutcome:
    """What an intake from `ExecutorTask.begin` has made."""
    assert isinstance(intake.workflow_store, ExecutorStore)
    return PieceOutcome(
        intake.workflow_store.made, intake.workflow_store.state, intake.tally.added, intake.rejects
    )


def gathered(tables: Sequence[pa.Table]) -> pl.DataFrame:
    """The tables that a piece was sent, as one frame."""
    return pl.concat([pl.DataFrame(table) for table in tables], how="diagonal")
