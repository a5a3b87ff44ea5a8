"""A model and its files at one moment, as work items. Items are made when they are first asked for."""

from mspp_dagster.control.feeds.projects import ProjectReader
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.requirements import PROCESS, setters_of
from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods.period import Period, period_of
from mspp_dagster.model.statuses import is_quality
from mspp_dagster.work.items import RunOptions
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.runnable import RunnableItem


class Plan(ProcessContext):
    """The work items of a model's processes, with the context that they share."""

    def __init__(
        self, model: Model, history: History | None = None, read_project: ProjectReader | None = None
    ) -> None:
        super().__init__(model, history, read_project)
        self.any_writer = self.writer
        self._options = {process: _run_options(process) for process in model.processes.values()}
        self._items: dict[tuple[Process, Period | None], ProcessItem] = {}
        self._writers: dict[Collection, ProcessItem | None] = {}

    def item(self, process: Process, period: Period | None) -> ProcessItem:
        """The item of a process in a period. It is the same object each time."""
        key = process, period
        if key not in self._items:
            self._items[key] = ProcessItem(
                self, process, period, self._options[process], self._status_setters
            )
        return self._items[key]

    def writer(self, collection: Collection) -> ProcessItem | None:
        """The item that builds a collection, or that has this build key.

        None for a period that the dataset does not have, or not yet.
        """
        try:
            return self._writers[collection]
        except KeyError:
            period = period_of(collection.period)
            kind, _, name = collection.dataset.partition(":")
            process = (
                self.model.processes.get(name)
                if name and kind == PROCESS
                else self.model.writer(collection.dataset, period)
            )
            item = self._writers[collection] = self.item(process, period) if process else None
            return item

    def _status_setters(self, process: Process, period: Period | None) -> list[RunnableItem]:
        """The assessments and automatic processes that decide the statuses which a process requires."""
        model = self.model
        build_keys = (
            build_key
            for requirement in process.requirements
            if requirement.read.dataset in model.judges and is_quality(requirement.status)
            for collection in model.collections(requirement.read, period)
            for build_key in model.assessments(collection)
        )
        return [*filter(None, map(self.any_writer, build_keys))] + [
            self.item(setter, setter_period)
            for requirement in process.requirements
            if (requirement.read.dataset, requirement.status) in model.setters
            for collection in model.collections(requirement.read, period)
            for setter, setter_period in setters_of(model, collection, requirement.status)
            if not setter.is_manual
        ]


def _run_options(process: Process) -> RunOptions:
    return RunOptions(
        manual=process.is_manual,
        always_due=process.kind == "virtual",
        timeout=process.timeout.total_seconds() if process.timeout else None,
        retries=process.retries,
        retry_delay=process.retry_delay.total_seconds(),
    )
