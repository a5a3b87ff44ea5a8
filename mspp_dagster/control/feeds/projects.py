"""A dataset of another project. Its staleness carries over."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from mspp_dagster.control.approvals.way_out import Audience, WayOut
from mspp_dagster.control.feeds.absences import INHERITED
from mspp_dagster.control.feeds.feed import Arrival, Feed, LoadedData, errors_about
from mspp_dagster.errors import MsppError, suggest
from mspp_dagster.model.definitions import Collection, Dataset, Model, ProjectOrigin
from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.storage.opening import open_store
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.timeliness import Change
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.running.jobs import Job

ProjectReader = Callable[[Path], tuple[Model, Board]]
"""Reads another project's model and board, or raises MsppError."""


class ProjectFeed(Feed):
    """The feed of a dataset that is copied from another project.

    It waits while the original is not current, or not fit to leave.
    """

    def __init__(
        self,
        model: Model,
        dataset: Dataset,
        repository: Repository | None,
        origin: ProjectOrigin,
        read_project: ProjectReader,
    ) -> None:
        super().__init__(model, dataset, repository)
        self._origin = origin
        self._read_project = read_project

    def describe(self, target: Collection) -> str:
        return f"{self._theirs(target)} of the project {self._origin.folder}"

    def _theirs(self, target: Collection) -> Collection:
        return Collection(self._origin.dataset, target.period)

    @cached_property
    def _other(self) -> tuple[Model, Board] | str:
        name, folder = self._origin.dataset, self._origin.folder
        try:
            model, board = self._read_project(self.model.root / folder)
        except MsppError as error:
            return f"the project {folder} cannot be read ({str(error).splitlines()[0]})"
        if name not in model.datasets:
            return f'the project {folder} has no dataset "{name}".{suggest(name, model.datasets)}'.rstrip(".")
        if model.datasets[name].frequency != self.dataset.frequency:
            return (
                f"{name} of the project {folder} has the frequency {model.datasets[name].frequency or 'none'}"
            )
        return model, board

    def arrival(self, target: Collection) -> Arrival:
        if isinstance(self._other, str):
            # It cannot be shown to be current.
            return Arrival(None, self._other, Change.COMING)
        theirs, (model, board) = self._theirs(target), self._other
        try:
            head, verdict = board.heads.get(theirs), board.verdict(theirs)
            objections = WayOut(model, board).objections(theirs)
        except MsppError as error:
            return Arrival(
                None,
                f"{self.describe(target)} cannot be judged ({str(error).splitlines()[0]})",
                Change.COMING,
            )
        digest = " ".join(head.content.files.values()) if head and not head.is_pruned else None
        if verdict.timeliness != CURRENT:
            state = "not built" if head is None else verdict.timeliness.replace("_", " ")
            return Arrival(digest, f"{self.describe(target)} is {state}", verdict.passes_on)
        for objection in objections:
            if objection.stops(Audience.PROGRAMS):
                # A copy that was made before this was found is no better than its original.
                awaited = f"{self.describe(target)} is not fit to leave it: {objection.reason}"
                return Arrival(digest, awaited, Change.COMING)
        return Arrival(digest, None, verdict.passes_on)

    def load(self, target: Collection, job: Job) -> LoadedData:
        from mspp_dagster.engines.engine import Table, explained

        assert not isinstance(self._other, str)
        model, board = self._other
        head, engine = board.heads[self._theirs(target)], job.tools.loader
        store = open_store(model)
        store.require_intact(head.content, self.describe(target))
        job.log(f"Copying version {head.version} of {self.describe(target)}.")
        with explained(), errors_about(self.describe(target)):
            sql = engine.select(Table.of(store, [("", head.content)]))
            absence = head.absence(self._origin.dataset)
            notes = NO_NOTES if absence is None else BuildNotes.of_absences({target.dataset: INHERITED})
            return LoadedData(engine.write(sql, self.dataset.shape, job.path(target)), notes)
