"""The verbs about what has happened: versions, the journal, logs and the outbox."""

from mspp_dagster.model import selection
from mspp_dagster.model.periods import label
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.selection import Periods
from mspp_dagster.session import deliver_outbox
from mspp_dagster.verbs.base import Verbs
from mspp_dagster.work.history import Event, Run, Version
from mspp_dagster.work.outbox import Message, read_messages


class AuditingVerbs(Verbs):
    def versions(self, dataset: str, period: Periods = None) -> list[Version]:
        """Every version, with the source versions and file digests that it was made from."""
        model = self.model()
        asked = selection.select_collections(model, [dataset], period)
        stored = self._history(model).versions(dataset)
        return [version for collection in asked for version in stored.get(collection, ())]

    def history(
        self, name: str | None = None, period: Periods = None, *, last: int | None = None
    ) -> list[Event]:
        """The journal, oldest first: all of it, or that of one dataset or process."""
        model = self.model()
        dataset, processes, periods = selection.journal_filter(model, name, period)
        return self._history(model).events(dataset, processes, periods, last)

    def log(self, process: str, period: Periods = None, *, last: int | None = 1) -> list[Run]:
        """The latest runs of a process, a subject or a linkage pair in each period, with their saved logs."""
        session = self.session()
        subject = session.model.subjects.get(same_name(process.removeprefix("assess ")))
        if process.startswith("linkage:"):
            from mspp_dagster.verbs.linkage import runs_named

            runs = runs_named(session, process, period)
        elif subject and process not in session.model.processes:
            runs = [(item.name, item.period) for item in session.quality.of(subject, period)]
        else:
            periods = selection.periods_of(selection.find_process(session.model, process), period)
            runs = [(process, label(one)) for one in periods]
        return [run for name, one in runs for run in session.history.runs(name, one, last)]

    def outbox(self, *, send: bool = False, everything: bool = False) -> list[Message]:
        """The notifications that are not delivered, after trying them if `send` is set."""
        model = self.model()
        if send:
            # A publication that waits names its dataset, which may have been renamed.
            deliver_outbox(model, self._history(model).repository)
        return read_messages(self._repository(model), pending_only=not everything)
