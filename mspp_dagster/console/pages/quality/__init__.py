"""The pages of data quality."""

from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = []
