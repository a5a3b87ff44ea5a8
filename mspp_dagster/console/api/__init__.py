"""The HTTP API. A command's route is its words, so `mspp dq report` is `/api/dq/report`."""

from mspp_dagster.console.api import (
    browsing,
    corrections,
    event_questions,
    events,
    history,
    linkage,
    metrics,
    quality,
    quality_exchange,
    releases,
    running,
    starting,
    status,
    tasks,
    upkeep,
)
from mspp_dagster.console.api.reference import description
from mspp_dagster.console.routes import Routes

CALLS: list[Routes] = [
    part.routes
    for part in (
        status,
        running,
        tasks,
        browsing,
        releases,
        history,
        corrections,
        quality,
        quality_exchange,
        linkage,
        events,
        event_questions,
        starting,
        upkeep,
        metrics,
    )
]
ROUTES = [*CALLS, description.routes_about(CALLS)]
