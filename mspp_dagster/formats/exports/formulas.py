"""Keeps a spreadsheet from running the text of a CSV file, which has no way to say that a field is text."""

import re

from mspp_dagster.engines.quoting import identifier, literal

# A lone dash and a signed number are harmless, and common.
_FORMULA = r"(?s)^(?:[=@\t\r]|[+-].*[^0-9., ])"


def defused(text: str) -> str:
    """An SQL expression for `text`, with an apostrophe in front where it would be run."""
    return f"CASE WHEN regexp_matches({text}, {literal(_FORMULA)}) THEN '''' || {text} ELSE {text} END"


def defused_heading(name: str) -> str:
    return identifier("'" + name if re.match(_FORMULA, name) else name)
