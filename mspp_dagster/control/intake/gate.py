"""The gate through which every load takes its deliveries."""

import threading
from collections.abc import Callable, Container, Mapping, Sequence
from typing import TYPE_CHECKING

from mspp_dagster.control.feeds.feed import Feed, LoadedData
from mspp_dagster.control.intake.suspicions import Acceptances, Suspicion, refusal
from mspp_dagster.model.definitions import Collection
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.items import command
from mspp_dagster.work.journal.notes import BuildNotes
from mspp_dagster.work.running.jobs import Job

if TYPE_CHECKING:
    from mspp_dagster.control.intake.checks import DeliveryChecks


class DeliveryGate:
    """Refuses a delivery that looks like an accident, until a person accepts it. Use one per plan."""

    def __init__(self, repository: Repository | None, feed_of: Callable[[str], Feed]) -> None:
        self.acceptances = Acceptances(repository)
        self.tried_as_forced: Container[Collection] = ()
        """For a trial, the collections whose deliveries are taken whatever the checks find."""
        self.tried: Container[Collection] = ()
        """For a trial, the collections whose files are candidates, which no load can accept."""
        self.overruled: dict[Collection, Sequence[Suspicion]] = {}
        """What the checks had against the deliveries that were forced in."""
        self._feed_of = feed_of
        self._checks: dict[str, DeliveryChecks] = {}
        self._making = threading.Lock()

    def load(self, targets: Sequence[Collection], job: Job) -> Mapping[Collection, LoadedData]:
        """Write the targets' deliveries to the job's paths, or raise DataError."""
        loads = {target: self._checks_of(target.dataset).load(target, job) for target in targets}
        refused = [
            suspicion
            for target, loaded in loads.items()
            for suspicion in loaded.suspicions
            if not job.item.forced and target not in self.tried_as_forced
        ]
        if refused:
            job.notes |= BuildNotes.of_refusal(job.item.grounds_of_refusal())
            step = command("finish" if job.item.options.manual else "run", job.item.name, job.item.period)
            if targets[0] in self.tried:
                step = f"{command('deliver', *targets[0])} FILE"
            raise refusal(refused, f"accept it with {step} --force")
        for target, loaded in loads.items():
            self.overruled[target] = loaded.suspicions
            for suspicion in loaded.suspicions if job.item.forced else ():
                job.warn(f"Accepted by force: {suspicion.cause}")
        return loads

    def _checks_of(self, dataset: str) -> "DeliveryChecks":
        from mspp_dagster.control.intake.checks import DeliveryChecks

        with self._making:
            if dataset not in self._checks:
                self._checks[dataset] = DeliveryChecks(
                    self._feed_of(dataset), self.acceptances, self._feed_of
                )
            return self._checks[dataset]
