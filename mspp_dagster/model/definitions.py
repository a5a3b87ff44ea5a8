"""A model with its names resolved: what the rest of the product works from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple
from zoneinfo import ZoneInfo

from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.periods.calendars import after_working_time
from mspp_dagster.model.periods.period import (
    Calendar,
    Frequency,
    Period,
    Span,
    has_period,
    label,
    period_of,
    public_period,
)
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.reads import Read
from mspp_dagster.model.schema.model_file import ProcedureEntry, PublishEntry, ScheduleEntry, SettingsEntry
from mspp_dagster.model.secrets import passwords_in
from mspp_dagster.model.tables import ReadOptions, Shape
from mspp_dagster.model.yaml.document import Place

if TYPE_CHECKING:
    from mspp_dagster.model.linkage.definitions import Semantics
    from mspp_dagster.model.workflows.definitions import Workflow


class Collection(NamedTuple):
    """A dataset in one period. The period is its label, which is empty where there is none."""

    dataset: str
    period: str

    def __str__(self) -> str:
        return f"{self.dataset} {self.period}".rstrip()

    @property
    def public_period(self) -> str | None:
        """The period as results and verbs have it: None where there is none."""
        return public_period(self.period)


@dataclass(frozen=True)
class Query:
    """A Jinja template of SQL. `file` is set when it does not stand in the model itself."""

    template: str
    place: Place
    file: str | None = None


@dataclass(frozen=True)
class FileOrigin:
    """The delivered files from which a dataset is loaded."""

    pattern: str
    period_column: str | None
    resubmitted: str


@dataclass(frozen=True)
class TableOrigin:
    """The table or query in a database from which a dataset is loaded."""

    connection: str
    table: str | None
    query: Query | None
    period_column: str | None


@dataclass(frozen=True)
class ProjectOrigin:
    """The dataset of another project from which a dataset is taken."""

    folder: str
    dataset: str


Origin = FileOrigin | TableOrigin | ProjectOrigin


@dataclass(frozen=True)
class Dataset:
    """A dataset as the model defines it: its periods, its shape, and where its data comes from."""

    name: str
    place: Place
    periods: Span | None
    title: str = ""
    description: str = ""
    origin: Origin | None = None
    """Where it is loaded from. None for one that a query or a function computes."""
    options: ReadOptions = field(default_factory=ReadOptions)
    shape: Shape = field(default_factory=Shape)
    deadline: timedelta | None = None
    optional: bool = False
    optional_columns: frozenset[str] = frozenset()
    """In lower case."""
    group: str | None = None
    owners: tuple[str, ...] = ()
    column_notes: Mapping[str, str] = field(default_factory=dict)
    renamed_from: tuple[str, ...] = ()

    @property
    def frequency(self) -> Frequency | None:
        return None if self.periods is None else self.periods.frequency

    @property
    def calendar(self) -> Calendar | None:
        return None if self.periods is None else self.periods.calendar

    @property
    def file(self) -> str | None:
        return self.origin.pattern if isinstance(self.origin, FileOrigin) else None


@dataclass(frozen=True)
class Requirement:
    """The values that one status of some collections must have before a process may run."""

    read: Read
    """The collections concerned. A target is a read of its dataset without an offset."""
    status: str
    allowed: tuple[str, ...]


@dataclass(frozen=True)
class Setting:
    """A value that a process gives to one status of some collections."""

    read: Read
    status: str
    value: str

    @property
    def is_no_acceptance(self) -> bool:
        """The one value that is stored as nothing. An own status's default can be edited, so it is kept."""
        return (self.status, self.value) == ("acceptance", "none")


Kind = Literal["load", "sql", "python", "command", "procedure", "publish", "virtual", "external"]


