"""The HTTP API."""

from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = []
