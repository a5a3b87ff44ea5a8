"""Home and process control."""

from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = []
