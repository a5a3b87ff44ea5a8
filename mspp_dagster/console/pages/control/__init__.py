"""Home and process control."""

from mspp_dagster.console.pages.control import (
    account,
    board,
    collections,
    deliveries,
    diagram,
    home,
    processes,
    records,
    releases,
    series,
    tasks,
    tokens,
    users,
)
from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = [
    page.routes
    for page in (
        home,
        diagram,
        board,
        collections,
        records,
        deliveries,
        processes,
        releases,
        series,
        tasks,
        account,
        users,
        tokens,
    )
]
