"""The process warehouse in Python, as `project.events`."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mspp_dagster.errors import RunError, UsageError, suggest
from mspp_dagster.model import selection
from mspp_dagster.model.document import Place
from mspp_dagster.model.periods import parse_period
from mspp_dagster.model.workflows.definitions import BUILT_IN, Workflow
from mspp_dagster.model.workflows.entries import WorkflowEntry
from mspp_dagster.session import Session, deliver_outbox
from mspp_dagster.warehouse.definition import log_definition, outdated_log
from mspp_dagster.warehouse.extraction.deliveries import unread_sources, waiting_files
from mspp_dagster.warehouse.report import Loaded, Report, read_report
from mspp_dagster.warehouse.shelf import Shelf, is_taken, turn
from mspp_dagster.work.holders import now

if TYPE_CHECKING:
    from mspp_dagster.storage.rows import Rows
    from mspp_dagster.warehouse.analysis.instances import Timeline
    from mspp_dagster.warehouse.analysis.lateness import Lateness
    from mspp_dagster.warehouse.analysis.slas import Standing
    from mspp_dagster.warehouse.loading import Loader
    from mspp_dagster.warehouse.mappings.explaining import Explanation
    from mspp_dagster.warehouse.star import Star

Found = list[dict[str, Any]]
Where = Mapping[str, str] | None


@dataclass(frozen=True)
class Round:
    """What a poll does besides following logs and the journal. An orchestrator spreads these out."""

    files: bool = True
    tables: bool = True
    upkeep: bool = True
    """Look for SLAs that the passing of time has breached, and publish."""
    unattended: bool = False
    """A file waits until it has gone quiet."""


class Events:
    """Wrong arguments raise UsageError. A file or a source that is refused is listed under `failed`."""

    def __init__(self, session: Callable[[], Session]) -> None:
        self._session = session

    def load(
        self,
        workflow: str,
        *files: str | os.PathLike[str],
        source: str | None = None,
        at: datetime | None = None,
    ) -> Report:
        """Load files, or else poll the workflow's sources. `at` is when a snapshot was taken."""
        session = self._session()
        found = _find(session, workflow)
        if not files:
            if not found.entry.sources and found.name != BUILT_IN:
                raise UsageError(f"Name the files to load: {workflow} has no sources to poll.")
            loaded = _poll(session, found, Round())
        else:
            name = _source(found, source)
            paths = [_path(session.model.root, Path(file)) for file in files]
            with _loading(session, found) as loader:
                for file, path in zip(files, paths, strict=True):
                    loader.try_to_take(replace(loader.sources.file(name, path, str(file)), at=at))
            loaded = loader.loaded
        return replace(_report(session, found), load=loaded)

    def record(
        self,
        workflow: str,
        events: Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        whole: bool = False,
    ) -> Loaded:
        """Load events durably, as if they were one file. `whole` says that they are a complete snapshot."""
        session = self._session()
        found = _find(session, workflow)
        name = _source(found, source)
        with _loading(session, found) as loader:
            path = loader.shelf.scratch / "events.jsonl"
            with path.open("w", encoding="utf-8") as file:
                file.writelines(_json_line(event) for event in events)
            loader.take(loader.sources.recorded(name, path, whole))
        return loader.loaded

    def poll(self, workflow: str | None = None, *, doing: Round | None = None) -> dict[str, Loaded]:
        """Load what the sources have that is new, raise the alerts that are due, and publish."""
        session = self._session()
        chosen = [_find(session, workflow)] if workflow else session.model.workflows.values()
        return {one.name: _poll(session, one, doing or Round()) for one in chosen}

    def is_loading(self, workflow: str) -> bool:
        """Whether a load is under way, for which another would wait."""
        session = self._session()
        return is_taken(session.store, _find(session, workflow).name)

    def delivery(self, workflow: str) -> str | None:
        """If files of its sources wait to be loaded, a mark that changes with them, the model and the hour."""
        session = self._session()
        found, model = _find(session, workflow), session.model
        shelf = _shelf(session, found)
        waiting = [
            one
            for name in found.entry.sources
            for one in waiting_files(model, found, name, shelf, model.settings.quiet)
        ]
        mark = repr(
            (waiting, found.entry, shelf.state.get("reset"), shelf.offsets.get("files"), f"{now():%F %H}")
        )
        return hashlib.sha256(mark.encode()).hexdigest()[:32] if waiting else None

    def replay(self, workflow: str) -> Loaded:
        """Try the rejected events again, with the model as it is now."""
        session = self._session()
        with _loading(session, _find(session, workflow)) as loader:
            loader.replay()
        return loader.loaded

    def discard_rejects(self, workflow: str) -> int:
        """Delete the rejected events for good. Returns their number."""
        session = self._session()
        found = _find(session, workflow)
        with turn(session.store, found.name):
            shelf = _shelf(session, found)
            count = shelf.rows("rejects")
            shelf.drop(shelf.of("rejects"))
            shelf.commit(is_load=False)
        return count

    def reset(self, workflow: str, *, keep_events: bool = False) -> None:
        """Forget a workflow's events and offsets or, with `keep_events`, only how its log was mapped."""
        session = self._session()
        found = _find(session, workflow)
        with turn(session.store, found.name):
            shelf = _shelf(session, found)
            if not keep_events:
                shelf.clear()
            elif found.is_mapped or not shelf.state.get("definition", "log ").startswith("log "):
                raise UsageError("Only the events of a log can be kept, and only for another log.")
            else:
                shelf.state |= {"definition": log_definition(found), "times": {}}
            shelf.commit(is_load=False)

    def report(self, workflow: str) -> Report:
        session = self._session()
        return _report(session, _find(session, workflow))

    def rejects(self, workflow: str, *, limit: int | None = None) -> Found:
        from mspp_dagster.warehouse.analysis.rejects import read_rejects
        from mspp_dagster.warehouse.relations import Relations

        session = self._session()
        return read_rejects(Relations(_caught_up(session, _find(session, workflow))), limit)

    def measures(
        self,
        workflow: str | None = None,
        *,
        by: Sequence[str] = (),
        where: Where = None,
        rollup: bool = False,
    ) -> Found:
        """Without a workflow, of all the declared ones, by workflow first."""
        from mspp_dagster.warehouse.analysis.measures import measures

        levels = list(
            dict.fromkeys([*([] if workflow else ["workflow"]), *([by] if isinstance(by, str) else by)])
        )
        with closing(self._star(workflow)) as star:
            return measures(star, levels, where or {}, rollup)

    def timeline(self, workflow: str, instance: str) -> "Timeline":
        from mspp_dagster.warehouse.analysis.instances import timeline

        with closing(self._star(workflow, instance=str(instance))) as star:
            return timeline(star, str(instance))

    def slowest(self, workflow: str, *, where: Where = None, limit: int = 10) -> Found:
        from mspp_dagster.warehouse.analysis.instances import slowest

        with closing(self._star(workflow)) as star:
            return slowest(star, where or {}, limit)

    def variants(self, workflow: str, *, where: Where = None, limit: int = 10) -> Found:
        from mspp_dagster.warehouse.analysis.instances import variants

        with closing(self._star(workflow)) as star:
            return variants(star, where or {}, limit)

    def strays(self, workflow: str, *, where: Where = None) -> Found:
        from mspp_dagster.warehouse.analysis.instances import strays

        with closing(self._star(workflow)) as star:
            if not next(iter(star.shelves)).entry.flow:
                raise UsageError(f"{workflow} declares no flow to stray from.")
            return strays(star, where or {})

    def slas(self, workflow: str, *, limit: int = 10) -> list["Standing"]:
        from mspp_dagster.warehouse.analysis.slas import standings

        with closing(self._star(workflow)) as star:
            return standings(star, next(iter(star.shelves)), now(), limit)

    def sql(self, query: str) -> "Rows":
        """A query on the star schema of all workflows, the built-in one included."""
        return self._star(None, with_built_in=True).query(query)

    def export(self, workflow: str, file: str | os.PathLike[str]) -> None:
        from mspp_dagster.warehouse.exporting import export_xes

        with closing(self._star(workflow)) as star:
            export_xes(star, Path(file))

    def publish(self, workflow: str, *, connection: str | None = None, schema: str | None = None) -> bool:
        """False if the copy in PostgreSQL was up to date."""
        session = self._session()
        return _publish(session, _find(session, workflow), connection, schema)

    def explain(self, workflow: str, mapping: str | None = None) -> "Explanation":
        from mspp_dagster.warehouse.mappings.explaining import explain
        from mspp_dagster.warehouse.mappings.program import Program

        session = self._session()
        found = _find(session, workflow)
        if not found.is_mapped:
            raise UsageError(f"{workflow} has no mappings: its log names instances and tasks itself.")
        if mapping is not None and mapping not in found.entry.mappings:
            raise UsageError(
                f'{workflow} has no mapping "{mapping}".{suggest(mapping, found.entry.mappings)}'
            )
        program = Program(session.model, found)
        program.check()
        return explain(program, mapping)

    def why(self, period: str, dataset: str | None = None, *, latest: bool = False) -> "Lateness":
        """The critical path of a period, up to a dataset or to the last one that was built."""
        from mspp_dagster.warehouse.analysis.lateness import explain_period

        session = self._session()
        try:
            parsed = parse_period(str(period))
        except ValueError as error:
            raise UsageError(str(error)) from None
        if dataset is not None:
            selection.find_dataset(session.model, dataset)
        with session.repository.reading() as connection:
            found = explain_period(session.model, connection, parsed, dataset, latest)
        if found.dataset is None and not found.unbuilt:
            raise UsageError(
                f"{dataset or 'No dataset'} has {'no' if dataset else 'the'} period {found.period}."
            )
        return found

    def _star(self, workflow: str | None, with_built_in: bool = False, instance: str | None = None) -> "Star":
        from mspp_dagster.warehouse.star import Star

        session = self._session()
        names = [workflow] if workflow else [*session.model.workflows, *[BUILT_IN] * with_built_in]
        chosen = [_find(session, name) for name in dict.fromkeys(names or [BUILT_IN])]
        shelves = {one: _caught_up(session, one) for one in chosen}
        for outdated in filter(None, (outdated_log(*pair) for pair in shelves.items())):
            raise UsageError(outdated)
        return Star(session.model, shelves, instance=instance)


