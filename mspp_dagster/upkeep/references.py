"""Whether everything that a row refers to is there. The tables have no foreign keys to see to that."""

import json
import re
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from pydantic import JsonValue

from mspp_dagster.control.processes.publications import CHANNEL, PublicationOrder
from mspp_dagster.storage.home import Home
from mspp_dagster.storage.linkage_tables import linkage
from mspp_dagster.storage.schema import (
    actions,
    assessments,
    corrections,
    heads,
    journal,
    metadata,
    outbox,
    recipes,
    releases,
    runs,
    state,
    subjects,
    submissions,
    versions,
)
from mspp_dagster.storage.warehouse_tables import workflow_files, workflow_offsets, workflows
from mspp_dagster.upkeep.contents import Damage, RepositoryContents
from mspp_dagster.upkeep.keeping import kept_versions
from mspp_dagster.work.items import Recipe

_Columns = list[sa.Column[Any]]


def _version(table: sa.Table) -> _Columns:
    return [table.c.dataset, table.c.period, table.c.version]


_REFERENCES: list[tuple[_Columns, _Columns]] = [
    *(([table.c.run], [runs.c.id]) for table in (heads, versions, journal, assessments, linkage)),
    *((_version(table), _version(versions)) for table in (heads, releases)),
    ([versions.c.dataset, versions.c.period], [heads.c.dataset, heads.c.period]),
    ([runs.c.recipe], [recipes.c.digest]),
    ([assessments.c.subject, assessments.c.definition], [subjects.c.subject, subjects.c.version]),
    ([actions.c.assessment], [assessments.c.id]),
    *(([table.c.workflow], [workflows.c.name]) for table in (workflow_files, workflow_offsets)),
]
_FORMS: dict[sa.Column[Any], Any] = {
    state.c.home: Home,
    state.c.first_destinations: dict[str, str],
    runs.c.locks: list[tuple[str, str]],
    runs.c.on_start: list[tuple[str, str, int | None, str, str | None]],
    recipes.c.parts: dict[str, str],
    journal.c.detail: dict[str, JsonValue],
    subjects.c.entry: dict[str, JsonValue],
    submissions.c.content: JsonValue,
    assessments.c.results: list[tuple[str, str, str | None, str, str | None]],
    assessments.c.measurements: list[tuple[str, str | None, dict[str, JsonValue]]],
    actions.c.messages: list[int],
    corrections.c.key: dict[str, str],
    linkage.c.metrics: list[dict[str, JsonValue]],
    workflows.c.state: dict[str, JsonValue],
    workflow_offsets.c.position: JsonValue,
}


def _row_name(table: sa.Table, key: tuple[Any, ...]) -> str:
    return f"the row ({', '.join(map(str, key))}) of {table.name}"


def malformed_rows(connection: sa.Connection, contents: RepositoryContents) -> list[Damage]:
    """The rows whose JSON or values do not have the form that this release writes."""
    for column, form in _FORMS.items():
        query = sa.select(*column.table.primary_key, column).where(column.is_not(None))
        for *key, text in connection.execute(query.execution_options(yield_per=500)):
            contents.parsed(form, text, _row_name(column.table, tuple(key)))
    for number, body in connection.execute(sa.select(outbox.c.id, outbox.c.body).filter_by(channel=CHANNEL)):
        contents.parsed(PublicationOrder, body, _row_name(outbox, (number,)))
    rows = connection.execute(sa.select(state)).all()
    if len(rows) != 1 or not re.fullmatch("[0-9a-f]{32}", rows[0].identity) or rows[0].revision >> 60:
        return [
            *contents.malformed,
            Damage(state.name, "it must have one row, with the repository's identity"),
        ]
    return contents.malformed


def broken_references(connection: sa.Connection, contents: RepositoryContents) -> Iterator[Damage]:
    """The rows that refer to something missing, or contradict others. No row may be malformed."""
    declared = [
        ([key.parent for key in constraint.elements], [key.column for key in constraint.elements])
        for table in metadata.sorted_tables
        for constraint in table.foreign_key_constraints
    ]
    for own, theirs in (*_REFERENCES, *declared):
        is_there = sa.exists().where(*(left == right for left, right in zip(own, theirs, strict=True)))
        query = sa.select(*own[0].table.primary_key).where(
            *(column.is_not(None) for column in own), ~is_there
        )
        for row in connection.execute(query):
            yield Damage(_row_name(own[0].table, tuple(row)), f"its row of {theirs[0].table.name} is missing")
    yield from _of_runs(connection, contents)
    for digest, parts in connection.execute(sa.select(recipes)):
        if Recipe(json.loads(parts)).digest != digest:
            yield Damage(f"recipe {digest}", "it no longer matches its digest")
    queued = set(connection.scalars(sa.select(outbox.c.id)))
    for number, messages in connection.execute(sa.select(actions.c.id, actions.c.messages)):
        if not queued.issuperset(json.loads(messages)):
            yield Damage(f"action {number}", "its notification is missing from the outbox")
    for dataset, period, version in connection.execute(
        sa.select(heads.c.dataset, heads.c.period, heads.c.version)
    ):
        if version is not None and (later := (dataset, period, version + 1)) in contents.versions:
            yield Damage(_row_name(versions, later), "it is later than the version in place")
    for key, reason in kept_versions(connection, contents, datasets=()).items():
        if key in contents.versions and not contents.is_stored(key) and not reason.is_inherited:
            yield Damage(str(key), f"it has no file, though it {reason.text}")


def _of_runs(connection: sa.Connection, contents: RepositoryContents) -> Iterator[Damage]:
    corrected = set(map(str, connection.scalars(sa.select(corrections.c.id))))
    for number, run in contents.runs.items():
        for key in (*run.sources, *run.outputs):
            if key not in contents.versions:
                yield Damage(f"run {number}", f"{key} is missing from the repository")
        applied = (numbers.split() for numbers in run.notes.corrections().values())
        if not all(map(corrected.issuperset, applied)):
            yield Damage(f"run {number}", "a correction that it applied is missing from the repository")
    builds = {
        *connection.scalars(sa.select(heads.c.run)),
        *(version.run for version in contents.versions.values()),
    }
    for number in sorted(builds & contents.runs.keys()):
        if contents.runs[number].state != "done":
            yield Damage(f"run {number}", "its result is stored, though it did not succeed")
    if max(contents.runs, default=0) > (connection.scalar(sa.select(state.c.last_run)) or 0):
        yield Damage(state.name, "it counts fewer runs than there are")
