"""A process in one period, as a work item."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple, cast

from mspp_dagster.control.approvals import releases
from mspp_dagster.control.approvals.four_eyes import self_approval_obstacles
from mspp_dagster.control.approvals.way_out import WayOut
from mspp_dagster.control.corrections.stored import Conflict, note_conflicts
from mspp_dagster.control.feeds import absences
from mspp_dagster.control.feeds.feed import NO_ROWS, Arrival, Feed
from mspp_dagster.control.feeds.respelling import needs_its_spelling
from mspp_dagster.control.processes import requirements
from mspp_dagster.control.processes.context import ProcessContext
from mspp_dagster.control.processes.notices import completion_notices
from mspp_dagster.control.processes.outside_writes import call_in_doubt, writes_outside, written_connections
from mspp_dagster.control.processes.publications import publication_notices
from mspp_dagster.control.processes.recipes import ProcessCode
from mspp_dagster.errors import DataError
from mspp_dagster.model.clock import possible_clock_use
from mspp_dagster.model.definitions import Collection, Process, Setting
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.model.secrets import redacted
from mspp_dagster.storage.home import ADOPT
from mspp_dagster.storage.store import Content
from mspp_dagster.work.due.admission import not_current
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.timeliness import Cause, Change
from mspp_dagster.work.items import Actor, Item, Notice, Obstacle, Recipe, RunOptions, RunOutput, StatusChange
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.journal.notes import (
    NO_NOTES,
    BuildNotes,
    WatchedInput,
)
from mspp_dagster.work.running.jobs import Job, RunEnd

_NOTHING: Mapping[Collection, Arrival] = {}
_WAIVING = "Mend that source, or waive it with mspp dq waive"


class _Intent(NamedTuple):
    """What was found when the item was last asked whether it may run, which is also when it is claimed."""

    only_corrects: bool = False
    """Nothing but its corrections has changed, so the data that was loaded is used again."""
    absent: Mapping[Collection, Content | None] = {}
    """The targets for which nothing comes, each with a delivery whose columns it gets."""
    release: str = ""


_USUAL = _Intent()


class ProcessItem(Item):
    __slots__ = (
        "_arrivals",
        "_context",
        "_intent",
        "_method",
        "_status_setters",
        "_when",
        "process",
        "reported_value",
    )

    def __init__(
        self,
        context: ProcessContext,
        process: Process,
        period: Period | None,
        options: RunOptions,
        status_setters: Callable[[Process, Period | None], Sequence[Item]],
    ) -> None:
        model, text = context.model, label(period)
        inputs = [source for read in process.reads for source in model.collections(read, period)]
        outputs = [Collection(name, text) for name in process.writes]
        super().__init__(
            requirements.PROCESS, process.name, text, tuple(dict.fromkeys(inputs)), tuple(outputs), options
        )
        self.pinned = model.pinned(process.reads, period)
        self.process = process
        self.reported_value = 0
        """The result value that a person gives on finishing an external process."""
        self._context = context
        self._when = period
        self._status_setters = status_setters
        self._method: ProcessCode | None = None
        self._intent = _USUAL
        self._arrivals: Mapping[Collection, Arrival] | None = None

    @property
    def method(self) -> ProcessCode:
        if self._method is None:
            self._method = self._context.methods.of(self.process, self._when)
        return self._method

    @property
    def recipe(self) -> Recipe:
        return self.method.recipe

    def feeds(self) -> dict[Collection, Feed]:
        """The source of each target that this process loads."""
        loaded = self.outputs if self.process.loads else ()
        return {target: self._context.feed(target.dataset) for target in loaded}

    def arrivals(self) -> Mapping[Collection, Arrival]:
        if self._arrivals is None:
            self._arrivals = {
                target: feed.arrival(target) for target, feed in self.feeds().items()
            } or _NOTHING
        return self._arrivals

    def files(self) -> list[str]:
        return [name for target, feed in self.feeds().items() for name in feed.files(target)]

    def present_notes(self) -> BuildNotes:
        notes = NO_NOTES
        if arrivals := self.arrivals():
            notes = BuildNotes.of_deliveries(
                {target.dataset: arrival.digest for target, arrival in arrivals.items() if arrival.digest}
            )
        if corrections := self._context.corrections:
            notes |= BuildNotes.of_corrections(
                {output.dataset: corrections[output] for output in self.outputs if output in corrections}
            )
        if self.process.queries:
            notes |= self._context.days.notes(self.method.queries.values())
        return notes

    def excuse(self, target: Collection) -> str | None:
        """Why nothing need be delivered for it."""
        if not self.process.loads:
            return None
        context = self._context
        if target in context.skips or not context.model.datasets[target.dataset].optional:
            return context.skips.get(target)
        deadline = self._deadline(target)
        return absences.OPTIONAL if deadline is None or context.has_passed(deadline) else None

    def _deadline(self, target: Collection) -> datetime | None:
        model = self._context.model
        return model.due_time(model.datasets[target.dataset], self._when)

    def has_lapsed(self, head: Head) -> bool:
        return (
            self.is_awaited_again(head)
            or self.needs_spelling(head)
            or self._was_not_published(head)
            or self.has_stray_rows()
        )

    def has_expired(self, mark: Collection, board: Board) -> bool:
        """One run writes all the targets, so a settled one that uses the clock keeps the others too."""
        days, queries = self._context.days, self.method.queries
        if not queries or not possible_clock_use([queries.get(mark.dataset, "")]):
            return False
        if not days.is_from_another_day(board.heads[mark], list(queries.values())):
            return False
        dated = (target for target in self.outputs if possible_clock_use([queries.get(target.dataset, "")]))
        return not any(days.is_settled(target, board.sibling_head(target, mark)) for target in dated)

    def has_stray_rows(self) -> bool:
        """Whether a new delivery has rows of no period for which the gate will refuse it."""
        return self.process.loads and any(
            self._context.gate.acceptances.unaccepted(target.dataset, feed.stray_rows(target))
            for target, feed in self.feeds().items()
        )

    def delivery_stamp(self) -> str:
        """Changes whenever anything is delivered for it, so that a person can accept just what they saw."""
        return " ".join(feed.stamp(target) for target, feed in self.feeds().items())

    def grounds_of_refusal(self) -> str:
        accepted = sum(len(self._context.gate.acceptances.keys(target.dataset)) for target in self.outputs)
        return f"{self.delivery_stamp()} {accepted}"

    def _was_not_published(self, head: Head) -> bool:
        return self.process.publish is not None and head.run in self._context.cancelled_builds

    def needs_spelling(self, head: Head) -> bool:
        """Whether the model now needs something that the load dropped, from a file that is still there."""
        return BuildNotes.may_hold_respelling(head.notes_json) and any(
            needs_its_spelling(feed.dataset, head.notes) and self.arrivals()[target].digest
            for target, feed in self.feeds().items()
        )

    def is_awaited_again(self, head: Head) -> bool:
        return BuildNotes.may_hold_absence(head.notes_json) and any(
            head.absence(target.dataset) not in (None, absences.INHERITED) and self.excuse(target) is None
            for target in self.feeds()
        )

    def _only_corrects(self, board: Board) -> bool:
        if self.forced or not self.process.loads or self._context.corrections.keys().isdisjoint(self.outputs):
            return False
        causes = {target: board.cause(target, self) for target in self.outputs}
        if not {Cause.DELIVERY} <= set(causes.values()) <= {Cause.DELIVERY, None}:
            return False
        outdated = NO_NOTES
        for target in self.outputs:
            outdated |= board.outdated_notes(target, self)
        return outdated.are_all_corrections

    def needs_person(self, board: Board) -> bool:
        is_excused = bool(self.outputs) and all(
            target in self._intent.absent and target in self._context.skips for target in self.outputs
        )
        return self.options.manual and not self._intent.only_corrects and not is_excused

    def outside_change(self) -> Change:
        if self.name in self._context.in_doubt:
            return Change.COMING
        arrivals = self.arrivals()
        return max(arrival.upstream for arrival in arrivals.values()) if arrivals else Change.NONE

    def redact(self, text: str) -> str:
        return redacted(text, self._context.model.passwords)

    def state_of(self, watched: WatchedInput) -> str | None:
        return self._context.watched.state(watched)

    def awaited(self, board: Board) -> list[Obstacle]:
        """What must arrive before the targets can be loaded."""
        found, absent = [], {}
        for target, arrival in self.arrivals().items():
            head = board.heads.get(target)
            has_had_data = head is not None and head.absence(target.dataset) is None
            if arrival.digest and not self.forced and (unfinished := self._being_written(target)):
                found.append(unfinished)
            elif (folder := self._context.missing_folder(target.dataset)) and not (
                arrival.digest or target in self._context.skips
            ):
                # Nobody can tell whether a file has come, so an optional one is not absent either.
                found.append(Obstacle(f"the folder {folder} is missing, so {arrival.awaited}"))
            elif arrival.digest in (None, NO_ROWS) and not has_had_data and self.excuse(target) is not None:
                # A source that is there and has no rows for the period knows its own columns.
                like = (
                    None
                    if arrival.digest
                    else self._context.absence_columns.find(board, self.feeds()[target], target)
                )
                absent[target] = None if isinstance(like, Obstacle) else like
                found += [like] if isinstance(like, Obstacle) else []
            elif arrival.awaited:
                found.append(Obstacle(arrival.awaited + self._until(target)))
            elif arrival.digest == NO_ROWS and not has_had_data and not self.forced:
                source = self.feeds()[target].describe(target)
                found.append(Obstacle(f"{source} has no rows for {target}{self._until(target)}"))
        self._intent = _Intent(absent=absent) if absent else _USUAL
        return found

    def _being_written(self, target: Collection) -> Obstacle | None:
        for name in self.feeds()[target].files(target):
            if writer := self._context.writer_of(name):
                return Obstacle(f"{name} is still open for writing, in {writer}")
        return None

    def _until(self, target: Collection) -> str:
        """How long an optional delivery is waited for, to end a sentence with."""
        deadline = self._deadline(target) if self._context.model.datasets[target.dataset].optional else None
        if deadline is None or self._context.has_passed(deadline):
            return ""
        return f", and is taken as absent only from {deadline:%Y-%m-%d %H:%M %Z}"

    def locks(self) -> Sequence[Collection]:
        if self.process.kind != "virtual":
            return self.build_keys
        return list(dict.fromkeys(change.collection for change in self._changes(self.process.settings)))

    def lacking_role(self, actor: Actor) -> list[Obstacle]:
        roles = self.process.roles
        if roles and not actor.has_any(roles):
            return [Obstacle(f"it needs the role {' or '.join(roles)}, which {actor.name} does not have")]
        return []

    def obstacles(self, board: Board, actor: Actor) -> list[Obstacle]:
        if self._only_corrects(board):
            self._intent = _Intent(only_corrects=True)
            return self.lacking_role(actor)
        return list(
            dict.fromkeys(
                [*self.lacking_role(actor), *self._unready(board), *self._unmet(board, self.process)]
            )
        ) or self._own_work(board, actor)

    def unmet_conditions(self, board: Board) -> list[Obstacle]:
        """What the model and the statuses now have against a run that has been made."""
        return [*self._disabled(), *self._unmet(board, requirements.after_its_run(self.process))]

    def _own_work(self, board: Board, actor: Actor) -> list[Obstacle]:
        history = self._context.history if self.process.four_eyes else None
        return (
            list(self_approval_obstacles(history.repository, board, actor, self.locks())) if history else []
        )

    def _disabled(self) -> Iterator[Obstacle]:
        if not self.process.enabled:
            yield Obstacle(f"it is not ready to run: {self.process.place} says enabled: false")

    def _unready(self, board: Board) -> Iterator[Obstacle]:
        if not self.process.enabled:
            yield from self._disabled()
            return
        for connection in written_connections(self._context.model, self.process):
            if reason := self._context.barred_from(connection):
                yield Obstacle(f"it writes to {connection}, and {reason}", ADOPT)
        if self.process.barred:
            yield Obstacle(self.process.barred)
        if self.process.loads:
            awaited = self.awaited(board)
            yield from awaited if self.process.kind == "load" or not self.needs_person(board) else ()
        if self.process.procedure and self.method.fault:
            yield Obstacle(self.method.fault.rstrip("."))
        history = self._context.history
        if history and self.process.release:
            self._intent = _Intent(release=releases.release_name(self._context.model, self.process.release))
            yield from releases.taken_name_obstacles(
                history.repository, board, self._intent.release, self.locks()
            )
        if (
            history
            and not (self.process.idempotent or self.forced)
            and writes_outside(self._context.model, self.process)
            and self.build_keys[0] not in board.locks
        ):
            yield from call_in_doubt(self, board, history)
        for name in self.method.used if self.process.uses else ():
            if self.method.used[name] is None:
                yield Obstacle(f"it uses {name}, which is not there")

    def _unmet(self, board: Board, process: Process) -> Iterator[Obstacle]:
        model = self._context.model
        yield from requirements.protected_archives(model, board, process, self._when)
        if process.kind == "virtual":
            stale = [target for target in self.locks() if not board.is_current([target])]
            yield from (not_current(board, target) for target in stale)
        yield from requirements.unmet_requirements(
            model,
            board,
            self,
            process,
            self._when,
            partial(releases.is_name_taken, model, self._context.history, board),
        )
        yield from requirements.outdated_verdicts(model, board, self, process, self._when)
        if model.judges and (leaving := self.leaving(board)):
            way_out = WayOut(model, board)
            for collection in leaving:
                for objection in way_out.condemnations(collection)[:1]:
                    yield Obstacle(objection.reason, objection.next_step, advice=_WAIVING)

    def leaving(self, board: Board) -> list[Collection]:
        """The stored data that a run approves, releases or hands to another database."""
        process = self.process
        if written_connections(self._context.model, process):
            return list(board.live_inputs(self))
        approving = [
            setting
            for setting in process.settings
            if process.release or (setting.status == "acceptance" and setting.value != "none")
        ]
        approved = dict.fromkeys(change.collection for change in self._changes(approving))
        if approved.keys().isdisjoint(self.outputs):
            return list(approved)
        # It approves what it is about to build.
        return [*board.live_inputs(self), *(stored for stored in approved if stored not in self.outputs)]

    def prerequisites(self) -> Sequence[Item]:
        return self._status_setters(self.process, self._when)

    def on_start(self) -> Sequence[StatusChange]:
        return () if self._intent.only_corrects else self._changes(self.process.on_start)

    def on_result(self, value: int) -> Sequence[StatusChange]:
        changes = self._changes(self.process.on_result.get(value, ()))
        if (
            self._intent.only_corrects
        ):  # What people reported still holds, but nobody has approved this version.
            return [
                change
                for change in changes
                if change.status != "acceptance" and change.collection in self.outputs
            ]
        return changes

    def _changes(self, settings: Iterable[Setting]) -> list[StatusChange]:
        model = self._context.model
        return [
            StatusChange(collection, setting.status, None if setting.is_no_acceptance else setting.value)
            for setting in settings
            for collection in model.collections(setting.read, self._when)
        ]

    def may_reopen(self, collection: Collection) -> bool:
        return requirements.reopens(self.process, collection.dataset)

    def notices(self, run_end: RunEnd) -> Sequence[Notice]:
        return [
            *publication_notices(self._context.model, self.process, run_end),
            *completion_notices(self._context.model, self.process, run_end),
        ]

    def record(self, changes: Changes, run_end: RunEnd) -> None:
        if self._intent.release:
            releases.add_release(changes, run_end.run, self._intent.release)
        gate = self._context.gate
        for target in self.outputs if run_end.state == "done" else ():
            gate.acceptances.record(changes, target, gate.overruled.get(target, ()))
        conflicts = cast(dict[Collection, dict[int, Conflict]], run_end.findings or {})
        for target in conflicts or (output for output in self.outputs if output in self._context.corrections):
            note_conflicts(changes, target, conflicts.get(target, {}))

    def perform(self, job: Job) -> RunOutput:
        from mspp_dagster.control.processes.producing import Production

        if self.process.kind in ("virtual", "publish"):
            return RunOutput()
        production = Production(self._context, self, self._when, job)
        if self._intent.only_corrects:
            return production.corrected(production.as_loaded())
        try:
            return production.corrected(
                production.load(self._intent.absent) if self.process.loads else production.compute()
            )
        finally:
            # Also after a failure, which half a file would explain.
            for name in (*self.files(), *self.method.used):
                if not self._context.is_unchanged(name):
                    raise DataError(f"{name} changed while it was being read. Try again once it is complete.")


def is_load(item: Item) -> bool:
    return isinstance(item, ProcessItem) and item.process.kind == "load"