def _find(session: Session, name: str) -> Workflow:
    known = {BUILT_IN: Workflow(BUILT_IN, Place("mspp.yaml", {}), WorkflowEntry())} | dict(
        session.model.workflows
    )
    if name not in known:
        raise UsageError(f'"{name}" is not a workflow.{suggest(name, known)}')
    return known[name]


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


def _shelf(session: Session, workflow: Workflow) -> Shelf:
    return Shelf(session.repository, session.store, workflow.name)


@contextmanager
def _loading(session: Session, workflow: Workflow, all_slas: bool = False) -> Iterator["Loader"]:
    """Ends with the alerts about what was loaded or, with `all_slas`, about every instance."""
    from mspp_dagster.warehouse.loading import Loader

    with turn(session.store, workflow.name):
        loader = Loader(session.model, workflow, _shelf(session, workflow))
        since = 0 if all_slas else loader.shelf.state.get("postings", 0)
        loader.adopt_model()
        yield loader
        loader.alert(since)
    if loader.loaded.alerts:
        deliver_outbox(session.model, session.repository)


def _poll(session: Session, workflow: Workflow, doing: Round) -> Loaded:
    with _loading(session, workflow, all_slas=doing.upkeep) as loader:
        loader.poll(session.model.settings.quiet if doing.unattended else None, doing.files, doing.tables)
    if doing.upkeep and workflow.entry.publish:
        try:
            _publish(session, workflow, None, None)
        except RunError as error:
            loader.loaded.failed.append(f"{workflow.name} cannot be published. {error}")
    return loader.loaded


