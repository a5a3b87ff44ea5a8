"""The one answer to "is this due, and may it run now?"."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.timeliness import Cause
from mspp_dagster.work.items import Actor, Item, Obstacle, command
from mspp_dagster.work.journal.builds import OpenRun
from mspp_dagster.work.runnable import RunnableItem

_OWN_CAUSES = (Cause.RECIPE, Cause.DELIVERY, Cause.CLOCK)


def ending_step(run: OpenRun, board: Board) -> str:
    """The command that ends a long-term run, whose process may have been renamed or removed since."""
    writer = board.writer(run.locks[0])
    if writer is not None and writer.options.manual:
        return command("finish", writer.name, writer.period)
    return command("cancel", run.process, run.period)


def not_current(board: Board, collection: Collection) -> Obstacle:
    """The obstacle that a stale or missing source is to its reader, with the command that helps."""
    writer, verdict = board.writer(collection), board.verdict(collection)
    if writer is None:
        return Obstacle(f"{collection} is not due yet: its period has not come")
    lock = board.locks.get(collection)
    if lock is not None and lock.rewrites:
        step = ending_step(lock, board) if lock.long_term else None
        return Obstacle(f"{collection} is being written by {lock.process}", step, collection)
    state = "not built" if collection not in board.heads else verdict.timeliness.replace("_", " ")
    by_hand = writer.options.manual and verdict.cause is not None
    step = command("start", writer.name, writer.period) if by_hand else command("update", *collection)
    return Obstacle(f"{collection} is {state}", step, collection)


def obstacles(item: RunnableItem, board: Board, actor: Actor) -> list[Obstacle]:
    """All that keeps an item from running now: archival, locks, its own conditions and unbuilt inputs."""
    found = archival_outputs(item, board)
    for run in {run.id: run for lock in item.locks() if (run := board.locks.get(lock))}.values():
        since = f"by {run.actor} on {run.started:%Y-%m-%d at %H:%M} UTC"
        if run.long_term:
            found.append(Obstacle(f"{run} was started {since}", ending_step(run, board)))
        else:
            found.append(Obstacle(f"it is locked: {run} is running, started {since}"))
    # This command read the code and the files when it began, so the other may well have newer ones.
    if any(
        build_key in board.overtaken and board.cause(build_key, item) in _OWN_CAUSES
        for build_key in item.build_keys
    ):
        found.append(Obstacle("another command has just built it from other code or another file"))
    found += item.obstacles(board, actor)
    # A process may be allowed to read stale data, but there must be some.
    unbuilt = (source for source in item.inputs if source not in board.heads)
    return found or [Obstacle(f"{source} has no data yet", waits_for=source) for source in unbuilt]


def archival_outputs(item: Item, board: Board) -> list[Obstacle]:
    """An obstacle for each of the item's outputs that is archival, and so may not be rebuilt."""
    heads = ((output, board.heads.get(output)) for output in item.outputs)
    return [
        Obstacle(f"{output} is archival", command("why", *output))
        for output, head in heads
        if head and head.is_archival
    ]


@dataclass(frozen=True)
class Admission:
    """The terms on which one command runs items."""

    actor: Actor
    named: bool = False
    """Whether a person named the process, where an update finds the work by itself."""
    force: bool = False
    hold_back: Callable[[Item, Board], list[Obstacle]] | None = None
    """What further holds back work that nobody is watching."""
    seen: Mapping[Collection, int | None] | None = None
    """The versions that a person looked at. Nothing runs on others."""
    comment: str = ""

    def decide(self, item: RunnableItem, board: Board) -> list[Obstacle] | None:
        """What stands in the item's way. An empty list means run it, and None that there is nothing to do."""
        wanted = self.force or item.options.always_due
        if not wanted and board.is_current(item.build_keys):
            return (self.named and archival_outputs(item, board)) or None
        found = self._unseen(item, board) or obstacles(item, board, self.actor)
        if found:
            return found
        if not self.named and item.needs_person(board):
            return [Obstacle("it is done outside, by people", command("start", item.name, item.period))]
        if wanted or any(board.verdict(build_key).cause for build_key in item.build_keys):
            return self.hold_back(item, board) if self.hold_back else []
        # It may read stale sources, and already has: running again would give the same.
        stale = [source for source in board.live_inputs(item) if board.verdict(source).timeliness != CURRENT]
        return [Obstacle(f"{source} is not current", waits_for=source) for source in stale]

    def _unseen(self, item: Item, board: Board) -> list[Obstacle]:
        return [
            Obstacle(
                f"{collection} has changed since you saw it: it has version {board.version(collection)} now"
            )
            for collection, version in (self.seen or {}).items()
            if board.version(collection) != version
            and (collection in item.inputs or collection in item.locks())
        ]
