"""What the verbs of the process warehouse share: finding a workflow, and having it loaded and current."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mspp_dagster.errors import RunError, UsageError, suggest
from mspp_dagster.model.workflows.definitions import BUILT_IN, Workflow
from mspp_dagster.model.workflows.entries import WorkflowEntry
from mspp_dagster.model.yaml.document import Place
from mspp_dagster.project.session import Session
from mspp_dagster.warehouse.definition import outdated_log
from mspp_dagster.warehouse.extraction.deliveries import missing_folder, unread_sources
from mspp_dagster.warehouse.report import Loaded, Report, read_report
from mspp_dagster.warehouse.workflow_store import WorkflowStore, workflow_lock

if TYPE_CHECKING:
    from mspp_dagster.warehouse.loading import Loader


@dataclass(frozen=True)
class PollOptions:
    """What a poll does besides following logs and the journal. An orchestrator spreads these out."""

    files: bool = True
    tables: bool = True
    upkeep: bool = True
    """Look for SLAs that the passing of time has breached, and publish."""
    unattended: bool = False
    """A file waits until it has gone quiet."""
    force: bool = False
    """A snapshot is loaded even if it was loaded before and has since been replaced."""


def find_workflow(session: Session, name: str) -> Workflow:
    """The workflow of this name, the built-in one included. An unknown name raises UsageError."""
    known = {BUILT_IN: Workflow(BUILT_IN, Place("mspp.yaml", {}), WorkflowEntry())} | dict(
        session.model.workflows
    )
    if name not in known:
        raise UsageError(f'"{name}" is not a workflow.{suggest(name, known)}')
    return known[name]


def workflow_store_of(session: Session, workflow: Workflow) -> WorkflowStore:
    """A workflow's files and state as last committed. `caught_up` brings them up to date first."""
    return WorkflowStore(session.stored_repository, session.store, workflow.name)


@contextmanager
def loading(session: Session, workflow: Workflow, all_slas: bool = False) -> Iterator["Loader"]:
    """A loader for the block, under the workflow's lock.

    The block ends with the alerts about what was loaded or, with `all_slas`, about every instance.
    """
    from mspp_dagster.warehouse.loading import Loader

    with workflow_lock(session.store, workflow.name):
        loader = Loader(session.model, workflow, workflow_store_of(session, workflow))
        since = 0 if all_slas else loader.workflow_store.state.get("postings", 0)
        loader.adopt_model()
        yield loader
        loader.alert(since)
    if loader.loaded.alerts:
        session.deliver_outbox()


def poll_sources(session: Session, workflow: Workflow, doing: PollOptions) -> Loaded:
    """Load what is new in a workflow's sources, alert and publish.

    A failed publication is listed, not raised.
    """
    with loading(session, workflow, all_slas=doing.upkeep) as loader:
        quiet = session.model.settings.quiet if doing.unattended else None
        loader.poll(quiet, doing.files, doing.tables, doing.force)
    if doing.upkeep and workflow.entry.publish:
        try:
            publish_copy(session, workflow, None, None)
        except RunError as error:
            loader.loaded.failed.append(f"{workflow.name} cannot be published. {error}")
    return loader.loaded


def caught_up(session: Session, workflow: Workflow) -> WorkflowStore:
    """A workflow's store with the journal's new entries, and with edited mappings applied.

    It waits for no load otherwise. It serves questions, so it raises no alert and sends nothing. The next
    poll does.
    """
    workflow_store = workflow_store_of(session, workflow)
    if workflow.name == BUILT_IN:
        latest = session.history.events(last=1)
        is_behind = not workflow_store.batch or (latest[0].id if latest else 0) > workflow_store.offsets.get(
            "journal", 0
        )
    elif workflow.is_mapped and not outdated_log(workflow, workflow_store):
        from mspp_dagster.warehouse.mappings.program import MappingProgram

        is_behind = workflow_store.state.get("definition") != MappingProgram(session.model, workflow).digest
    else:
        is_behind = not workflow_store.batch
    if not is_behind:
        return workflow_store
    from mspp_dagster.warehouse.loading import Loader

    with workflow_lock(session.store, workflow.name):
        loader = Loader(session.model, workflow, workflow_store_of(session, workflow))
        loader.adopt_model()
        if workflow.name == BUILT_IN:
            loader.follow_journal()
    return loader.workflow_store


def report_of(session: Session, workflow: Workflow) -> Report:
    """A workflow's up-to-date report as the actor may see it, with warnings about its sources."""
    workflow_store = caught_up(session, workflow)
    warnings = [
        *filter(None, [outdated_log(workflow, workflow_store)]),
        *source_warnings(session, workflow, workflow_store),
    ]
    return replace(visible_report(session, workflow, workflow_store), warnings=warnings)


def is_protected(session: Session, workflow: Workflow) -> bool:
    """Whether figures on a few instances are withheld. Those of the platform's own runs are periods."""
    return session.actor.is_viewer and workflow.name != BUILT_IN


def visible_report(session: Session, workflow: Workflow, workflow_store: WorkflowStore) -> Report:
    """The report as the actor may see it."""
    report = read_report(workflow_store)
    if not is_protected(session, workflow) or not report.instances:
        return report
    from mspp_dagster.warehouse.analysis.confidentiality import protected_report
    from mspp_dagster.warehouse.star import Star

    with closing(Star(session.model, {workflow: workflow_store})) as star:
        return protected_report(star, report)


def source_warnings(session: Session, workflow: Workflow, workflow_store: WorkflowStore) -> Iterator[str]:
    """A warning for each source that has unread events, or whose folder or followed file is missing."""
    for name in unread_sources(session.model, workflow, workflow_store):
        yield f"The source {name} has more than these figures show.\n  Next: mspp events load {workflow.name}"
    for name, source in workflow.entry.sources.items():
        if missing := missing_folder(session.model, workflow, name, workflow_store):
            yield missing
        if source.follow and not (session.model.root / source.follow).is_file():
            yield f"The source {name} of {workflow.name} follows {source.follow}, and there is no such file."


def publish_copy(session: Session, workflow: Workflow, connection: str | None, schema: str | None) -> bool:
    """Publish a workflow to PostgreSQL, by default where it declares. Returns whether the copy changed."""
    from mspp_dagster.warehouse.publishing import publish

    declared, known = workflow.entry.publish, session.model.settings.connections
    connection = connection or (declared.connection if declared else None)
    if connection not in known:
        hint = suggest(connection or "", known)
        raise UsageError(
            f"Name a connection of settings.connections, under `publish:` or with --connection.{hint}"
        )
    workflow_store = caught_up(session, workflow)
    if outdated := outdated_log(workflow, workflow_store):
        raise UsageError(outdated)
    schema = schema or (declared.schema_name if declared else "process_warehouse")
    return publish(session.model, workflow, workflow_store, connection, schema)
