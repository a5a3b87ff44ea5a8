"""The runs of an item that did not succeed."""

from functools import cached_property

from mspp_dagster.model.definitions import Collection
from mspp_dagster.work.board import Board
from mspp_dagster.work.history import History, Run
from mspp_dagster.work.items import OPENED, Item


class Setbacks:
    """Read with one query, and only if they are asked for."""

    def __init__(self, history: History, board: Board) -> None:
        self._history = history
        self._board = board

    @cached_property
    def _runs(self) -> dict[tuple[str, str], list[Run]]:
        return self._history.setbacks()

    def since_latest_build(self, item: Item) -> list[Run]:
        head = self._board.heads.get(item.marks[0])
        return [
            run for run in self._runs.get((item.name, item.period), ()) if head is None or run.id > head.run
        ]

    def on_present_inputs(self, item: Item) -> list[Run]:
        """Those that had the recipe, files and source versions that a run would have now."""
        sources = {one: self._board.version(one) for one in item.inputs}

        def is_same(run: Run) -> bool:
            opened = {name: item.digest_of(name) for name in run.deliveries if name.startswith(OPENED)}
            return (
                run.recipe == item.recipe.digest
                and run.deliveries == {**item.deliveries(), **opened}
                and sources == {Collection(one.dataset, one.period or ""): one.version for one in run.sources}
            )

        return list(filter(is_same, self.since_latest_build(item)))
