"""The pages that are generated from the code. `make docs` writes them, and a test compares them."""

import json
from collections.abc import Callable

from docs.generators.calls import api_reference
from docs.generators.commands import command_reference
from docs.generators.keys import model_reference
from mspp_dagster.model.schema.model_file import json_schema

PAGES: dict[str, Callable[[], str]] = {
    "reference/api.md": api_reference,
    "reference/cli.md": command_reference,
    "reference/model.md": model_reference,
    "mspp.schema.json": lambda: json.dumps(json_schema(), indent=2) + "\n",
}
"""By their paths under docs/."""
