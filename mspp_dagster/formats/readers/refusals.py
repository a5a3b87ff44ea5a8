"""What to tell the user about a value that cannot be stored."""

import re

from mspp_dagster.formats.readers.delivery import shown


def wrong_type(value: str, declared: str | None, mixed: bool) -> str:
    """The message for a value that does not fit its column's type.

    `mixed` says that the value could be read, if only the values above it were spelled the same way.
    """
    if mixed:
        return f"{shown(value)} is not written like the values above it. Use one spelling in a column."
    problem = f"{shown(value)} is not {_noun(declared)}."
    if not re.search(r"\d", value):
        return f"{problem} If it stands for no value, list it in `missing` under `read:`."
    if declared in ("date", "timestamp") and re.fullmatch("[0-9]{5}([^0-9][0-9]+)?", value):
        return f"{problem} If it is a spreadsheet's count of days, format the cells as dates there."
    if declared in ("date", "timestamp"):
        return f'{problem} Give its pattern under `read:`, such as `date_format: "%d/%m/%y"`.'
    if declared != "boolean" and re.fullmatch("[-+0-9 ]*[.,][0-9.,]+", value):
        return f"{problem} Check `decimal` under `read:`."
    return problem


def does_not_fit(value: str, declared: str | None) -> str:
    problem = f"{shown(value)} is not {_noun(declared)}."
    if declared in ("date", "timestamp"):
        return problem
    if re.fullmatch("[-+]?[0-9]+", value) and declared in ("integer", "number"):
        return f"{shown(value)} has too many digits for {_noun(declared)}. Declare the column as `text`."
    if declared == "integer":
        return f"{problem} Declare the column as `number`, or check `decimal` under `read:`."
    if declared == "number":
        return f"{shown(value)} is too large for a number."
    return f"{shown(value)} does not fit {declared} as it is written. Declare a wider decimal, or `number`."


def ambiguous(value: str, is_number: bool) -> str:
    if is_number:
        doubt, choices = "has either decimals or thousands", '`decimal: "."` or `decimal: ","`'
    else:
        mark = "/" if "/" in value else "-"
        doubt = "starts with either the day or the month"
        choices = f'`date_format: "%d{mark}%m{mark}%Y"` or `date_format: "%m{mark}%d{mark}%Y"`'
    return f"{shown(value)} {doubt}. Set {choices} under `read:`, or declare the column as `text`."


def _noun(declared: str | None) -> str:
    nouns = {
        "integer": "an integer",
        "date": "a date",
        "timestamp": "a timestamp",
        "boolean": "true or false",
    }
    return nouns.get(declared or "", "a number")
