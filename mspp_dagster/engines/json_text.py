"""JSON has no NaN and no infinity, though Python and DuckDB both write them."""

import json
import re
from typing import Any

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(-?(?:NaN|Infinity))')


def parse_plan(text: str) -> Any:
    """What DuckDB's `json_serialize_plan` returns. It has a spelling of its own for a constant NaN."""
    return json.loads(text.replace('"value":NAN', '"value":NaN'))


def strict_json(text: str) -> str:
    """JSON text without the bare NaN and Infinity that the standard forbids.

    They become the strings "NaN", "Infinity" and "-Infinity": null would say that no value is there.
    """
    if "NaN" not in text and "Infinity" not in text:
        return text
    return _TOKEN.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)
