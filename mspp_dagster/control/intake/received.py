"""A delivery as a source hands it to the gate: its files, and what reading them showed."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.work.journal.notes import BuildNotes, FileFacts

if TYPE_CHECKING:
    from mspp_dagster.formats.readers.codes import Zeros

DIGEST_LENGTH = 16


@dataclass(frozen=True)
class DeliveredFile:
    """One file of a delivery. The checks need only a local copy, so it may have come from anywhere."""

    name: str
    place: str
    """Its name where it is delivered. Only a candidate, which is not there yet, has another."""
    path: Path
    digest: str
    size: int
    modified: float
    """In seconds since 1970, as its source tells it."""
    placed: float = 0.0
    """When it was last written, copied or moved there. A copy can keep `modified`, but not this."""


class TotalRow(NamedTuple):
    """A first or last row that adds up the others."""

    label: dict[str, str | None]
    """Its values in the columns that tell the rows apart."""
    is_marked: bool
    """Whether its label is empty or a word for total."""
    is_striking: bool
    """Whether the sum is too long or too exact to be chance."""
    is_first: bool = False

    @property
    def end(self) -> str:
        """Which row of its file it is, as a word."""
        return "first" if self.is_first else "last"


class FileRead(NamedTuple):
    """What reading one file showed."""

    rows: int
    total: TotalRow | None = None
    is_update: bool = False
    """Whether it is SDMX that is to be merged into earlier data."""
    has_empty_measures: bool = False
    """Whether such a file leaves some value as it was."""


class Overruled(NamedTuple):
    """Rows of one file that differ from those of another file which count in their place."""

    loser: str
    winner: str
    rows: int
    first_key: str


@dataclass(frozen=True)
class DeliveryReading:
    """What reading a whole delivery showed. Its lists of files are in the order of the files."""

    files: Sequence[FileRead] = ()
    overruled: Sequence[Overruled] = ()
    numbers: Sequence[str] = ()
    """The undeclared columns that are numbers, in lower case."""
    doubtful_texts: Sequence[str] = ()
    """The undeclared columns that are text, and by their last rows could have been meant as numbers."""
    zeros: Mapping[str, "Zeros"] = field(default_factory=dict)
    """How the undeclared decimals that could be codes were written, by their column in lower case."""

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "DeliveryReading":
        """The reading that was stored in the cache as JSON."""
        return DeliveryReading(
            [FileRead(rows, total and TotalRow(*total), *rest) for rows, total, *rest in stored["files"]],
            [Overruled(*overruled) for overruled in stored["overruled"]],
            stored["numbers"],
            stored["doubtful_texts"],
            stored["zeros"],
        )


@dataclass(frozen=True)
class ReceivedDelivery:
    """A delivery that has been read and not yet stored."""

    dataset: Dataset
    name: str
    """Its file, its pattern or its table, as messages call it."""
    targets: Sequence[Collection]
    """All the collections that are loaded from it, the earliest first."""
    rows: str
    """A query for its rows."""
    reading: DeliveryReading
    files: Sequence[DeliveredFile] = ()
    period_digests: Mapping[Collection, str] = field(default_factory=dict)
    """For a file of several periods, the digest of the rows of each."""
    taken: str = "true"
    """The condition of the rows that belong to a period of the dataset."""


class LoadedFile(NamedTuple):
    """A file as a build noted it. Builds of earlier releases did not note everything."""

    digest: str | None
    size: int | None
    modified: float
    rows: int | None

    def is_same(self, file: DeliveredFile) -> bool:
        """Whether a delivered file is this one: by its digest or, where none was noted, by being older
        than the load.
        """
        if self.digest is None:
            return file.modified < self.modified
        return self.digest[:DIGEST_LENGTH] == file.digest[:DIGEST_LENGTH]


def file_facts(received: ReceivedDelivery) -> BuildNotes:
    """The note from which the next delivery's checks know this one."""
    moment = time.time()
    # A table has no files, and its note only tells that the build passed the gate.
    files = {
        # A time in the future would make every later file look older.
        file.place: [file.digest[:DIGEST_LENGTH], file.size, min(file.modified, moment), read.rows]
        for file, read in zip(received.files, received.reading.files, strict=True)
    }
    facts = FileFacts(moment, files, received.reading.zeros, _arrival(received.files, moment))
    return BuildNotes.of_file_facts(received.dataset.name, facts)


def _arrival(files: Sequence[DeliveredFile], moment: float) -> float | None:
    """When the last of the files arrived. A time after `moment` is from a wrong clock, and says nothing."""
    arrivals = [
        max((stamp for stamp in (file.modified, file.placed) if 0 < stamp <= moment), default=moment)
        for file in files
    ]
    return max(arrivals, default=None)


def zeros_noted(dataset: str, notes: BuildNotes) -> Mapping[str, "Zeros"]:
    """How a build's decimals were written, as in `DeliveryReading.zeros`.

    Nothing is known of those of earlier releases.
    """
    facts = notes.file_facts(dataset)
    return facts.zeros if facts else {}
