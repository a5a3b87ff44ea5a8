"""What every source of loaded data can be asked."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from mspp_dagster.control.intake.earlier import EarlierLoads
from mspp_dagster.control.intake.received import ReceivedDelivery
from mspp_dagster.control.intake.suspicions import Suspicion, key_of
from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.due.timeliness import Change
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.running.jobs import Job
from mspp_dagster.work.running.worker_tools import WorkerTools

NO_ROWS = "no rows"
"""The digest of a period that a delivery of several does not have."""


@dataclass(frozen=True, slots=True)
class Arrival:
    """What a source holds for one period now."""

    digest: str | None
    """None when nothing is there, which leaves what was loaded as it is."""
    awaited: str | None = None
    """Why it cannot be loaded yet."""
    upstream: Change = Change.NONE
    """What the source's own sources pass on."""


@dataclass(frozen=True, slots=True)
class LoadedData:
    """What a feed reports about the data that it has written for a target."""

    rows: int
    notes: BuildNotes = NO_NOTES
    """Stored with the build, for the next load to look at."""
    received: ReceivedDelivery | None = None
    """What the gate is to check. None for data that has passed the gate of another project."""
    suspicions: Sequence[Suspicion] = ()
    """Those that only the source can see, such as a file that has gone."""


class Feed(ABC):
    """One dataset's source, as it was when first asked: use one per plan."""

    def __init__(self, model: Model, dataset: Dataset, repository: Repository | None) -> None:
        self.model = model
        self.dataset = dataset
        self.loads = EarlierLoads(dataset, repository)

    @abstractmethod
    def describe(self, target: Collection) -> str:
        """The target's source in words, such as "the file births.csv"."""

    @abstractmethod
    def arrival(self, target: Collection) -> Arrival:
        """What the source holds for the target now, without loading it."""
        ...

    @abstractmethod
    def load(self, target: Collection, job: Job) -> LoadedData:
        """Write `job.path(target)`. The gate then decides whether that is kept."""

    @contextmanager
    def read_ahead(self, target: Collection, tools: WorkerTools) -> Iterator[ReceivedDelivery | None]:
        """A delivery that is not loaded yet, for comparing another with. None if it cannot be had."""
        yield None

    def files(self, target: Collection) -> list[str]:
        """The files that must lie still while they are loaded."""
        return []

    def stamp(self, target: Collection) -> str:
        """A text that changes whenever something is delivered again, even with the same content."""
        return self.arrival(target).digest or ""

    def stray_rows(self, target: Collection) -> Sequence[Suspicion]:
        """Suspicions about rows that belong to no period, in a delivery that has changed since it was loaded.

        Such rows change no period's digest, so without this no load would be due to refuse them.
        """
        return ()

    def left_out(self, target: Collection) -> str | None:
        """A sentence that counts the rows of no period, in a delivery that has not been loaded."""
        return None

    def absent_folder(self) -> str | None:
        """The folder that all the dataset's deliveries come to, if it is not there."""
        return None

    def lost_period(self, target: Collection, job: Job) -> list[Suspicion]:
        """A suspicion, if the target has rows and the source now has none of its period."""
        head = job.head(target)
        if self.arrival(target).digest != NO_ROWS or head is None or not head.rows:
            return []
        described = self.describe(target)
        cause = f"{described[0].upper()}{described[1:]} has lost {target.period or 'its rows'}."
        return [Suspicion(key_of("lost period", target.period, head.version), cause, "Put them back.")]


@contextmanager
def errors_about(subject: str) -> Iterator[None]:
    """Put `subject` before the message of any DataError, to say which data it is about."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{subject}: {error}") from None
