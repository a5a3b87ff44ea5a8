"""The pages of the process warehouse."""

from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = []
