"""Finds where DuckDB's SQL uses the clock. It needs no parser, so a status can ask at little cost."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache


class ClockUse(IntEnum):
    """What SQL takes from the clock."""

    NONE = 0
    LOCAL = 1
    """The day or the time in the project's zone, as `current_date` does."""
    INSTANT = 2
    """An instant, as `now()` does. SQL takes it apart in UTC."""


_KEYWORDS = {
    **dict.fromkeys(["current_date", "localtime", "localtimestamp"], ClockUse.LOCAL),
    **dict.fromkeys(["current_time", "current_timestamp"], ClockUse.INSTANT),
}
"""DuckDB takes each for the clock, in quotes too, unless a column has that name."""
_FUNCTIONS = {
    **dict.fromkeys(
        ["current_date", "today", "current_localtime", "current_localtimestamp"], (0, ClockUse.LOCAL)
    ),
    **dict.fromkeys(["now", "get_current_time", "get_current_timestamp"], (0, ClockUse.INSTANT)),
    **dict.fromkeys(["transaction_timestamp", "pg_conf_load_time"], (0, ClockUse.INSTANT)),
    "pg_postmaster_start_time": (0, ClockUse.INSTANT),
    "age": (1, ClockUse.LOCAL),
    "ago": (1, ClockUse.INSTANT),
}
"""Each with the number of arguments with which it uses the clock."""
_SCHEMAS = ("main", "system", "pg_catalog")
_MENTION = re.compile(rf"\b(?:{'|'.join([*_KEYWORDS, *_FUNCTIONS])})\b", re.IGNORECASE)
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?\*/|e'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(\w*)\$.*?\$\1\$"""
    r"""|"(?:[^"]|"")*"|\w[\w$]*|::|\S""",
    re.DOTALL,
)


def clock_use(queries: Iterable[str], columns: Collection[str] | None = None) -> ClockUse:
    """The most that any of these queries takes from the clock.

    `columns` are those of their tables, in lower case. Without them, a name in quotes is a column.
    """
    uses = (use for sql in queries for _, use in clock_parts(sql, columns))
    return max(uses, default=ClockUse.NONE)


def clock_parts(sql: str, columns: Collection[str] | None = None) -> Iterator[tuple[str, ClockUse]]:
    """Each use of the clock, as it is written."""
    for written, use in _candidates(sql):
        is_column = written.startswith('"') if columns is None else written.strip('"') in columns
        if not is_column:
            yield written, use


def possible_clock_use(queries: Iterable[str]) -> ClockUse:
    """What they take from the clock if no column has one of its names."""
    return max((use for sql in queries for _, use in _candidates(sql)), default=ClockUse.NONE)


@lru_cache(maxsize=4096)
def _candidates(sql: str) -> tuple[tuple[str, ClockUse], ...]:
    if not _MENTION.search(sql):
        return ()
    words = (match[0] for match in _TOKEN.finditer(sql.lower()))
    tokens = ["", "", *(word for word in words if not word.startswith(("--", "/*"))), "", "", ""]
    names = [token.strip('"') for token in tokens]
    aliases = {name for place, name in enumerate(names) if _is_alias(tokens, place)}
    found = []
    for place, name in enumerate(names):
        if name in _FUNCTIONS and tokens[place + 1] == "(":
            arguments, use = _FUNCTIONS[name]
            if _arguments_of_call(tokens, place) == arguments:
                found.append((f"{name}()", use))
        elif name in _KEYWORDS and name not in aliases and tokens[place - 1] != ".":
            found.append((tokens[place], _KEYWORDS[name]))
    return tuple(found)


def _is_alias(tokens: Sequence[str], place: int) -> bool:
    return tokens[place].strip('"') in _KEYWORDS and tokens[place - 1] == "as"


def _arguments_of_call(tokens: Sequence[str], place: int) -> int | None:
    """How many a function gets. None if the name and the parentheses name a table and its columns."""
    depth, commas = 0, 0
    for end in range(place + 1, len(tokens) - 2):
        if tokens[end] in ("(", "[", "{"):
            depth += 1
        elif tokens[end] in (")", "]", "}"):
            depth -= 1
        elif tokens[end] == "," and depth == 1:
            commas += 1
        if depth == 0:
            break
    is_common_table = tokens[end + 1] == "as" and tokens[end + 2] in ("(", "materialized", "not")
    if is_common_table or tokens[place - 1] == "as":
        return None
    listed = 0 if end == place + 2 else commas + 1
    is_chained = tokens[place - 1] == "." and tokens[place - 2] not in _SCHEMAS  # born.age() is age(born).
    return listed + 1 if is_chained else listed
