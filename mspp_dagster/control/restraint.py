"""What is due and allowed, and still must not run while nobody is watching."""

from collections.abc import Iterator

from mspp_dagster.control.plan import Plan
from mspp_dagster.control.process_items import ProcessItem
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import ACCEPTED
from mspp_dagster.work.admission import command
from mspp_dagster.work.board import Board
from mspp_dagster.work.items import Item, Obstacle
from mspp_dagster.work.setbacks import Setbacks
from mspp_dagster.work.timeliness import Cause

_INTERRUPTIONS = 3
"""A run that is killed may have been unlucky. One that is killed this often is the cause."""


class Restraint:
    """A schedule is a person's standing order: it runs `auto: false` processes and tries failures again."""

    def __init__(self, plan: Plan, setbacks: Setbacks, scheduled: bool, model_is_old: bool) -> None:
        self._model_is_old = model_is_old
        self._plan = plan
        self._setbacks = setbacks
        self._scheduled = scheduled

    def __call__(self, item: Item, board: Board) -> list[Obstacle]:
        step = command("run", item.name, item.period)
        held = keep_newer_code(item, board) if self._model_is_old else []
        return held or [Obstacle(reason, step) for reason in self._reasons(item, board)]

    def _reasons(self, item: Item, board: Board) -> Iterator[str]:
        assert isinstance(item, ProcessItem)
        for output in item.outputs:
            if board.statuses(output).get("acceptance") == ACCEPTED and _only_edited(item, output, board):
                yield f"{output} is accepted and only its code was edited, so a person must rebuild it"
        if not self._scheduled:
            if not item.process.auto:
                yield "it has auto: false"
                return
            setbacks = self._setbacks.on_present_inputs(item)
            if len(setbacks) >= _INTERRUPTIONS or any(run.state == "failed" for run in setbacks):
                yield "it failed, and nothing that it uses has changed since"
                return
        for name in item.files():
            if not self._plan.is_settled(name):
                yield f"{name} may still be being written"


def keep_newer_code(item: Item, board: Board) -> list[Obstacle]:
    """On the last good model, a recipe that differs may be the older of the two."""
    heads = filter(None, map(board.heads.get, item.marks))
    if any(head.recipe != item.recipe.digest for head in heads):
        return [Obstacle("its code was edited, and the model on disk has errors", "mspp validate")]
    return []


def _only_edited(item: Item, output: Collection, board: Board) -> bool:
    return board.verdict(output).cause is Cause.RECIPE and not board.changed_files(output, item)
