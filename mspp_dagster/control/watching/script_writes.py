"""Which files a command's scripts visibly write."""

import fnmatch
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

FIELD = re.compile(r"\$?\{[^{}]*\}|\$\w+|%\d*[sd]")
"""A part of a name that is filled in when the script runs."""
_NAME = re.compile(r"(?:\$?\{[^{}\n]*\}|[\w./$%*-])+")
_BRACKET = re.compile(r"([\w.]*)\(|\)")
_PATH_CALL = re.compile(r"(?i)(.*\.)?(path|join|here|paste0?|sprintf|glue|format|str|)")
_WRITING_CALL = re.compile(
    r"(?i)write|save|sink|\bto_|dump|export|FileHandler|basicConfig|unlink|remove|^cat$"
)
_WRITING_MODE = re.compile(r"""[^\n]*?,\s*(\w+\s*=\s*)?["'][rbt]*[wax+][bt+]*["']""")
_WRITING_METHOD = re.compile(r"""["']?\)?\.(write_|touch|unlink|open\(["'][wax])""")
_WRITING_WORD = re.compile(r"""((?<![-=%|])>|\s-o|--output=?|\bTO|\b(tee|touch|rm|save)( -\w+)*)\s*["']?$""")
_WRITING_SQL = re.compile(r"(?i)\b(insert\s|update\s+\S+\s+set|delete\s+from|create\s|to_sql)")
_ASSIGNED = re.compile(r"\s*(?:export\s+)?(\w+)\s*(?:=|<-)")


def is_visibly_written(name: str, scripts: Iterable[str]) -> bool:
    """Whether a file is a log, or a script names it where it writes, itself or through a variable."""
    file = PurePosixPath(name).name
    if file.endswith(".log"):
        return True
    for script in scripts:
        places = [found for found in _NAME.finditer(script) if _may_be(found[0], file)]
        for variable in set(_variables(places)):
            places += re.finditer(rf"(?:\$\{{?)?\b{variable}\b\}}?", script)
        if any(map(_is_written_at, places)):
            return True
    return False


def _may_be(written: str, file: str) -> bool:
    """Whether a name in a script may stand for this file.

    A piece such as `_old.csv` is taken for the end of a name.
    """
    pattern = FIELD.sub("*", written).rpartition("/")[2]
    if pattern.startswith(("_", ".", "-")):
        pattern = f"*{pattern}"
    return re.search(r"\w", pattern) is not None and fnmatch.fnmatchcase(file, pattern)


def _variables(places: Iterable[re.Match[str]]) -> Iterator[str]:
    """The variables that are given one of these names, and not the file's contents."""
    for place in places:
        before = _line_before(place)
        if (assigned := _ASSIGNED.match(before)) and not _enclosing_call(before) and "$(" not in before:
            yield assigned[1]


def _is_written_at(place: re.Match[str]) -> bool:
    before = _line_before(place)
    call = _enclosing_call(before)
    return bool(
        _WRITING_WORD.search(before)
        or _WRITING_CALL.search(call)
        or _WRITING_METHOD.match(place.string, place.end())
        or (call.endswith("connect") and _WRITING_SQL.search(place.string))
        or (call in ("open", "file") and _WRITING_MODE.match(place.string, place.end()))
    )


def _line_before(place: re.Match[str]) -> str:
    return place.string[place.string.rfind("\n", 0, place.start()) + 1 : place.start()]


def _enclosing_call(before: str) -> str:
    """The innermost call that is still open, other than one that only puts a path together."""
    calls: list[str] = []
    for bracket in _BRACKET.finditer(before):
        if bracket[0] != ")":
            calls.append(bracket[1])
        elif calls:
            calls.pop()
    return next((call for call in reversed(calls) if not _PATH_CALL.fullmatch(call)), "")