def _caught_up(session: Session, workflow: Workflow) -> Shelf:
    """With the journal's new entries, and with edited mappings applied. It waits for no load otherwise."""
    shelf = _shelf(session, workflow)
    if workflow.name == BUILT_IN:
        latest = session.history.events(last=1)
        is_behind = not shelf.batch or (latest[0].id if latest else 0) > shelf.offsets.get("journal", 0)
    elif workflow.is_mapped and not outdated_log(workflow, shelf):
        from mspp_dagster.warehouse.mappings.program import Program

        is_behind = shelf.state.get("definition") != Program(session.model, workflow).digest
    else:
        is_behind = not shelf.batch
    if not is_behind:
        return shelf
    with _loading(session, workflow) as loader:
        if workflow.name == BUILT_IN:
            loader.follow_journal()
    return loader.shelf


def _report(session: Session, workflow: Workflow) -> Report:
    shelf = _caught_up(session, workflow)
    warnings = [
        f"The source {name} has more than these figures show.\n  Next: mspp events load {workflow.name}"
        for name in unread_sources(session.model, workflow, shelf)
    ]
    return replace(read_report(shelf), warnings=[*filter(None, [outdated_log(workflow, shelf)]), *warnings])


def _publish(session: Session, workflow: Workflow, connection: str | None, schema: str | None) -> bool:
    from mspp_dagster.warehouse.publishing import publish

    declared, known = workflow.entry.publish, session.model.settings.connections
    connection = connection or (declared.connection if declared else None)
    if connection not in known:
        hint = suggest(connection or "", known)
        raise UsageError(
            f"Name a connection of settings.connections, under `publish:` or with --connection.{hint}"
        )
    shelf = _caught_up(session, workflow)
    if outdated := outdated_log(workflow, shelf):
        raise UsageError(outdated)
    schema = schema or (declared.schema_name if declared else "process_warehouse")
    return publish(session.model, workflow, shelf, connection, schema)
