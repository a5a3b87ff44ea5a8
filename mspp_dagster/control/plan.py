"""A model and its files at one moment, as work items. Items are made when they are first asked for."""

from mspp_dagster.control.process_items import ProcessItem
from mspp_dagster.control.recipes import Methods
from mspp_dagster.control.requirements import PROCESS
from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods import Period, period_of
from mspp_dagster.storage.fingerprints import Fingerprint, Fingerprints
from mspp_dagster.storage.store import STATE_FOLDER
from mspp_dagster.work.items import Terms


class Plan:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._fingerprints = Fingerprints(model.root / STATE_FOLDER)
        self.methods = Methods(model, self._fingerprints)
        self._terms = {process: _terms(process) for process in model.processes.values()}
        self._items: dict[tuple[Process, Period | None], ProcessItem] = {}
        self._writers: dict[Collection, ProcessItem | None] = {}

    def item(self, process: Process, period: Period | None) -> ProcessItem:
        key = process, period
        if key not in self._items:
            self._items[key] = ProcessItem(self, process, period, self._terms[process])
        return self._items[key]

    def writer(self, collection: Collection) -> ProcessItem | None:
        """None for a period that the dataset does not have, or not yet."""
        try:
            return self._writers[collection]
        except KeyError:
            period = period_of(collection.period)
            kind, _, name = collection.dataset.partition(":")
            process = (
                self.model.processes.get(name)
                if name and kind == PROCESS
                else self.model.writer(kind, period)
            )
            item = self._writers[collection] = self.item(process, period) if process else None
            return item

    def fingerprint(self, name: str) -> Fingerprint | None:
        return self._fingerprints.of(self.model.root / name)

    def is_settled(self, name: str) -> bool:
        return self._fingerprints.is_settled(self.model.root / name, self.model.settings.quiet)

    def is_unchanged(self, name: str) -> bool:
        return self._fingerprints.is_unchanged(self.model.root / name)


def _terms(process: Process) -> Terms:
    return Terms(
        manual=process.is_manual,
        always_due=process.kind == "virtual",
        timeout=process.timeout.total_seconds() if process.timeout else None,
        retries=process.retries,
        retry_delay=process.retry_delay.total_seconds(),
    )
