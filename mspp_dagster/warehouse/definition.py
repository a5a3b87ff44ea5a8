"""What the stored facts of a log depend on besides its events, so that an edit cannot go unnoticed."""

import json

from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.warehouse.shelf import Shelf


def log_definition(workflow: Workflow) -> str:
    """A source can be added or moved freely, since that changes the meaning of no stored event."""
    if workflow.is_mapped:
        return ""
    log = workflow.log.model_dump(exclude_defaults=True, exclude={"attributes"})
    return f"log {json.dumps(log, sort_keys=True)}"


def outdated_log(workflow: Workflow, shelf: Shelf) -> str | None:
    """A log's rows are not kept as they came, so another mapping cannot be run on them."""
    stored, present, name = shelf.state.get("definition", ""), log_definition(workflow), workflow.name
    were_mapped = not stored.startswith("log ")
    if (
        not (shelf.of("events") or shelf.of("raw"))
        or stored == present
        or (were_mapped and workflow.is_mapped)
    ):
        return None
    return (
        f"The stored events of {name} were read with {'mappings' if were_mapped else 'the ' + stored}, "
        "which the model no longer says.\n"
        f"  To load them again: mspp events reset {name}\n"
        + (
            f"  If only the files to come differ: mspp events reset {name} --keep-events"
            if present and not were_mapped
            else ""
        )
    ).rstrip()
