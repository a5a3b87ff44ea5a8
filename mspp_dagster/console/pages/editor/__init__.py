"""The editor: forms for the model's entries, and its files as text."""

from mspp_dagster.console.pages.editor import changing, listing

ROUTES = [listing.routes, changing.routes]
