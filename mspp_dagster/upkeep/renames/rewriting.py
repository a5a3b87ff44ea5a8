"""Changes a dataset's name wherever the repository holds it. Stored files keep their paths."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from mspp_dagster.control.processes.publications import CHANNEL
from mspp_dagster.dq.messages.imported import imported_subject
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.linkage.pairs import KIND as LINKAGE
from mspp_dagster.model.quality.entries import SubjectEntry
from mspp_dagster.storage.schema import heads, journal, metadata, outbox, recipes, runs, state, subjects
from mspp_dagster.work.items import Recipe
from mspp_dagster.work.journal.notes import BuildNotes
from mspp_dagster.work.notifications.outbox import IS_UNDELIVERED

_OF_COLLECTIONS = ("locks", "on_start", "sources", "outputs")
"""Columns of a run, each a list of lists that start with a dataset."""
_READS, _SETS = "the list of reads", "what the process sets"
_CODE = re.compile(r"the (query( for \w+)?|function's name|command|rules)")


class Renaming:
    """The rewriting of one dataset's name in every row and recipe, within the caller's transaction."""

    def __init__(self, connection: sa.Connection, old: str, new: str) -> None:
        self._connection, self._old, self._new = connection, old, new
        self._leading = re.compile(rf"^{re.escape(old)}\b")
        self._part = re.compile(
            rf"(the (query for|(declared columns|key|source|file name|read options) of)) {old}"
        )

    def rewrite(self, model: Model | None = None) -> None:
        """Put the new name wherever the old one is stored.

        `model` has the dataset under its new name. Without it, the history is only put aside.
        """
        execute = self._connection.execute
        self._loads_too = model is None or f"load_{self._old}" not in model.processes
        for table in metadata.sorted_tables:
            for column in (
                candidate for candidate in table.columns if candidate.name.rpartition("_")[2] == "dataset"
            ):
                self._rename_values(column, self._dataset)
        for column in (runs.c.process, journal.c.process):
            self._rename_values(column, self._process)
        self._rewrite_runs(self._rewrite_recipes())
        execute(sa.update(heads).values(revision=sa.select(state.c.revision).scalar_subquery()))
        waiting = sa.select(outbox.c.id, outbox.c.body).where(outbox.c.channel == CHANNEL, IS_UNDELIVERED)
        for number, body in execute(waiting).all():
            order = json.loads(body)
            body = json.dumps(order | {"dataset": self._dataset(order["dataset"])})
            execute(sa.update(outbox).filter_by(id=number).values(body=body))
        if model is not None:
            self._rewrite_subjects(model)

    def _dataset(self, name: str) -> str:
        """A dataset's name after the rename, also within the build key of a linkage pair."""
        kind, _, pair = name.partition(":")
        if kind == LINKAGE and pair:
            return f"{kind}:{'.'.join(map(self._dataset, pair.split('.')))}"
        return self._new if name == self._old else name

    def _process(self, name: str) -> str:
        if name == f"load_{self._old}" and self._loads_too:
            return f"load_{self._new}"
        return self._dataset(name) if ":" in name else name

    def _rename_values(self, column: sa.Column[Any], renamed: Callable[[str], str]) -> None:
        found = sa.select(column).distinct().where(column.contains(self._old, autoescape=True))
        for name in self._connection.scalars(found).all():
            if renamed(name) != name:
                self._connection.execute(
                    sa.update(column.table).where(column == name).values({column: renamed(name)})
                )

    def _rewrite_recipes(self) -> dict[str, str]:
        """Each as it would be had the dataset always had its new name. Returns the digests that change."""
        stored = {row.digest: row.parts for row in self._connection.execute(sa.select(recipes))}
        changed = {}
        for digest, text in list(stored.items()):
            recipe = Recipe(self._parts(json.loads(text)))
            if recipe.digest not in stored:
                stored[recipe.digest] = recipe.text
                self._connection.execute(sa.insert(recipes).values(digest=recipe.digest, parts=recipe.text))
            if recipe.digest != digest:
                changed[digest] = recipe.digest
        return changed

    def _parts(self, parts: dict[str, str]) -> dict[str, str]:
        renamed = {
            f"{match[1]} {self._new}" if (match := self._part.fullmatch(name)) else name: text
            for name, text in parts.items()
        }
        if _READS in parts:
            reads = [self._leading.sub(self._new, line) for line in parts[_READS].splitlines()]
            # Recorded code knows the source by its old name, which stays as the alias.
            if not any(map(_CODE.fullmatch, parts)):
                reads = [
                    re.sub(rf"^({self._new}\b.* as ){self._old}$", rf"\g<1>{self._new}", read)
                    for read in reads
                ]
            # A subject's first read is what it judges, so only a process has them in order.
            renamed[_READS] = "\n".join(reads if "the rules" in parts else sorted(reads))
        if _SETS in parts:
            settings = json.loads(parts[_SETS]).items()
            sets = {
                value: sorted(self._leading.sub(self._new, item) for item in group)
                for value, group in settings
            }
            renamed[_SETS] = json.dumps(sets, sort_keys=True)
        return renamed

    def _rewrite_runs(self, digests: dict[str, str]) -> None:
        columns, changed = ["id", "recipe", "deliveries", *_OF_COLLECTIONS], []
        for row in self._connection.execute(sa.select(*(runs.c[name] for name in columns))).mappings():
            new = {**row, "recipe": digests.get(row["recipe"], row["recipe"])}
            for name in (name for name in _OF_COLLECTIONS if self._old in (row[name] or "")):
                new[name] = json.dumps(
                    [[self._dataset(first), *rest] for first, *rest in json.loads(row[name])]
                )
            if self._old in row["deliveries"]:
                notes, has_outputs = BuildNotes.from_json(row["deliveries"]), row["outputs"] != "[]"
                new["deliveries"] = notes.renamed(self._old, self._new, has_outputs).as_json()
            if new != dict(row):
                changed.append({"run": new.pop("id"), **new})
        if changed:
            self._connection.execute(sa.update(runs).where(runs.c.id == sa.bindparam("run")), changed)

    def _rewrite_subjects(self, model: Model) -> None:
        """An imported subject is in no file that the user could edit, and must go on judging the dataset."""
        before = replace(model.datasets[self._new], name=self._old)
        then = replace(model, datasets={**model.datasets, self._old: before})
        for row in self._connection.execute(sa.select(subjects).where(subjects.c.entry.is_not(None))).all():
            reads = imported_subject(
                then, row.name, row.version, SubjectEntry.model_validate_json(row.entry)
            ).reads
            if any(read.dataset == self._old for read in reads):
                spelled = [replace(read, dataset=self._dataset(read.dataset)).in_full for read in reads]
                this = sa.update(subjects).filter_by(subject=row.subject, version=row.version)
                self._connection.execute(
                    this.values(entry=json.dumps(json.loads(row.entry) | {"reads": spelled}))
                )
