"""What the processes of one command share: the model, and the outside world as it was first seen."""

from collections.abc import Mapping
from datetime import date, datetime
from functools import cached_property
from pathlib import Path

from mspp_dagster.control.corrections.stored import corrections_in_force
from mspp_dagster.control.feeds.absences import AbsenceColumns, read_skips
from mspp_dagster.control.feeds.feed import Feed
from mspp_dagster.control.feeds.files import FileFeed
from mspp_dagster.control.feeds.polling import Polls
from mspp_dagster.control.feeds.projects import ProjectFeed, ProjectReader
from mspp_dagster.control.feeds.tables import TableFeed
from mspp_dagster.control.intake.gate import DeliveryGate
from mspp_dagster.control.processes.publications import cancelled_builds
from mspp_dagster.control.processes.recipes import RecipeBuilder
from mspp_dagster.control.watching.notes import Watched
from mspp_dagster.control.watching.packages import Packages
from mspp_dagster.formats.databases.called_routines import called_by
from mspp_dagster.formats.databases.procedures import body_of
from mspp_dagster.model.definitions import Collection, Dataset, Model, Process, ProjectOrigin, TableOrigin
from mspp_dagster.model.periods.file_names import file_name
from mspp_dagster.model.periods.period import Period, period_of
from mspp_dagster.model.templates import Templates
from mspp_dagster.storage.destinations import destination_of, first_destinations, is_in_project
from mspp_dagster.storage.files.fingerprints import Fingerprint, Fingerprints
from mspp_dagster.storage.opening import why_not_home
from mspp_dagster.storage.store import state_folder
from mspp_dagster.work.due.days import Days
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.runnable import RunnableWriters
from mspp_dagster.work.running.leases import now


