"""What an executor has of a load: the shelf's files to read, and a folder for its own."""

import json
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import polars as pl
import pyarrow as pa

from mspp_dagster.engines.queries.partitioning import dealt
from mspp_dagster.engines.spark.shuffling import Sent
from mspp_dagster.warehouse.extraction.records import Extract
from mspp_dagster.warehouse.intake import Intake
from mspp_dagster.warehouse.relations import Relations
from mspp_dagster.warehouse.workflow_store import File, Shelf

T = TypeVar("T", bound=Intake)

VARIANTS = "variants"


class Annex(Shelf):
    """It has no repository. Its totals start from nothing, and so end as what one piece adds."""

    def __init__(self, shelf: Shelf, folder: Path) -> None:
        # Variants are counted once for all pieces, since one may be in any of them.
        self.files = [file for file in shelf.files if file.relation != VARIANTS]
        self.state = json.loads(json.dumps({**shelf.state, "totals": {}}))
        self.made: list[File] = []
        self._paths = {file: shelf.path(file).absolute() for file in self.files}
        self._folder = folder

    def fresh(self) -> "Annex":
        other = copy(self)
        other.made, other.state = [], json.loads(json.dumps(self.state))
        return other

    @property
    def scratch(self) -> Path:
        return self._folder

    def path(self, file: File) -> Path:
        return self._paths[file]

    def keep(self, relation: str, path: Path, rows: int) -> None:
        """Only the files of an attempt that Spark reports reach the shelf."""
        self.made.append(File(relation, str(path), "", rows))


class Outcome(NamedTuple):
    """Of one step on one piece."""

    made: list[File]
    state: dict[str, Any]
    added: int
    rejects: list[pl.DataFrame]


@dataclass(frozen=True)
class Errand(Generic[T]):
    """It travels to the executors."""

    intake: T
    extract: Extract
    pieces: int

    @staticmethod
    def of(intake: T, extract: Extract, folder: Path, pieces: int) -> "Errand[T]":
        return Errand(intake.on(Relations(Annex(intake.shelf, folder))), replace(extract, chunks=()), pieces)

    def begin(self) -> T:
        assert isinstance(self.intake.shelf, Annex)
        return self.intake.on(Relations(self.intake.shelf.fresh()))

    def deal(self, frame: pl.DataFrame, tag: str, by: pl.Series) -> Iterator[Sent]:
        return (Sent(piece, tag, table) for piece, table in dealt(frame.to_arrow(), [by], self.pieces))


def outcome_of(intake: Intake) -> Outcome:
    assert isinstance(intake.shelf, Annex)
    return Outcome(intake.shelf.made, intake.shelf.state, intake.tally.added, intake.rejects)


def gathered(tables: Sequence[pa.Table]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(table) for table in tables], how="diagonal")
