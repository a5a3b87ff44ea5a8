"""The HTTP API. A command's route is its words, so `mspp dq report` is `/api/dq/report`."""

from mspp_dagster.console.api import (
    asking,
    corrections,
    data,
    description,
    event_questions,
    events,
    exchange,
    linkage,
    metrics,
    quality,
    running,
    upkeep,
    work,
)
from mspp_dagster.console.routes import Routes

CALLS: list[Routes] = [
    part.routes
    for part in (
        asking,
        running,
        work,
        data,
        corrections,
        quality,
        exchange,
        linkage,
        events,
        event_questions,
        upkeep,
        metrics,
    )
]
ROUTES = [*CALLS, description.routes_about(CALLS)]
