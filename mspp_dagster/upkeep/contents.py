"""What the rows of a repository say of versions, builds and files. A row that makes no sense is named."""

import re
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple

import sqlalchemy as sa
from pydantic import AfterValidator, BaseModel, StringConstraints, TypeAdapter, ValidationError

from mspp_dagster.dq.messages.submissions import EVALUATIONS
from mspp_dagster.model.definitions import Collection
from mspp_dagster.storage import schema
from mspp_dagster.storage.copies.backup_files import is_inside
from mspp_dagster.storage.store import COPIES
from mspp_dagster.storage.warehouse_tables import workflow_files
from mspp_dagster.work.journal.notes import BuildNotes

_NAMED_BY_ROWS = re.compile(r"[^.]+|quality\.details|uncorrected\.data|events\..+")
_CHECKSUM = re.compile(r"[0-9a-f]{32}([0-9a-f]{32})?")


@dataclass(frozen=True)
class Damage:
    """Something stored that is missing, altered or unreadable, and what is wrong with it."""

    what: str
    """Such as "version 2 of births 2014-Q1"."""
    problem: str
    file: str | None = None
    """Its path in the store."""

    def __str__(self) -> str:
        return f"{self.what}: {self.problem}"


class VersionKey(NamedTuple):
    """What names one version: its dataset, period and number."""

    dataset: str
    period: str
    version: int

    def __str__(self) -> str:
        return f"version {self.version} of {self.collection}"

    @property
    def collection(self) -> Collection:
        """The dataset and period that it is a version of."""
        return Collection(self.dataset, self.period)


class StoredVersion(NamedTuple):
    """What the repository's row says of a version: the run that made it, its files and its statuses."""

    run: int
    files: dict[str, str]
    """Empty once it is pruned."""
    statuses: dict[str, str]


class StoredRun(NamedTuple):
    """What the repository's row says of a run: how it ended, and the versions that it read and wrote."""

    state: str
    sources: list[VersionKey]
    outputs: list[VersionKey]
    notes: BuildNotes
    recipe: str


class NamedFile(NamedTuple):
    """A file that the store must have: its checksum, and what it belongs to, in words."""

    checksum: str
    """The whole of it or, for a file that only its name vouches for, its start."""
    owner: str


def _in_store(name: str) -> str:
    if name.count("/") != 1 or not is_inside(name):
        raise ValueError(name)
    return name


_Files = dict[
    Annotated[str, AfterValidator(_in_store)], Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]
]


class _Part(BaseModel):
    """A stored part of an assessment, of which only the files matter here."""

    files: dict[str, _Files]


_adapter = cache(TypeAdapter[Any])


def self_named(name: str) -> NamedFile | None:
    """A file that no row names but whose name is its checksum, such as a script's copy. None for others."""
    subfolder, _, rest = name.partition("/")
    digest = rest.partition(".")[0]
    if (
        _NAMED_BY_ROWS.fullmatch(subfolder)
        or not _CHECKSUM.fullmatch(digest)
        or "/" in rest
        or not is_inside(name)
    ):
        return None
    return NamedFile(digest, "the copy of a file that a process used")


