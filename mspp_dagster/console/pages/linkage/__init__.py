"""The pages of linkage."""

from mspp_dagster.console.pages.linkage import overview, pair

ROUTES = [overview.routes, pair.routes]
