"""The verb for a delivery that arrives by upload."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mspp_dagster.control.approvals.four_eyes import DELIVERED
from mspp_dagster.control.intake.accidents.sent_names import named_for_another_period
from mspp_dagster.control.intake.suspicions import Suspicion, refusal
from mspp_dagster.control.status.impact import Reached, whole_impact
from mspp_dagster.errors import DataError, RefusedError, UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.selection import Periods
from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.files.open_files import OpenFiles
from mspp_dagster.storage.own_files import require_own

if TYPE_CHECKING:
    from mspp_dagster.project.session import Session
    from mspp_dagster.project.trials import TrialResult


@dataclass(frozen=True)
class Delivery:
    """What an uploaded file changes, or would change, as a trial of it showed."""

    dataset: str
    file: str
    """Where it goes, from the project's folder."""
    changed: list[Collection]
    """The collections that it gives new content."""
    held_back: list[Collection]
    """The collections that it would change, but for the archive."""
    impact: list[Reached]
    """What that makes out of date."""
    trial: "TrialResult"
    """How the dataset's own figures and quality move."""
    untried: str | None
    """Why it could not be loaded even in a trial, so that nothing is known of what it changes."""
    accepted: list[Suspicion]
    """Why it looks like an accident, if it was taken by force."""
    warnings: list[str]
    """What its load has to say, such as the rows that it leaves out."""


class DeliveryVerbs(Verbs):
    """The part of `Project` that takes an uploaded file."""

    def deliver(
        self,
        dataset: str,
        period: Periods = None,
        *,
        file: str | os.PathLike[str],
        sent_as: str | None = None,
        dry_run: bool = False,
        force: bool = False,
        seen: Sequence[Suspicion] | None = None,
    ) -> Delivery:
        """Try a file and, if it loads, put it where the dataset expects it. An update then loads it.

        `sent_as` is its own name, if `file` is a temporary copy. A file that is refused raises DataError.
        `force` accepts one that looks like an accident. With `seen`, the `accepted` of a dry run, it
        accepts nothing else.
        """
        from mspp_dagster.control.intake.uploads import destination, put_in_place
        from mspp_dagster.project.trials import run_trial

        session, source = self.session(), Path(file)
        if not source.is_file():
            raise UsageError(f"There is no file {source}.")
        if not force and (program := OpenFiles().writer_of(source, others_only=True)):
            raise RefusedError(f"{file} is still open for writing, in {program}. Try again once it is whole.")
        goal = destination(session.model, dataset, period, sent_as or source.name)
        if not dry_run:
            require_own(session.model, session.repository, (session.model.root / goal.file).parent)
        loaders = list(filter(None, map(session.plan.writer, goal.collections)))
        for loader in loaders:
            for obstacle in loader.conditions.lacking_role(session.actor):
                raise RefusedError(f"{loader} loads this file, and {obstacle.reason}.")
        with TemporaryDirectory(prefix="delivery-", dir=session.store.folder) as folder:
            candidate = Path(shutil.copyfile(source, Path(folder, Path(goal.file).name)))
            files: Mapping[str, Path] = {dataset: candidate}
            trial = run_trial(
                session, self.reader(session.store), [dataset], period, files, archived=True, as_forced=True
            )

            def without_folder(text: str) -> str:
                return text.replace(f"{candidate.parent.resolve().as_posix()}/", "")

            for failure in trial.report.failed:
                # Other periods may have troubles of their own.
                writer = session.plan.writer(collection := Collection(dataset, failure.period_label))
                if collection in goal.collections and writer is not None and writer.name == failure.process:
                    raise DataError(f"{without_folder(failure.error)} The file was not delivered.")
            digest = checksum(candidate)
            found = _suspicions(session, trial, goal.collections, sent_as or source.name, digest)
            suspicions = {
                replace(suspicion, cause=without_folder(suspicion.cause)): target
                for suspicion, target in found
            }
            allowed = {suspicion.key for suspicion in (suspicions if seen is None else seen) if force}
            if refused := [suspicion for suspicion in suspicions if suspicion.key not in allowed]:
                how = "deliver it again with --force" if seen is None else "upload it again and accept it"
                raise DataError(f"{refusal(refused, how)} The file was not delivered.")
            waits = {(wait.process, wait.period_label): wait.reason for wait in trial.report.waiting}
            reasons = [waits.get((loader.name, loader.period)) for loader in loaders]
            untried = reasons[0] if reasons and all(reasons) else None
            moved = [move.collection for move in trial.moves]
            moved = [output for output in moved if output in goal.collections]
            heads = session.board.heads
            held_back = [output for output in moved if output in heads and heads[output].is_archival]
            changed = [output for output in moved if output not in held_back]
            reached = goal.collections if untried else changed
            impact = whole_impact(session.plan, session.board, reached, session.following)
            if not dry_run:
                from filelock import FileLock

                # Noted first: a file in place must never lack the name of whoever sent it.
                with session.ledger.transaction() as changes:
                    for collection in moved or reached or goal.collections[:1]:
                        changes.note(None, DELIVERED, collection, file=goal.file, checksum=digest)
                    for suspicion, target in suspicions.items():
                        session.plan.gate.acceptances.record(changes, target, [suspicion])
                # Of two uploads at once, the second must find the first, to keep it.
                with FileLock(session.store.folder / "delivery.lock"):
                    put_in_place(candidate, session.model.root / goal.file)
            warnings = list(map(without_folder, trial.report.warnings))
        return Delivery(
            dataset, goal.file, changed, held_back, impact, trial, untried, list(suspicions), warnings
        )


def _suspicions(
    session: "Session", trial: "TrialResult", targets: Sequence[Collection], sent_as: str, digest: str
) -> list[tuple[Suspicion, Collection]]:
    """The reasons to suspect a file, each once and with the first collection that it concerns.

    The name is judged even without a trial.
    """
    first = targets[0]
    pattern = session.model.datasets[first.dataset].file or ""
    misnamed = named_for_another_period(pattern, first, sent_as, digest)
    found = {
        suspicion.key: (suspicion, first)
        for suspicion in session.plan.gate.acceptances.unaccepted(first.dataset, misnamed)
    }
    for target in targets:
        for suspicion in trial.overruled.get(target, ()):
            found.setdefault(suspicion.key, (suspicion, target))
    return list(found.values())
