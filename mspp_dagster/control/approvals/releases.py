"""Releases: names that a virtual process gives to versions, for good."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.result_rows import CollectionRow
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import releases
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Obstacle
from mspp_dagster.work.journal.builds import OpenRun
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.journal.history import History


@dataclass(frozen=True)
class Release(CollectionRow):
    """A name that was given to one version of a collection for good, with who gave it and when."""

    dataset: str
    period: str | None
    release: str
    version: int
    at: datetime
    actor: str


def release_name(model: Model, board: Board, pattern: str) -> str:
    """A process's `release` with today's date, in the project's time zone, in place of `{date}`."""
    return pattern.replace(
        "{date}", board.time().astimezone(ZoneInfo(model.settings.timezone)).date().isoformat()
    )


def released_datasets(model: Model) -> set[str]:
    """The datasets that some process releases."""
    releasing = (process for process in model.processes.values() if process.release)
    return {setting.read.dataset for process in releasing for setting in process.settings}


def read_releases(connection: sa.Connection, **where: str) -> list[Release]:
    """The releases whose columns equal `where`, by dataset and period and then oldest first."""
    query = (
        sa.select(releases).filter_by(**where).order_by(releases.c.dataset, releases.c.period, releases.c.at)
    )
    return [
        Release(**{**row, "period": public_period(row["period"])})
        for row in connection.execute(query).mappings()
    ]


def taken_name_obstacles(
    repository: Repository, board: Board, name: str, targets: Sequence[Collection]
) -> Iterator[Obstacle]:
    """An obstacle for each target of which another version already has this release name."""
    with repository.reading() as connection:
        given = [
            labelled
            for target in targets
            for labelled in read_releases(connection, **target._asdict(), release=name)
        ]
    for release in given:
        if release.version != board.version(release.collection):
            yield Obstacle(
                f"version {release.version} of {release.collection} was released as {name} on "
                f"{release.at:%Y-%m-%d}, and a release "
                "never moves. Release the new version under another name"
            )


def is_name_taken(
    model: Model, history: History | None, board: Board, process: Process, target: Collection
) -> bool:
    """Whether the name under which the process would release the target is taken by another version of it."""
    if history is None or process.release is None:
        return False
    return any(
        taken_name_obstacles(history.repository, board, release_name(model, board, process.release), [target])
    )


def add_release(changes: Changes, run: OpenRun, name: str) -> None:
    """Give the release name to each of the run's targets that does not have it yet.

    The run holds the locks of its targets, so their versions are those that it was allowed to release.
    """
    for target in run.locks:
        if not read_releases(changes.connection, **target._asdict(), release=name):
            row = {"release": name, "version": changes.board.version(target)}
            who = {"at": changes.now, "actor": changes.actor.name}
            changes.connection.execute(sa.insert(releases), target._asdict() | row | who)
            changes.note(run, "released", target, **row)
