"""The pages of data quality."""

from mspp_dagster.console.pages.quality import alerts, analysis, audits, overview, records, wizard
from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = [page.routes for page in (overview, analysis, records, alerts, audits, wizard)]