class RepositoryContents:
    """All the versions and runs of a repository, with the files that they need, read at one moment."""

    def __init__(self, connection: sa.Connection, as_if_pruned: Set[VersionKey] = frozenset()) -> None:
        self.malformed: list[Damage] = []
        self.versions = dict(self._versions(connection))
        self.runs = dict(self._runs(connection))
        self.files: dict[str, NamedFile] = {}
        """All that must be in the store."""
        self.spent: set[str] = set()
        """Files that only pruned versions had, such as the uncorrected data that they came from."""
        for key in as_if_pruned:
            self.spent.update(self.versions[key].files)
            self.versions[key] = self.versions[key]._replace(files={})
        for key, version in self.versions.items():
            self._name(version.files, str(key))
        self._name_uncorrected()
        self._name_used_copies(connection)
        self._name_quality(connection)
        for row in connection.execute(sa.select(workflow_files)):
            owner = f"the {row.relation} of workflow {row.workflow}"
            self._name(self.parsed(_Files, {row.path: row.checksum}, owner) or {}, owner)
        self.spent -= self.files.keys()

    def is_stored(self, key: VersionKey) -> bool:
        """Whether a version exists and has not been pruned."""
        return key in self.versions and bool(self.versions[key].files)

    def parsed(self, form: Any, value: object, owner: str) -> Any:
        """The JSON or the value in the given form.

        If it has another, None, and the row is noted as malformed.
        """
        adapter = _adapter(form)
        try:
            return adapter.validate_json(value) if isinstance(value, str) else adapter.validate_python(value)
        except ValidationError:
            self.malformed.append(Damage(owner, "its row in the repository cannot be read"))
            return None

    def _name(self, files: dict[str, str], owner: str) -> None:
        for name, digest in files.items():
            self.files.setdefault(name, NamedFile(digest, owner))

    def _versions(self, connection: sa.Connection) -> Iterator[tuple[VersionKey, StoredVersion]]:
        for row in connection.execute(sa.select(schema.versions)):
            key = VersionKey(row.dataset, row.period, row.version)
            if parts := self.parsed(
                tuple[_Files, dict[str, str]], f"[{row.files}, {row.statuses}]", str(key)
            ):
                yield key, StoredVersion(row.run, *parts)

    def _runs(self, connection: sa.Connection) -> Iterator[tuple[int, StoredRun]]:
        form = tuple[list[VersionKey], list[VersionKey], dict[str, str]]
        columns = (
            schema.runs.c[name] for name in ("id", "state", "sources", "outputs", "deliveries", "recipe")
        )
        for number, state, sources, outputs, notes, recipe in connection.execute(sa.select(*columns)):
            if parts := self.parsed(form, f"[{sources}, {outputs or '[]'}, {notes}]", f"run {number}"):
                # Version 0 stands for a source that had no data.
                used = [source for source in parts[0] if source.version]
                yield number, StoredRun(state, used, parts[1], BuildNotes(parts[2]), recipe)

    def _name_uncorrected(self) -> None:
        for number, run in self.runs.items():
            for output in run.outputs:
                if noted := run.notes.uncorrected_json(output.dataset):
                    files = self.parsed(_Files, noted, f"run {number}") or {}
                    if self.is_stored(output):
                        self._name(files, f"the uncorrected data of {output}")
                    else:
                        self.spent.update(files)

    def _name_used_copies(self, connection: sa.Connection) -> None:
        """Those that were made, and that a version with data needs to be reproduced."""
        if not (unclaimed := set(connection.scalars(sa.select(schema.used_copies.c.digest)))):
            return
        recipes = {}
        for digest, text in connection.execute(sa.select(schema.recipes)):
            with suppress(ValidationError):  # It is named among the malformed rows.
                recipes[digest] = _adapter(dict[str, str]).validate_json(text)
        for run in self.runs.values():
            if output := next(filter(self.is_stored, run.outputs), None):
                for name, digest in (
                    *recipes.pop(run.recipe, {}).items(),
                    *run.notes.project_files().items(),
                ):
                    if digest in unclaimed and _CHECKSUM.fullmatch(digest):
                        unclaimed.remove(digest)
                        owner = f"the copy of {name}, which {output} used"
                        self._name({f"{COPIES}/{digest}": digest}, owner)

    def _name_quality(self, connection: sa.Connection) -> None:
        made, sent = schema.assessments.c, schema.submissions.c
        for noun, query in (
            ("assessment", sa.select(made.id, made.subject, made.period, made.parts)),
            (
                "message",
                sa.select(sent.id, sent.subject, sent.period, "[" + sent.content + "]").where(
                    sent.kind == EVALUATIONS
                ),
            ),
        ):
            for number, subject, period, parts in connection.execute(query):
                owner = f"{noun} {number} of {subject} {period}".rstrip()
                for part in self.parsed(list[_Part], parts, owner) or ():
                    for files in part.files.values():
                        self._name(files, owner)
