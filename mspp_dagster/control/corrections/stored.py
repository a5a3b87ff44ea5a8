"""Corrections in the repository."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.result_rows import CollectionRow
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import corrections
from mspp_dagster.work.journal.changes import Changes

Key = Mapping[str, str]


class Conflict(NamedTuple):
    """Why a correction no longer fits the delivered data."""

    why: str
    has_value: bool = False
    """Whether the record and the column are there, so that the value can be corrected again."""
    delivered: str | None = None


@dataclass(frozen=True)
class Correction(CollectionRow):
    """A change to one value of one record, with who made it and why. Its values are given as text."""

    id: int
    dataset: str
    period: str | None
    key: Key
    column: str
    delivered: str | None
    old: str | None
    new: str | None
    reason: str
    actor: str
    at: datetime
    state: str
    """in_force, conflict, withdrawn or replaced."""
    conflict: Conflict | None

    @property
    def is_active(self) -> bool:
        """Whether it has been neither withdrawn nor replaced. One that is in conflict is still active."""
        return self.state in ("in_force", "conflict")


def record_name(key: Mapping[str, str | None]) -> str:
    """A record's key as messages show it, like `region=02, year=2024`."""
    return ", ".join(f"{name}={value}" for name, value in key.items())


def cell_of(key: Key, column: str) -> tuple[frozenset[tuple[str, str]], str]:
    """What identifies one value of one record, whatever the case and order of the columns' names."""
    return frozenset((name.lower(), value) for name, value in key.items()), column.lower()


def corrections_in_force(repository: Repository) -> dict[Collection, str]:
    """The numbers of each collection's corrections that have not ended, joined by spaces.

    A collection whose corrections have all ended has the empty text.
    """
    found: dict[Collection, list[str]] = {}
    query = sa.select(corrections.c.dataset, corrections.c.period, corrections.c.id, corrections.c.ended)
    with repository.reading() as connection:
        for dataset, period, number, ended in connection.execute(query.order_by(corrections.c.id)):
            found.setdefault(Collection(dataset, period), []).extend([] if ended else [str(number)])
    return {collection: " ".join(numbers) for collection, numbers in found.items()}


def read_corrections(connection: sa.Connection, **where: str) -> list[Correction]:
    """The corrections whose columns equal `where`, ended ones too, oldest first."""
    found = []
    for row in connection.execute(
        sa.select(corrections).filter_by(**where).order_by(corrections.c.id)
    ).mappings():
        values = {name: value for name, value in row.items() if name != "ended"}
        conflict = Conflict(**json.loads(row["conflict"])) if row["conflict"] and not row["ended"] else None
        state = row["ended"] or ("conflict" if conflict else "in_force")
        parsed = {"period": public_period(row["period"]), "key": json.loads(row["key"]), "conflict": conflict}
        found.append(Correction(**values | parsed, state=state))
    return found


def with_numbers(repository: Repository, collection: Collection, numbers: str) -> list[Correction]:
    """The collection's corrections that have these numbers, which are joined by spaces as a build notes
    them.
    """
    wanted = set(map(int, numbers.split()))
    with repository.reading() as connection:
        return [
            correction
            for correction in read_corrections(connection, **collection._asdict())
            if correction.id in wanted
        ]


def _update(changes: Changes, column: str, values: Mapping[int, str | None]) -> None:
    if values:
        update = sa.update(corrections).where(corrections.c.id == sa.bindparam("number"))
        changes.connection.execute(
            update, [{"number": number, column: value} for number, value in values.items()]
        )


def end_corrections(changes: Changes, ended: Iterable[Correction], how: str) -> None:
    """Mark corrections as ended. `how` is `withdrawn` or `replaced`."""
    _update(changes, "ended", {correction.id: how for correction in ended})


def note_conflicts(changes: Changes, collection: Collection, conflicts: Mapping[int, Conflict]) -> None:
    """Store the conflicts of a collection's corrections, by number, in place of those that were noted
    before.
    """
    changes.connection.execute(sa.update(corrections).filter_by(**collection._asdict()).values(conflict=None))
    _update(
        changes,
        "conflict",
        {number: json.dumps(conflict._asdict()) for number, conflict in conflicts.items()},
    )


class Edit(NamedTuple):
    """A change to one value of one record that is not yet recorded as a correction."""

    key: Key
    column: str
    old: str | None
    new: str | None
    reason: str


def add_corrections(changes: Changes, collection: Collection, edits: Sequence[Edit]) -> list[Correction]:
    """Record edits as corrections, with a journal entry for each, and return them.

    One replaces an earlier correction of the same value, and so settles its conflict.
    """
    before = read_corrections(changes.connection, **collection._asdict())
    active = {
        cell_of(correction.key, correction.column): correction
        for correction in before
        if correction.is_active
    }
    rows, replaced = [], []
    for edit in edits:
        delivered = edit.old
        if earlier := active.get(cell_of(edit.key, edit.column)):
            replaced.append(earlier)
            settles = earlier.conflict is not None and earlier.conflict.has_value
            delivered = earlier.conflict.delivered if earlier.conflict and settles else earlier.delivered
            edit = edit._replace(old=delivered) if settles else edit
        who = {"actor": changes.actor.name, "at": changes.now, "delivered": delivered}
        rows.append(collection._asdict() | edit._asdict() | who | {"key": json.dumps(edit.key)})
        changes.note(
            None,
            "corrected",
            collection,
            record=record_name(edit.key),
            column=edit.column,
            old=edit.old,
            new=edit.new,
            reason=edit.reason,
        )
    end_corrections(changes, replaced, "replaced")
    if rows:
        changes.connection.execute(sa.insert(corrections), rows)
    return read_corrections(changes.connection, **collection._asdict())[len(before) :]
