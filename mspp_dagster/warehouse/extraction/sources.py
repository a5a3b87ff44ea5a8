"""What a declared source has that is new. Each extract comes with the offset to commit with it."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl

from mspp_dagster.model.definitions import Model
from mspp_dagster.model.tables import ReadOptions
from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.warehouse.extraction.deliveries import has_loaded, waiting_files
from mspp_dagster.warehouse.extraction.files import read_file
from mspp_dagster.warehouse.extraction.following import Position, read_tail, tail_records
from mspp_dagster.warehouse.extraction.records import BROKEN, Extract, RawRecords
from mspp_dagster.warehouse.workflow_store import WorkflowStore

News = Iterator[tuple[Extract, dict[str, Any]]]
"""Extracts, each with the offsets that hold once it is loaded."""


class Sources:
    """Opens the files, followed logs and tables of one workflow as extracts."""

    def __init__(
        self,
        model: Model,
        workflow: Workflow,
        workflow_store: WorkflowStore,
        expected: Callable[[str], list[str]],
    ) -> None:
        self._model, self._workflow, self._workflow_store, self._expected = (
            model,
            workflow,
            workflow_store,
            expected,
        )

    def file(self, source: str, path: Path, name: str) -> Extract:
        """The extract of one whole file."""
        options, remarks = self._workflow.options(source), list[str]()
        chunks = read_file(path, name, options, self._workflow_store.scratch, self._expected(source), remarks)
        was_loaded = bool(self._workflow.source(source).key) and has_loaded(
            self._workflow_store, source, path
        )
        return Extract(
            source, name, chunks, is_whole=True, warnings=remarks, may_be_old=True, was_loaded=was_loaded
        )

    def offsets_of(self, source: str, path: Path) -> dict[str, Any]:
        """The offsets to commit with a snapshot that is loaded by its name, so that no poll offers it
        again after a later one.
        """
        if not self._workflow.source(source).key:
            return {}
        waiting = waiting_files(self._model, self._workflow, source, self._workflow_store, None)
        return {offset: digest for name, offset, digest in waiting if path.samefile(self._model.root / name)}

    def recorded(self, source: str, path: Path, is_whole: bool) -> Extract:
        """Events that a program has handed over, as JSON Lines."""
        name = "the recorded events"
        if path.stat().st_size:
            chunks = read_file(
                path, name, ReadOptions(missing=self._workflow.options(source).missing), path.parent
            )
        else:
            chunks = iter([RawRecords({}, pl.DataFrame(schema={"record": pl.Int64}))] if is_whole else [])
        return Extract(source, name, chunks, is_whole=is_whole, checks_columns=False, may_be_old=True)

    def new_files(self, source: str, quiet: timedelta | None) -> News:
        """An extract for each file of a source that is not loaded, once it has been `quiet`."""
        for name, offset, digest in waiting_files(
            self._model, self._workflow, source, self._workflow_store, quiet
        ):
            yield (
                self.file(source, self._model.root / name, name),
                {offset: digest, "files": self._workflow_store.offsets.get("files", 0) + 1},
            )

    def appended(self, source: str) -> News:
        """The extracts of what has been appended to a followed file."""
        entry, workflow_store, offset = (
            self._workflow.source(source),
            self._workflow_store,
            f"follow {source}",
        )
        name = entry.follow or ""
        while True:
            stored = dict(workflow_store.offsets.get(offset, {}))
            stream = stored.pop("stream", None)
            tail = read_tail(self._model.root / name, Position(**stored), is_table=entry.pattern is None)
            if tail is None:
                return
            stream = stream if tail.start.offset else workflow_store.batch
            records = tail_records(
                tail, name, self._workflow.options(source), entry.pattern, workflow_store.scratch
            )
            chunks = [records] if records.about.height else []
            # A table that lacks a column lacks it in every line, so it waits until the model is mended.
            is_table = not records.is_sparse and records.columns.keys() != {BROKEN}
            gap = (
                f"{name} was replaced, and the file that was being read is not beside it. Lines that it "
                f"gained since the last poll are missed.\n  Next: mspp events load {workflow_store.workflow} "
                f"OLD_FILE --source {source}"
            )
            yield (
                Extract(
                    source,
                    name,
                    chunks,
                    stream,
                    checks_columns=is_table,
                    warnings=(gap,) if tail.follows_gap else (),
                ),
                {offset: asdict(tail.end) | {"stream": stream}},
            )

    def polled(self, source: str) -> News:
        """The extract of a table or a query: all its rows, or those that its cursor does not show to be
        loaded.
        """
        from mspp_dagster.formats.databases.connections import Database
        from mspp_dagster.warehouse.extraction.tables import poll_table

        entry = self._workflow.source(source)
        offset = f"cursor {source} {entry.connection} {entry.table or entry.query} {entry.cursor}"[:500]
        database = Database.named(entry.connection or "", self._model)
        chunks, cursor = poll_table(
            database, entry, self._workflow_store.offsets.get(offset), self._workflow_store.scratch
        )
        yield Extract(source, entry.table or source, chunks, is_whole=not entry.cursor), {offset: cursor}
