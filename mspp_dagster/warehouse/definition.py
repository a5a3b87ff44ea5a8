"""What the stored facts of a log depend on besides its events, so that an edit cannot go unnoticed."""

import json

from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.warehouse.workflow_store import WorkflowStore


def log_definition(workflow: Workflow) -> str:
    """A text for how a log's columns are read, which is empty for a workflow with mappings.

    A source can be added or moved freely, since that changes the meaning of no stored event.
    """
    if workflow.is_mapped:
        return ""
    log = workflow.log.model_dump(exclude_defaults=True, exclude={"attributes"})
    return f"log {json.dumps(log, sort_keys=True)}"


def time_reading(workflow: Workflow, source: str) -> list[str | None]:
    """The time zone and the date format with which a source's times are read."""
    return [workflow.source(source).timezone, workflow.options(source).date_format]


def outdated_log(workflow: Workflow, workflow_store: WorkflowStore) -> str | None:
    """The error's text if the stored events were read in a way that the model has since changed, else None.

    A log's rows are not kept as they came. Loaded again under another mapping, they would count twice.
    """
    stored, name = workflow_store.state.get("definition", ""), workflow.name
    was_log = stored.startswith("log ")
    if not (workflow_store.of("events") or workflow_store.of("raw")) or (workflow.is_mapped and not was_log):
        return None
    edited = None if stored == log_definition(workflow) else f"the {stored}" if was_log else "mappings"
    for source, used in workflow_store.state.get("times", {}).items():
        if source in ("", *workflow.entry.sources):
            # A format that is added reads what was rejected, and leaves the other times as they were.
            changed = (
                old for old, new in zip(used, time_reading(workflow, source), strict=True) if old != new
            )
            edited = edited or next(filter(None, changed), None)
    if edited is None:
        return None
    lines = [
        f"The stored events of {name} were read with {edited}, which the model no longer says.",
        f"  To load them again: mspp events reset {name}",
    ]
    if was_log and not workflow.is_mapped:
        lines.append(f"  If only the files to come differ: mspp events reset {name} --keep-events")
    return "\n".join(lines)
