"""What is due and allowed, and still must not run while nobody is watching."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cache

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import ACCEPTED
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.failed_runs import FailedRuns
from mspp_dagster.work.items import Item, Obstacle
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.journal.notes import BuildNotes
from mspp_dagster.work.running.jobs import NO_STORAGE
from mspp_dagster.work.running.leases import now

_DEATHS = 3
"""A run that is killed may have been unlucky. One that is killed this often is the cause."""
_FAILURES = 3
"""From so many in a row, even a change of inputs waits, longer each time: the run itself may be changing
them.
"""
_LONGEST_WAIT = timedelta(hours=6)

Rule = Callable[[Item], Iterator[str]]


class UnattendedRules:
    """The rules that hold work back when no person asked for it.

    Each public method is a rule, and gives the reasons for which it holds an item back.
    """

    def __init__(self, plan: Plan, board: Board, history: History) -> None:
        self._plan = plan
        self._board = board
        self._failed_runs = FailedRuns(history, board)
        self._history = history

    @staticmethod
    def applying(rules: list[Rule]) -> Callable[[Item, Board], list[Obstacle]]:
        """The rules as one function for an admission, which gives the first reason as an obstacle."""

        def obstacles(item: Item, _: Board) -> list[Obstacle]:
            reason = next((reason for rule in rules for reason in rule(item)), None)
            return [Obstacle(reason, item.step())] if reason else []

        return obstacles

    def switched_off(self, item: Item) -> Iterator[str]:
        """Hold back a process that has `auto: false`."""
        if isinstance(item, ProcessItem) and not item.process.auto:
            yield "it has auto: false"

    def unsettled(self, item: Item) -> Iterator[str]:
        """Hold back a load whose files may still be being written."""
        files = item.expected.files() if isinstance(item, ProcessItem) else []
        return (f"{name} may still be being written" for name in files if not self._plan.is_settled(name))

    def failing(self, item: Item) -> Iterator[str]:
        """Hold back what failed or was cancelled on the same inputs, and for a while what keeps failing on
        any.
        """
        # A store that was out of reach says nothing of the process.
        same = [
            run
            for run in self._failed_runs.on_present_inputs(item)
            if not (run.error or "").startswith(NO_STORAGE)
        ]
        if any(run.state == "cancelled" for run in same):
            yield "it was cancelled, and nothing that it uses has changed since"
        elif len(same) >= _DEATHS or any(run.state == "failed" for run in same):
            yield "it failed, and nothing that it uses has changed since"
        failed = [
            run.ended
            for run in self._failed_runs.since_latest_build(item)
            if run.state == "failed" and run.ended
        ]
        if len(failed) >= _FAILURES:
            again = failed[-1] + min(_LONGEST_WAIT, timedelta(minutes=2 ** min(10, len(failed) - _FAILURES)))
            if now() < again:
                yield f"it has failed {len(failed)} times in a row, and is not tried before {again:%H:%M} UTC"

    def failed_under(self, origin: str) -> Rule:
        """A rule that holds back what has just failed in a run with this origin.

        Each target of a process has its own step, and one failure must not be repeated for each.
        """

        def rule(item: Item) -> Iterator[str]:
            if any(
                (run.origin or "").startswith(origin) for run in self._failed_runs.since_latest_build(item)
            ):
                yield "it has just failed for another of its targets"

        return rule

    def older_code(self, item: Item) -> Iterator[str]:
        """Hold back what was built with other code.

        It is for the last good model, where a recipe that differs may be the older of the two.
        """
        if any(
            head.recipe != item.recipe.digest
            for head in filter(None, map(self._board.heads.get, item.build_keys))
        ):
            yield "its code was edited, and the model on disk has errors"

    def accepted_and_edited(self, item: Item) -> Iterator[str]:
        """Hold back the rebuilding of an accepted collection when only code or a variable has changed."""
        board = self._board
        for output in item.outputs:
            if board.statuses(output).get("acceptance") != ACCEPTED:
                continue
            head = board.heads[output]
            moved = [
                (source, head.sources.get(source), board.version(source))
                for source in board.moved_sources(head, item)
            ]
            changed = board.outdated_notes(output, item)
            # A variable is no delivery. It may only be that a person's shell had another value.
            if (head.recipe == item.recipe.digest and not changed) or self._new_data(moved):
                continue
            if not changed:
                yield f"{output} is accepted and only code was edited, so a person must rebuild it"
            elif changed.are_all_variables:
                names = ", ".join(variable.name for variable in changed.watched())
                yield f"{output} is accepted and was built with another {names}, so a person must rebuild it"

    def _new_data(self, moved: list[tuple[Collection, int | None, int | None]]) -> bool:
        """Whether a delivery lies behind any of these changes of version.

        A shared macro may be the only cause.
        """
        seen, versions = set(), cache(self._history.versions)
        while moved:
            change = collection, was, is_now = moved.pop()
            if was and is_now and was != is_now and change not in seen:
                seen.add(change)
                old, new = (versions(collection.dataset)[collection][number - 1] for number in (was, is_now))
                if BuildNotes(old.deliveries).show_other_data(BuildNotes(new.deliveries)):
                    return True
                before = {(source.dataset, source.period): source.version for source in old.sources}
                moved += [
                    (
                        source.collection,
                        before.get((source.dataset, source.period)),
                        source.version,
                    )
                    for source in new.sources
                ]
        return False
