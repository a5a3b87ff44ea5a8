"""Home and process control."""

from mspp_dagster.console.pages.control import account, tasks
from mspp_dagster.console.routes import Routes

ROUTES: list[Routes] = [account.routes, tasks.routes]
