"""The runs of an item that did not succeed."""

from functools import cached_property

from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Item
from mspp_dagster.work.journal.history import History, Run
from mspp_dagster.work.journal.notes import BuildNotes


class FailedRuns:
    """The failed, abandoned and cancelled runs of all items, read with one query when first asked for."""

    def __init__(self, history: History, board: Board) -> None:
        self._history = history
        self._board = board

    @cached_property
    def _runs(self) -> dict[tuple[str, str], list[Run]]:
        return self._history.failed_runs()

    def since_latest_build(self, item: Item) -> list[Run]:
        """The item's runs that did not succeed since it was last built, oldest first."""
        head = self._board.heads.get(item.build_keys[0])
        return [
            run for run in self._runs.get((item.name, item.period), ()) if head is None or run.id > head.run
        ]

    def on_present_inputs(self, item: Item) -> list[Run]:
        """The item's failures since its latest build that had the same inputs as a run would have now."""
        return [run for run in self.since_latest_build(item) if had_present_inputs(run, item, self._board)]


def had_present_inputs(run: Run, item: Item, board: Board) -> bool:
    """Whether a run had the recipe, the files and the source versions that one would have now."""
    noted, present = BuildNotes(run.deliveries), item.present_notes()
    states = {watched: item.state_of(watched) for watched in noted.watched()}
    present |= BuildNotes.of_watched(
        {watched: state for watched, state in states.items() if state is not None}
    )
    if noted.is_refusal:
        present |= BuildNotes.of_refusal(item.grounds_of_refusal())
    used = {source.collection: source.version for source in run.sources}
    return run.recipe == item.recipe.digest and noted == present and used == board.source_versions(item)
