"""The name, the `file` and the `periods` of a new dataset."""

import re
import unicodedata
from collections.abc import Collection
from datetime import date
from pathlib import PurePath

from mspp_dagster.control.adding.series import Series
from mspp_dagster.model.periods.period import Period, Span
from mspp_dagster.model.schema.periods_entry import PeriodsEntry

# Letters that Unicode does not take apart into a Latin letter and an accent.
_LETTERS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i"}
)
_SUFFIXES = re.compile(r"(\.[a-z][a-z0-9]{0,6})?(\.(gz|zip))?$", re.IGNORECASE)


def dataset_name(path: PurePath, series: Series | None) -> str:
    """A valid name for the dataset, from the file's name without its period, or else from its folder's."""
    stem = _SUFFIXES.sub("", f"{series.before} {series.after}" if series else path.name, count=1)
    name = _identifier(stem) or _identifier(path.parent.name) or "data"
    return (f"data_{name}" if name[0].isdigit() else name)[:90]


def _identifier(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold().translate(_LETTERS))
    return "_".join(re.findall("[a-z0-9]+", "".join(c for c in letters if not unicodedata.combining(c))))


def file_pattern(path: PurePath, series: Series | None) -> str:
    """The value for `file`: the path, with a template in place of the period and any braces escaped."""
    if series is None:
        return _literal(path.as_posix()) if "{" in str(path) else path.as_posix()
    folder = path.as_posix().removesuffix(path.name)
    return _literal(folder + series.before) + series.template + _literal(series.after)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def periods_entry(
    present: Collection[Period], default: Span | None, stated: PeriodsEntry | None, today: date
) -> dict[str, str]:
    """The keys of `periods` that must be laid over the model's default for it to take in every file."""
    first, last = min(present), max(present)
    current = Period.containing(today, first.frequency)
    if last >= current:
        to = "current" if last == current else f"current+{last.ordinal - current.ordinal}"
    elif last >= current.shift(-3):
        to = "current-1" if stated and stated.to else ""
    else:
        # A series that stopped long ago would otherwise be waited for in every period since.
        to = str(last)
    if default is not None and default.frequency == first.frequency:
        if first in default and last in default:
            return {}
        if first <= default.last and last >= default.first:
            entry = {"from": str(first)} if first < default.first else {}
            return entry | ({"to": to} if last > default.last else {})
    return {"frequency": first.frequency, "from": str(first)} | ({"to": to} if to else {})
