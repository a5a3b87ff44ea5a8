"""The one way in which these pages get at rates, so that none can miss the protected view."""

from collections.abc import Callable, Hashable
from typing import Any

from mspp_dagster.console.request_context import RequestContext
from mspp_dagster.linkage.reports.rates import Rate
from mspp_dagster.model.linkage.integrability import IdentifierLink
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console.linkage_survey import LinkageBrowser

Values = dict[str, Any]


def way_of(link: IdentifierLink | Rate) -> str:
    """How a page and its address name one of a pair's ways to link."""
    if link.identifier == link.left_column == link.right_column:
        return link.identifier
    return f"{link.identifier}: {link.left_column or 'any column'} = {link.right_column or 'any column'}"


def values_from_rates(
    visit: RequestContext, key: Hashable, ask: Callable[[LinkageBrowser], Values]
) -> Values:
    """A page's values, with whether they are those of the protected view."""

    def values(project: Project) -> Values:
        browser = LinkageBrowser(project)
        return {"protected": browser.protected, "settings": browser.pairs.semantics.settings, **ask(browser)}

    return visit.remembered(("linkage", key), values)
