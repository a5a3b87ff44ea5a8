"""Writes the reference in docs/api.md."""

from mspp_dagster.console.api import CALLS
from mspp_dagster.console.api.description import openapi, reference
from tests.site import REPOSITORY

PAGE = REPOSITORY / "docs" / "api.md"


def page_as_it_should_be():
    return (
        PAGE.read_text(encoding="utf-8").partition("\n### ")[0].rstrip() + "\n\n" + reference(openapi(CALLS))
    )


if __name__ == "__main__":
    PAGE.write_text(page_as_it_should_be(), encoding="utf-8")
