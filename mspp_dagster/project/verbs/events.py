"""The process warehouse in Python, as `project.events`."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.workflows.definitions import BUILT_IN, Workflow
from mspp_dagster.project.verbs.event_questions import EventQuestions
from mspp_dagster.project.verbs.workflows import (
    PollOptions,
    find_workflow,
    loading,
    poll_sources,
    publish_copy,
    report_of,
    workflow_store_of,
)
from mspp_dagster.warehouse.definition import log_definition
from mspp_dagster.warehouse.extraction.deliveries import waiting_files
from mspp_dagster.warehouse.report import Loaded, Report
from mspp_dagster.warehouse.workflow_store import is_taken, workflow_lock
from mspp_dagster.work.running.leases import now


class Events(EventQuestions):
    """The verbs of `project.events`, which load and publish events as well as answer questions.

    Wrong arguments raise UsageError. A file or a source that is refused is listed under `failed`.
    """

    def load(
        self,
        workflow: str,
        *files: str | os.PathLike[str],
        source: str | None = None,
        at: datetime | None = None,
        force: bool = False,
    ) -> Report:
        """Load files, or else poll the workflow's sources. `at` is when a snapshot was taken.

        `force` accepts a snapshot that was loaded before and has since been replaced.
        """
        session = self._session()
        found = find_workflow(session, workflow)
        if not files:
            if not found.entry.sources and found.name != BUILT_IN:
                raise UsageError(f"Name the files to load: {workflow} has no sources to poll.")
            loaded = poll_sources(session, found, PollOptions(force=force))
        else:
            name = _source(found, source)
            paths = [_path(session.model.root, Path(file)) for file in files]
            with loading(session, found) as loader:
                for file, path in zip(files, paths, strict=True):
                    extract = replace(loader.sources.file(name, path, str(file)), at=at, is_forced=force)
                    loader.try_to_take(extract, loader.sources.offsets_of(name, path))
            loaded = loader.loaded
        return replace(report_of(session, found), load=loaded)

    def record(
        self,
        workflow: str,
        events: Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        whole: bool = False,
        force: bool = False,
    ) -> Loaded:
        """Load events durably, as if they were one file. `whole` says that they are a complete snapshot.

        `force` accepts one that was loaded before and has since been replaced. If every event is rejected,
        `failed` says so and `reasons` says why.
        """
        session = self._session()
        found = find_workflow(session, workflow)
        name = _source(found, source)
        with loading(session, found) as loader:
            path = loader.workflow_store.scratch / "events.jsonl"
            with path.open("w", encoding="utf-8") as file:
                file.writelines(_json_line(event) for event in events)
            loader.take(replace(loader.sources.recorded(name, path, whole), is_forced=force))
            loader.fail_if_all_rejected("The batch")
        return loader.loaded

    def poll(self, workflow: str | None = None, *, doing: PollOptions | None = None) -> dict[str, Loaded]:
        """Load what the sources have that is new, raise the alerts that are due, and publish."""
        session = self._session()
        chosen = [find_workflow(session, workflow)] if workflow else session.model.workflows.values()
        return {
            chosen_workflow.name: poll_sources(session, chosen_workflow, doing or PollOptions())
            for chosen_workflow in chosen
        }

    def is_loading(self, workflow: str) -> bool:
        """Whether a load is under way, for which another would wait."""
        session = self._session()
        return is_taken(session.store, find_workflow(session, workflow).name)

    def delivery(self, workflow: str) -> str | None:
        """A digest that changes with the files that wait to be loaded, the model and the hour.

        None if no file waits.
        """
        session = self._session()
        found, model = find_workflow(session, workflow), session.model
        workflow_store = workflow_store_of(session, found)
        waiting = [
            file
            for name in found.entry.sources
            for file in waiting_files(model, found, name, workflow_store, model.settings.quiet)
        ]
        described = repr(
            (
                waiting,
                found.entry,
                workflow_store.state.get("reset"),
                workflow_store.offsets.get("files"),
                f"{now():%F %H}",
            )
        )
        return hashlib.sha256(described.encode()).hexdigest()[:32] if waiting else None

    def replay(self, workflow: str) -> Loaded:
        """Try the rejected events again, with the model as it is now."""
        session = self._session()
        with loading(session, find_workflow(session, workflow)) as loader:
            loader.replay()
        return loader.loaded

    def discard_rejects(self, workflow: str) -> int:
        """Delete the rejected events for good. Returns their number."""
        session = self._session()
        found = find_workflow(session, workflow)
        with workflow_lock(session.store, found.name):
            workflow_store = workflow_store_of(session, found)
            count = workflow_store.rows("rejects")
            workflow_store.drop(workflow_store.of("rejects"))
            workflow_store.commit(is_load=False)
        return count

    def reset(self, workflow: str, *, keep_events: bool = False) -> None:
        """Forget a workflow's events and offsets or, with `keep_events`, only how its log was mapped."""
        session = self._session()
        found = find_workflow(session, workflow)
        with workflow_lock(session.store, found.name):
            workflow_store = workflow_store_of(session, found)
            if not keep_events:
                workflow_store.clear()
            elif found.is_mapped or not workflow_store.state.get("definition", "log ").startswith("log "):
                raise UsageError("Only the events of a log can be kept, and only for another log.")
            else:
                workflow_store.state |= {"definition": log_definition(found), "times": {}}
            workflow_store.commit(is_load=False)

    def publish(self, workflow: str, *, connection: str | None = None, schema: str | None = None) -> bool:
        """Bring a workflow's copy in PostgreSQL up to date. Returns False if it was so already."""
        session = self._session()
        return publish_copy(session, find_workflow(session, workflow), connection, schema)


def _source(workflow: Workflow, name: str | None) -> str:
    sources = workflow.entry.sources
    if workflow.name == BUILT_IN:
        raise UsageError(f"The journal feeds {BUILT_IN}. Declare a workflow of your own for other events.")
    if name is not None and name not in sources:
        raise UsageError(f'{workflow.name} has no source "{name}".{suggest(name, sources)}')
    if name is None and workflow.is_mapped and (len(sources) == 1 or not workflow.events.time):
        if len(sources) > 1:
            raise UsageError(f"Say which source the events are from: {', '.join(sources)}.")
        only = next(iter(sources))
        return "" if sources[only].key and workflow.events.time else only
    return name or ""


def _path(root: Path, file: Path) -> Path:
    for path in (file, root / file):
        if path.is_file():
            return path
    raise UsageError(f"There is no file {file}. Nothing was loaded.")


def _json_line(event: Mapping[str, Any]) -> str:
    if not isinstance(event, Mapping):
        raise UsageError("Each event is a mapping from fields to values. Nothing was loaded.")
    filled = {
        name: value for name, value in event.items() if not (isinstance(value, float) and value != value)
    }
    return json.dumps(filled, default=_text) + "\n"


def _text(value: object) -> str | None:
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)  # pandas' missing values
