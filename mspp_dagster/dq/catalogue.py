"""The definitions of subjects in the repository: every version, and those that came in messages."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from mspp_dagster.dq.messages.kinds import MessageHeader
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.quality.entries import SubjectEntry, context_statuses, same_name
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import subjects
from mspp_dagster.work.journal.changes import Changes

_LATER = subjects.alias()
_IMPORTED = sa.select(subjects.c.name, subjects.c.version, subjects.c.entry).where(
    subjects.c.time.is_not(None),
    subjects.c.entry.is_not(None),
    ~sa.exists().where(_LATER.c.subject == subjects.c.subject, _LATER.c.version > subjects.c.version),
)


@dataclass(frozen=True)
class Definition:
    """One numbered version of a subject's definition, with who made it and when."""

    name: str
    version: int
    entry: SubjectEntry | None
    """None is a deletion."""
    created: datetime
    actor: str
    initiator: str | None
    time: datetime | None
    """With the initiator, from the message that brought it. None for a model's subject."""


def with_imported(model: Model, repository: Repository) -> Model:
    """The model with the subjects that came in messages.

    The model's own subjects win over imported ones of the same name.
    """
    with repository.reading() as connection:
        rows = connection.execute(_IMPORTED).all()
    if not rows:
        return model
    from mspp_dagster.dq.messages.imported import imported_subject

    found = {
        same_name(name): imported_subject(model, name, version, SubjectEntry.model_validate_json(entry))
        for name, version, entry in rows
        if same_name(name) not in model.subjects
    }
    return with_subjects(model, {**model.subjects, **found})


def with_subjects(model: Model, found: Mapping[str, Subject]) -> Model:
    """The model with these as all its subjects, and with the statuses of their contexts."""
    statuses = {**model.statuses, **context_statuses(subject.entry for subject in found.values())}
    return replace(model, subjects=found, statuses=statuses)


def read_definitions(connection: sa.Connection, key: str) -> list[Definition]:
    """Every version of a subject's definition, oldest first."""
    columns = (subjects.c[name] for name in Definition.__annotations__)
    rows = connection.execute(
        sa.select(*columns).where(subjects.c.subject == key).order_by(subjects.c.version)
    )
    return [
        Definition(**{**row, "entry": row["entry"] and SubjectEntry.model_validate_json(row["entry"])})
        for row in rows.mappings()
    ]


def _latest(connection: sa.Connection, key: str) -> tuple[int, str | None]:
    query = sa.select(subjects.c.version, subjects.c.entry).where(subjects.c.subject == key)
    row = connection.execute(query.order_by(subjects.c.version.desc()).limit(1)).first()
    return (row.version, row.entry) if row else (0, None)


def _text(entry: SubjectEntry) -> str:
    return entry.model_dump_json(by_alias=True, exclude_defaults=True)


def add_definition(
    changes: Changes, name: str, entry: SubjectEntry | None, header: MessageHeader | None = None
) -> int:
    """Store the next version of a subject's definition, or with no entry its deletion, and return its
    number.
    """
    version = _latest(changes.connection, same_name(name))[0] + 1
    row = {"subject": same_name(name), "version": version, "name": name, "entry": entry and _text(entry)}
    sent = {"initiator": header.initiator, "time": header.time} if header else {}
    changes.connection.execute(
        sa.insert(subjects), row | sent | {"created": changes.now, "actor": changes.actor.name}
    )
    changes.note(None, "defined" if entry else "deleted", subject=name, version=version)
    return version


def version_of(changes: Changes, subject: Subject) -> int:
    """The number of a subject's present definition.

    A model's subject gets a new version if it has been edited since the last.
    """
    if subject.imported:
        return subject.imported
    version, stored = _latest(changes.connection, subject.key)
    return version if stored == _text(subject.entry) else add_definition(changes, subject.name, subject.entry)


def as_defined(model: Model, connection: sa.Connection, key: str, version: int) -> Subject:
    """A subject as it was when an assessment was made, for reading that assessment."""
    from mspp_dagster.dq.messages.imported import imported_subject

    definition = read_definitions(connection, key)[version - 1]
    assert definition.entry is not None
    return imported_subject(model, definition.name, version, definition.entry)