class ProcessContext:
    """A model with its files, deliveries, other databases and history, at one moment."""

    def __init__(
        self, model: Model, history: History | None = None, read_project: ProjectReader | None = None
    ) -> None:
        """Without a history, no database is asked anything. Without `read_project`, no other project is."""
        self.any_writer: RunnableWriters = lambda _: None
        """Finds the items of processes and, once a session has set it, those of other capabilities."""
        self.model = model
        self.history = history
        self.polls = Polls(model)
        self.in_doubt: set[str] = set()
        """Processes of which a newer definition exists that cannot be used."""
        self.candidates: dict[Collection, Path] = {}
        """For a trial, files that are read as if they had been delivered."""
        self.absence_columns = AbsenceColumns()
        self.gate = DeliveryGate(history.repository if history else None, self.feed)
        self._read_project = read_project
        self._passed: dict[datetime, bool] = {}
        self._feeds: dict[str, Feed] = {}
        self._templates = Templates(model.files)
        self._fingerprints = Fingerprints(state_folder(model.root))
        self.watched = Watched(model.root, self._fingerprints, self._routines)
        self.packages = Packages()
        repository = history.repository if history else None
        self.days = Days(model.settings.timezone, repository, self._fingerprints.observe)
        self.methods = RecipeBuilder(
            model, self._fingerprints, self._templates, self.polls if history else None, self._new_destination
        )

    @cached_property
    def skips(self) -> Mapping[Collection, str]:
        """The collections that people have skipped, each with their reason."""
        return read_skips(self.history.repository) if self.history else {}

    @cached_property
    def corrections(self) -> Mapping[Collection, str]:
        """For each collection that was ever corrected, the numbers of the corrections in force."""
        return corrections_in_force(self.history.repository) if self.history else {}

    @cached_property
    def cancelled_builds(self) -> set[int]:
        """The runs of publishing processes whose data never reached its table."""
        return cancelled_builds(self.history.repository) if self.history else set()

    def forget_cancelled_builds(self) -> None:
        """Have `cancelled_builds` read afresh when it is next asked for."""
        vars(self).pop("cancelled_builds", None)

    @cached_property
    def first_destinations(self) -> Mapping[str, str]:
        """Where each connection led for the builds that did not record it."""
        return first_destinations(self.history.repository) if self.history else {}

    def _routines(self, connection: str, procedure: str) -> dict[str, str] | None:
        if connection not in self.model.settings.connections:
            return None
        return self.polls.answer(
            connection,
            ("routines", procedure),
            lambda database: called_by(database, body_of(database, procedure)),
            lambda _: None,
        )

    def _new_destination(self, connection: str) -> str:
        """Where a connection leads, for a recipe. Empty while that is where builds without it went."""
        destination = destination_of(self.model, connection)
        return "" if destination == self.first_destinations.get(connection) else destination

    @cached_property
    def _why_not_home(self) -> str | None:
        return why_not_home(self.model, self.history.repository) if self.history else None

    def barred_from(self, connection: str) -> str | None:
        """Why this folder may not write to a database, as part of a sentence."""
        return (
            None
            if self._why_not_home is None or is_in_project(self.model, connection)
            else self._why_not_home
        )

    def last_days(self, process: Process, target: str, period: Period | None) -> set[date]:
        """The values of `period.end` in the query for a target. A query that is being replayed has none."""
        query = process.queries.get(target)
        return self._templates.last_days(f"process {process.name}", query, period) if query else set()

    def feed(self, name: str) -> Feed:
        """The source of a loaded dataset, made when it is first asked for."""
        if name not in self._feeds:
            self._feeds[name] = self._new_feed(self.model.datasets[name])
        return self._feeds[name]

    def _new_feed(self, dataset: Dataset) -> Feed:
        model, origin = self.model, dataset.origin
        repository = self.history.repository if self.history else None
        if isinstance(origin, TableOrigin):
            return TableFeed(model, dataset, repository, origin, self._templates, self.polls)
        if isinstance(origin, ProjectOrigin):
            assert self._read_project is not None
            return ProjectFeed(model, dataset, repository, origin, self._read_project)
        assert origin is not None
        candidates = {
            file_name(origin.pattern, period_of(collection.period)): path
            for collection, path in self.candidates.items()
            if collection.dataset == dataset.name
        }
        if origin.period_column is None:
            return FileFeed(model, dataset, repository, origin, self._fingerprints, candidates)
        from mspp_dagster.control.feeds.split_files import SplitFileFeed

        return SplitFileFeed(model, dataset, repository, origin, self._fingerprints, candidates)

    def fingerprint(self, name: str) -> Fingerprint | None:
        """The fingerprint of a file, named from the project's folder. None if it is not there."""
        return self._fingerprints.of(self.model.root / name)

    def files_are_as_seen(self) -> bool:
        """Whether every file, listing and deadline that has been looked at is still as it was then."""
        return self._fingerprints.are_as_seen()

    def is_settled(self, name: str) -> bool:
        """Whether a file seems to be complete, having lain still for `settings.quiet`."""
        return self._fingerprints.is_settled(self.model.root / name, self.model.settings.quiet)

    def writer_of(self, name: str) -> str | None:
        """The program that is seen to have a file open for writing."""
        return self._fingerprints.writer_of(self.model.root / name)

    def has_passed(self, moment: datetime) -> bool:
        """Whether a moment had passed when that was first asked.

        Once that changes, `files_are_as_seen` no longer holds.
        """
        if moment not in self._passed:
            self._passed[moment] = moment <= now() or self._fingerprints.observe(lambda: moment <= now())
        return self._passed[moment]

    def missing_folder(self, name: str) -> str | None:
        """The folder that a dataset has been loaded from, if it has gone."""
        if self.model.datasets[name].file is None:
            return None
        feed = self.feed(name)
        folder = feed.absent_folder()
        return folder if folder and feed.loads.heads else None

    def is_unchanged(self, name: str) -> bool:
        """Whether a file is still as it was when its fingerprint was taken."""
        return self._fingerprints.is_unchanged(self.model.root / name)
