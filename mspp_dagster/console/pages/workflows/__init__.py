"""The pages of the process warehouse."""

from mspp_dagster.console.pages.workflows import critical_path, drilling, instances, overview, rejects

ROUTES = [overview.routes, drilling.routes, instances.routes, critical_path.routes, rejects.routes]
