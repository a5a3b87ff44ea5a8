"""The statuses of each collection, as `mspp status` and the board show them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from mspp_dagster.control.approvals.way_out import WayOut
from mspp_dagster.control.feeds.absences import shown_absence
from mspp_dagster.control.processes.requirements import status_of
from mspp_dagster.control.status.deadlines import is_overdue
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.statuses import BUILT_IN, QUALITY, Timeliness
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.quality_status import all_grades, in_context, worst
from mspp_dagster.work.running.leases import now


@dataclass(frozen=True, slots=True)
class Status:
    """How one collection stands: its timeliness, acceptance and quality, and the version in place."""

    dataset: str
    period: str | None
    timeliness: Timeliness
    acceptance: str
    quality: str
    held_back: bool
    overdue: bool
    """Its deadline has passed and it has no version."""
    absent: str | None
    """Why it is empty, if it was skipped or its optional file has not come."""
    waived: bool
    """Someone has let this version through in spite of its quality."""
    condemned: bool
    """It is current, but is built from a source that its process would refuse today for its quality."""
    version: int | None
    rows: int | None
    own: dict[str, str]
    """The users' own statuses, and the quality in each context."""

    def as_dict(self) -> dict[str, object]:
        """The fields by name, with the users' own statuses beside the others and not under `own`."""
        return {name: getattr(self, name) for name in _FIELDS} | self.own


_FIELDS = [name for name in Status.__annotations__ if name != "own"]


def read_statuses(model: Model, board: Board, collections: Iterable[Collection]) -> list[Status]:
    """The status of each collection, in the order given."""
    own = [name for name in model.statuses if name not in BUILT_IN]
    moment, way_out, rows = now(), WayOut(model, board), []
    for collection in collections:
        head, verdict = board.heads.get(collection), board.verdict(collection)
        value = partial(status_of, model, board, collection)
        grades = all_grades(model, board, collection)
        rows.append(
            Status(
                collection.dataset,
                collection.public_period,
                verdict.timeliness,
                value("acceptance"),
                worst(in_context(grades, QUALITY)) if grades else "none",
                verdict.held_back,
                is_overdue(model, board, collection, moment),
                shown_absence(board, collection),
                any(grade.waived for grade in grades),
                bool(way_out.condemnations(collection)),
                head.version if head else None,
                head.rows if head else None,
                {name: value(name) for name in own},
            )
        )
    return rows
