"""JSON has no NaN and no infinity, though Python and DuckDB both write them."""

import re

_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(-?(?:NaN|Infinity))')


def strict_json(text: str) -> str:
    """They become the strings "NaN", "Infinity" and "-Infinity": null would say that no value is there."""
    if "NaN" not in text and "Infinity" not in text:
        return text
    return _TOKEN.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)
