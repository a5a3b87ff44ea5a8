"""The pages of linkage."""

from mspp_dagster.console.pages.linkage import explanation, overview, pair

ROUTES = [overview.routes, pair.routes, explanation.routes]