@dataclass(frozen=True, eq=False)
class Process:
    """A process as the model defines it: what it reads and writes, its code, and what it requires."""

    name: str
    place: Place
    kind: Kind
    periods: Span | None
    title: str = ""
    description: str = ""
    reads: tuple[Read, ...] = ()
    writes: tuple[str, ...] = ()
    queries: Mapping[str, Query] = field(default_factory=dict)
    python: str = ""
    command: tuple[str, ...] = ()
    procedure: ProcedureEntry | None = None
    publish: PublishEntry | None = None
    idempotent: bool = False
    uses: tuple[str, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    """With the defaults for its sources."""
    on_start: tuple[Setting, ...] = ()
    on_result: Mapping[int, tuple[Setting, ...]] = field(default_factory=dict)
    release: str | None = None
    roles: tuple[str, ...] = ()
    four_eyes: bool = False
    notify: tuple[str, ...] = ()
    enabled: bool = True
    barred: str | None = None
    """Why it must not run in this session."""
    auto: bool = True
    timeout: timedelta | None = None
    retries: int = 0
    retry_delay: timedelta = timedelta(0)
    threads: int | None = None
    all_reads_known: bool = True
    """False only in a model with errors, where a table that seems undeclared may not be."""

    @property
    def frequency(self) -> Frequency | None:
        return None if self.periods is None else self.periods.frequency

    @property
    def loads(self) -> bool:
        """Whether its targets are delivered, where those of others are computed."""
        return self.kind in ("load", "external")

    @property
    def is_manual(self) -> bool:
        """Whether only a person runs it."""
        return self.kind in ("virtual", "external")

    @cached_property
    def settings(self) -> tuple[Setting, ...]:
        return (*self.on_start, *(setting for group in self.on_result.values() for setting in group))


@dataclass(frozen=True, eq=False)
class Model:
    """A project's datasets, processes, subjects, workflows and settings, with every name resolved."""

    name: str
    files: ModelFiles
    datasets: Mapping[str, Dataset]
    processes: Mapping[str, Process]
    statuses: Mapping[str, tuple[str, ...]]
    """The built-in ones and the users' own. The first value of each is its default."""
    schedules: Mapping[str, ScheduleEntry]
    settings: SettingsEntry
    subjects: Mapping[str, Subject] = field(default_factory=dict)
    """By key. A session adds those that were imported."""
    semantics: "Semantics | None" = None
    """What columns mean. None in a model without concepts."""
    workflows: Mapping[str, "Workflow"] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        return self.files.root

    @cached_property
    def passwords(self) -> set[str]:
        settings = self.settings
        urls = [settings.repository or "", *settings.connections.values(), *settings.channels.values()]
        plain = {settings.mail.password if settings.mail else ""}
        plain.add(settings.store.secret_key if settings.store else "")
        return plain.union(*map(passwords_in, [*urls, settings.broker or ""])) - {""}

    @cached_property
    def writers(self) -> Mapping[str, list[Process]]:
        writers: dict[str, list[Process]] = {name: [] for name in self.datasets}
        for process in self.processes.values():
            for name in process.writes:
                writers[name].append(process)
        return writers

    @cached_property
    def setters(self) -> Mapping[tuple[str, str], list[tuple[Process, Setting]]]:
        """For a dataset and a status, the processes whose results set it."""
        setters: dict[tuple[str, str], list[tuple[Process, Setting]]] = {}
        for process in self.processes.values():
            for group in process.on_result.values():
                for setting in group:
                    setters.setdefault((setting.read.dataset, setting.status), []).append((process, setting))
        return setters

    @cached_property
    def judges(self) -> Mapping[str, list[Subject]]:
        """The subjects of each dataset that has any."""
        judges: dict[str, list[Subject]] = {}
        for subject in self.subjects.values():
            if subject.judged:
                judges.setdefault(subject.judged, []).append(subject)
        return judges

    def assessments(self, collection: Collection) -> dict[Collection, Subject]:
        """The build keys of the assessments that decide a collection's quality."""
        return {
            Collection(subject.build_name, collection.period): subject
            for subject in self.judges.get(collection.dataset, ())
            if has_period(subject.periods, period_of(collection.period))
        }

    def writer(self, dataset: str, period: Period | None) -> Process | None:
        for process in self.writers.get(dataset, ()):
            if has_period(process.periods, period):
                return process
        return None

    def collections(self, read: Read, period: Period | None) -> list[Collection]:
        """What a read takes for one period of its process."""
        source = self.datasets[read.dataset].periods
        if source is None:
            return [Collection(read.dataset, "")]
        if period is not None and not read.offset and period.frequency == source.first.frequency:
            return [Collection(read.dataset, label(period))]
        return [Collection(read.dataset, label(taken)) for taken in read.periods(period, source)]

    def recipe_lines(self, reads: Iterable[Read], period: Period | None) -> list[str]:
        """The reads as a recipe lists them."""
        return [read.in_recipe(period, self.datasets[read.dataset].periods) for read in reads]

    def meets_weeks(self, reads: Iterable[Read], period: Period | None) -> bool:
        """Whether `recipe_lines` can differ between the periods of this frequency."""
        own = period and period.frequency
        return any(read.meets_weeks(own, self.datasets[read.dataset].frequency) for read in reads)

    def linkage_read(self, dataset: str) -> Read:
        """How linkage takes a dataset's periods. Rows with a `time` of their own count where that is."""
        profile = self.semantics.profiles.get(dataset) if self.semantics else None
        return Read(dataset, dataset, overlapping=bool(profile and profile.timing.time))

    def pinned(self, reads: Iterable[Read], period: Period | None) -> tuple[Collection, ...]:
        return tuple(source for read in reads if read.pinned for source in self.collections(read, period))

    def due_time(self, dataset: Dataset, period: Period | None) -> datetime | None:
        if dataset.deadline is None or period is None:
            return None
        end = datetime.combine(period.next_start, time(), ZoneInfo(self.settings.timezone))
        return after_working_time(dataset.calendar, end, dataset.deadline)
