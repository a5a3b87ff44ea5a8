"""The row of a journal entry. Every writer of the journal makes its rows here."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from mspp_dagster.model.definitions import Collection
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.builds import OpenRun
from mspp_dagster.work.running.leases import now


def journal_entry(
    actor: Actor,
    event: str,
    detail: Mapping[str, Any],
    about: Collection | None = None,
    run: OpenRun | None = None,
    at: datetime | None = None,
) -> dict[str, Any]:
    """A row for the journal: about a collection, a run, both or neither. Its time is now, unless given."""
    subject = about or run
    return {
        "at": at or now(),
        "actor": actor.name,
        "event": event,
        "run": run.id if run else None,
        "process": run.process if run else None,
        "dataset": about.dataset if about else None,
        "period": subject.period if subject else "",
        "detail": json.dumps(detail),
    }
