"""Who had a hand in a collection, and so cannot be the one to approve it."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import journal, runs, versions
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Actor, Obstacle

DELIVERED = "delivered"

_DEEDS = {
    DELIVERED: "delivered",
    "corrected": "corrected",
    "correction withdrawn": "corrected",
    "skipped": "skipped",
}


def self_approval_obstacles(
    repository: Repository, board: Board, actor: Actor, targets: Sequence[Collection]
) -> Iterator[Obstacle]:
    """An obstacle to approving the targets, if the actor had a hand in them.

    Building a target counts, and so does supplying what went into it, up to data that is approved.
    """
    if not actor.name:  # Asked for anyone.
        return
    behind = _unapproved_behind(board, targets)
    by_actor = journal.c.actor.in_(_spellings(repository, actor.name))
    entries = sa.select(journal.c.dataset, journal.c.period, journal.c.event).where(
        by_actor, journal.c.event.in_(_DEEDS)
    )
    # The journal names whoever finished a long-term run, who need not have started it.
    made = (
        sa.select(versions.c.dataset, versions.c.period, versions.c.version, runs.c.long_term)
        .join_from(versions, runs, runs.c.id == versions.c.run)
        .join(journal, sa.and_(journal.c.run == runs.c.id, journal.c.event.in_(["started", "finished"])))
        .where(
            by_actor, sa.or_(runs.c.long_term, versions.c.dataset.in_({target.dataset for target in targets}))
        )
    )
    with repository.reading() as connection:
        deeds = {Collection(*row[:2]): _DEEDS[row.event] for row in connection.execute(entries)}
        for dataset, period, version, long_term in connection.execute(made):
            collection = Collection(dataset, period)
            if version == board.version(collection) and (long_term or collection in targets):
                deeds[collection] = "collected" if long_term else "built"
    for collection in behind:
        if collection in deeds:
            yield Obstacle(f"{actor.name} {deeds[collection]} {collection}, so someone else must approve it")
            return


def _spellings(repository: Repository, name: str) -> list[str]:
    """The journal's spellings of a person's name, in any case.

    A database's own lower() may know only ASCII.
    """
    with repository.reading() as connection:
        known = connection.scalars(sa.select(journal.c.actor).distinct())
        return [actor for actor in known if actor.lower() == name.lower()]


def _unapproved_behind(board: Board, targets: Sequence[Collection]) -> list[Collection]:
    found, known = list(targets), set(targets)
    for collection in found:
        head = board.heads.get(collection)
        for source in head.sources if head else ():
            if source not in known and "acceptance" not in board.statuses(source):
                known.add(source)
                found.append(source)
    return found
