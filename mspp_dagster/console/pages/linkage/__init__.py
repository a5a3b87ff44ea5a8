"""The pages of linkage."""

from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = []
