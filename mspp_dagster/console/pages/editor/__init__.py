"""The editor of the model."""

from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = []
