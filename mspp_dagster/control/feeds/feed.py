"""What every source of loaded data can be asked."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.work.items import command
from mspp_dagster.work.jobs import Job
from mspp_dagster.work.timeliness import Change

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
class Loaded:
    rows: int
    notes: Mapping[str, str] = field(default_factory=dict)
    """Stored with the build's deliveries, for the next load to look at."""


class Feed(ABC):
    """One dataset's source, as it was when first asked: use one per plan."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        self.model = model
        self.dataset = dataset

    @abstractmethod
    def describe(self, target: Collection) -> str:
        """Such as "the file births.csv"."""

    @abstractmethod
    def arrival(self, target: Collection) -> Arrival: ...

    @abstractmethod
    def load(self, target: Collection, job: Job, forced: bool) -> Loaded:
        """Write `job.path(target)`. Only when `forced` may it store less than was there before."""

    def files(self, target: Collection) -> list[str]:
        """The files that must lie still while they are loaded."""
        return []

    def refuse_loss(self, target: Collection, job: Job, loss: str) -> DataError:
        step = command("finish" if job.run.long_term else "run", job.item.name, job.item.period)
        return DataError(f"{loss} Put it back or, if that is right, load what is there with {step} --force.")

    def guard_lost_period(self, target: Collection, job: Job, forced: bool) -> None:
        if self.arrival(target).digest == NO_ROWS and job.rows_in_place(target) and not forced:
            described = self.describe(target)
            raise self.refuse_loss(
                target, job, f"{described[0].upper()}{described[1:]} has lost {target.period or 'its rows'}."
            )


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Says which data an error is about."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{subject}: {error}") from None
