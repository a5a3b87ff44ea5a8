"""The verbs that run work: update, trial, run, deliver, start, finish and cancel."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mspp_dagster.control.approvals.four_eyes import DELIVERED
from mspp_dagster.control.approvals.report_warnings import condemned_among
from mspp_dagster.control.intake.accidents.sent_names import named_for_another_period
from mspp_dagster.control.intake.seen import delivered_facts, require_same_delivery
from mspp_dagster.control.intake.suspicions import Suspicion, refusal
from mspp_dagster.control.intake.unloaded import delivery_warnings
from mspp_dagster.control.processes import code_checks, external
from mspp_dagster.control.processes.publications import waiting_publications
from mspp_dagster.control.processes.selection import items_of
from mspp_dagster.control.status import orphan_warnings
from mspp_dagster.control.status.impact import Reached, whole_impact
from mspp_dagster.errors import DataError, RefusedError, UsageError
from mspp_dagster.model import selection
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.selection import Periods
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.files.open_files import OpenFiles
from mspp_dagster.storage.own_files import require_own
from mspp_dagster.work.confirming import ChangedError, Facts, refuse_if_changed
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.due.dry_run import rehearse
from mspp_dagster.work.notifications.outbox import read_messages
from mspp_dagster.work.running.reports import RunReport

if TYPE_CHECKING:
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


class RunningVerbs(Verbs):
    """The part of `Project` that runs work and takes deliveries."""

    def update(self, *datasets: str, period: Periods = None, dry_run: bool = False) -> RunReport:
        """Run all that is due and allowed for these datasets, or for all, with what they need upstream."""
        session = self.session()
        wanted = session.items(datasets, period)
        asked = [output for item in wanted for output in item.outputs] if session.model.judges else []
        # What is current needs no run, but may wait for a new rule to judge one of its sources.
        way_out = session.way_out
        unjudged = dict.fromkeys(
            build_key for output in asked for build_key in way_out.pending_assessments(output)
        )
        items = session.with_upstream([*wanted, *filter(None, map(session.writer, unjudged))])
        if dry_run:
            code_checks.check_new_code(items, session.board)
            # Before the rehearsal, which supposes that every assessment passes.
            judged = (output for output in asked if not way_out.pending_assessments(output))
            condemned = condemned_among(way_out, judged)
            report = rehearse(items, session.board, Admission(self.actor))
            report.condemned = condemned
            for old, new in session.pending_renames.items():
                report.warnings.append(f"The history of {old} would move to {new}.")
            return report
        is_first = any(output not in session.board.heads for item in items for output in item.outputs)
        report = session.run(items, Admission(self.actor))
        report.condemned = list(dict.fromkeys([*condemned_among(way_out, asked), *report.condemned]))
        report.warnings += orphan_warnings.stranded_runs(session.board)
        outputs = (output for item in (*wanted, *items) for output in item.outputs)
        report.add_warnings(delivery_warnings(session.plan, outputs))
        if report.undelivered:
            report.waiting += waiting_publications(read_messages(session.repository))
        if is_first and report.ran:
            report.warnings += orphan_warnings.dropped_approvals(session.model, session.board)
        return report

    def trial(
        self,
        *datasets: str,
        period: Periods = None,
        files: Mapping[str, str | os.PathLike[str]] | None = None,
        archived: bool = False,
    ) -> "TrialResult":
        """Update a throwaway copy, past approvals, and say what would move. Nothing is kept.

        `files` are candidates, by dataset. `period` then says which period they are for, and the trial
        follows them through all. With `archived`, archival collections are rebuilt too.
        """
        from mspp_dagster.project.trials import run_trial

        session = self.session()
        candidates = {name: Path(file) for name, file in (files or {}).items()}
        return run_trial(session, self.reader(session.store), datasets, period, candidates, archived)

    def run(
        self,
        process: str,
        period: Periods = None,
        *,
        force: bool = False,
        comment: str = "",
        seen: int | Mapping[Collection, int | None] | None = None,
        delivery: str | None = None,
    ) -> RunReport:
        """Run one process. `force` reruns a current one or accepts a delivery, and skips no requirement.

        With `seen` it is refused unless these are still the versions in place. A plain number is the
        version of the one collection that an approval sets. `delivery` does the same for what has arrived.
        """
        session = self.session()
        definition = selection.find_process(session.model, process)
        items = items_of(session.plan, definition, period)
        if definition.kind == "external":
            return external.refuse_run(items)
        require_same_delivery(items, delivery)
        if isinstance(seen, int):
            targets = [target for item in items for target in item.locks()]
            if definition.kind != "virtual" or len(targets) != 1:
                raise UsageError("A version can be given only for the approval of one collection.")
            seen = {targets[0]: seen}
        return session.run(items, Admission(self.actor, named=True, force=force, seen=seen, comment=comment))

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
        replacing: Facts | None = None,
    ) -> Delivery:
        """Try a file and, if it loads, put it where the dataset expects it. An update then loads it.

        `sent_as` is its own name, if `file` is a temporary copy. A file that is refused raises DataError.
        `force` accepts one that looks like an accident. With `seen`, the `accepted` of a dry run, it
        accepts nothing else. With `replacing`, the files and versions that a preview was made against, it
        raises ChangedError if others are in place.
        """
        from mspp_dagster.control.intake.uploads import NOT_DELIVERED, destination, put_in_place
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

        def refuse_if_overtaken() -> None:
            if replacing is not None:
                fresh = self.session()  # A session looks at each file only once.
                refuse_if_changed(dataset, replacing, delivered_facts(fresh.plan, fresh.board, goal))

        refuse_if_overtaken()
        with TemporaryDirectory(prefix="delivery-", dir=session.store.folder) as folder:
            candidate = Path(shutil.copyfile(source, Path(folder, Path(goal.file).name)))
            files: Mapping[str, Path] = {dataset: candidate}
            trial = run_trial(
                session, self.reader(session.store), [dataset], period, files, archived=True, as_forced=True
            )

            def without_folder(text: str) -> str:
                """The text with the sender's name for the file, in place of the path of its copy."""
                copy = candidate.resolve()
                text = text.replace(copy.as_posix(), sent_as or source.name)
                return text.replace(f"{copy.parent.as_posix()}/", "")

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

                noted = moved or reached or goal.collections[:1]

                def note_delivery() -> None:
                    """Called just before the rename: a file in place must never lack its sender's name."""
                    # Whoever writes straight into the folder takes no lock.
                    refuse_if_overtaken()
                    with session.ledger.transaction() as changes:
                        for collection in noted:
                            changes.note(None, DELIVERED, collection, file=goal.file, checksum=digest)
                        for suspicion, target in suspicions.items():
                            session.plan.gate.acceptances.record(changes, target, [suspicion])
                    try:
                        refuse_if_overtaken()  # The transaction may have waited for its turn.
                    except ChangedError:
                        with session.ledger.transaction() as changes:
                            for collection in noted:
                                changes.note(None, NOT_DELIVERED, collection, file=goal.file, checksum=digest)
                        raise

                # Of two uploads at once, the second must find the first: to be refused, or to keep it.
                with FileLock(session.store.folder / "delivery.lock"):
                    refuse_if_overtaken()
                    put_in_place(candidate, session.model.root / goal.file, note_delivery)
            warnings = list(map(without_folder, trial.report.warnings))
        return Delivery(
            dataset, goal.file, changed, held_back, impact, trial, untried, list(suspicions), warnings
        )

    def start(self, process: str, period: Periods = None) -> RunReport:
        """Start an external process. Its targets stay locked until it is finished or cancelled."""
        session = self.session()
        return external.start(
            session.ledger, items_of(session.plan, external.find(session.model, process), period)
        )

    def finish(
        self,
        process: str,
        period: Periods = None,
        *,
        result: int = 0,
        force: bool = False,
        delivery: str | None = None,
    ) -> RunReport:
        """Finish an external process, loading its targets' files. After a bad file it stays open."""
        session = self.session()
        items = external.open_items(
            session.plan, session.board, external.find(session.model, process), period
        )
        require_same_delivery(items, delivery)
        report = external.finish(session.ledger, items, result, force, session.runner())
        return session.concluded(report)

    def cancel(self, process: str, period: Periods = None) -> RunReport:
        """Give up an external process that was started. Its targets are unlocked, and stay as they were."""
        session = self.session()
        return external.cancel(session.plan, session.ledger, process, period)


def _suspicions(
    session: Session, trial: "TrialResult", targets: Sequence[Collection], sent_as: str, digest: str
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
