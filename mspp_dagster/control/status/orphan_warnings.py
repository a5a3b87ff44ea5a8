"""What the repository holds that an edit of the model has left behind."""

from collections.abc import Iterator

from mspp_dagster.model.definitions import Model
from mspp_dagster.work.due.admission import ending_step
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import command


def stranded_runs(board: Board) -> Iterator[str]:
    """A warning for each open long-term run whose targets no external process writes any more."""
    for run in board.runs.values():
        if run.long_term and (step := ending_step(run, board)) == command("cancel", run.process, run.period):
            yield f"{run} is open, but no external process writes its targets any more. Next: {step}"


def dropped_approvals(model: Model, board: Board) -> Iterator[str]:
    """A warning for each dataset that has left the model with accepted, archival or corrected data.

    That is worth saying when a dataset is first built: it may be one of these under a new name.
    """
    left = [
        (collection.dataset, head)
        for collection, head in board.heads.items()
        if collection.dataset not in model.datasets
    ]
    dropped = {name: "corrected" for name, head in left if head.notes.corrections().get(name)}
    dropped |= {name: "accepted or archival" for name, head in left if "acceptance" in head.statuses}
    for name, kind in sorted(dropped.items()):
        yield (
            f"{name} has {kind} data, but is no longer in the model. Its data is kept "
            f"under that name. If it was renamed, give the new dataset renamed_from: {name}."
        )
