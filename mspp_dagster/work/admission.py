"""The one answer to "is this due, and may it run now?"."""

from collections.abc import Callable
from dataclasses import dataclass

from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.work.board import Board
from mspp_dagster.work.items import Actor, Item, Obstacle


def command(verb: str, name: str, period: str) -> str:
    """A next step, as the user would type it."""
    return f"mspp {verb} {name}" + (f" -p {period}" if period else "")


def obstacles(item: Item, board: Board, actor: Actor) -> list[Obstacle]:
    found = _archival_outputs(item, board)
    for run in {run.id: run for lock in item.locks() if (run := board.locks.get(lock))}.values():
        who = f"{run.process} {run.period}".rstrip()
        since = f"by {run.actor} on {run.started:%Y-%m-%d at %H:%M} UTC"
        if run.long_term:
            found.append(Obstacle(f"{who} was started {since}", command("finish", run.process, run.period)))
        else:
            found.append(Obstacle(f"it is locked: {who} is running, started {since}"))
    found += item.obstacles(board, actor)
    # A process may be allowed to read stale data, but there must be some.
    unbuilt = (source for source in item.inputs if source not in board.heads)
    return found or [Obstacle(f"{source} has no data yet", waits_for=source) for source in unbuilt]


def _archival_outputs(item: Item, board: Board) -> list[Obstacle]:
    heads = ((output, board.heads.get(output)) for output in item.outputs)
    return [Obstacle(f"{output} is archival") for output, head in heads if head and head.is_archival]


@dataclass(frozen=True)
class Admission:
    """The terms on which one command runs items."""

    actor: Actor
    named: bool = False
    """A person named the process, where an update finds the work by itself."""
    force: bool = False
    restraint: Callable[[Item, Board], list[Obstacle]] | None = None
    """What further holds back work that nobody is watching."""

    def decide(self, item: Item, board: Board) -> list[Obstacle] | None:
        """None when there is nothing to do, else what stands in the way, if anything."""
        wanted = self.force or item.terms.always_due
        if not wanted and board.is_current(item.marks):
            return (self.named and _archival_outputs(item, board)) or None
        found = obstacles(item, board, self.actor)
        if found:
            return found
        if item.terms.manual and not self.named:
            return [Obstacle("it is done outside, by people", command("start", item.name, item.period))]
        if wanted or any(board.verdict(mark).cause for mark in item.marks):
            return self.restraint(item, board) if self.restraint else []
        # It may read stale sources, and already has: running again would give the same.
        stale = [source for source in item.inputs if board.verdict(source).timeliness != CURRENT]
        return [Obstacle(f"{source} is not current", waits_for=source) for source in stale]
