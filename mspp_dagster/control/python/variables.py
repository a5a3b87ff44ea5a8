"""Notes which environment variables the project's code reads."""

import os
import re
from collections.abc import Iterator
from typing import Any

from mspp_dagster.control.python.callers import Callers
from mspp_dagster.control.watching.code_strings import CodeStrings
from mspp_dagster.control.watching.recorder import Recorder


def watch_variables(recorder: Recorder, callers: Callers, strings: CodeStrings) -> None:
    """Patch `os.environ` so that the recorder hears which variables the project's code reads.

    A variable counts if the code looks it up, or if it names one that a library looks up.

    A copy of the whole environment reads them all, mostly for nothing. Then only the named ones count.
    """
    named = {text for text in strings.texts if re.fullmatch(r"[A-Za-z_]\w+", text, re.ASCII)}
    named |= {field.upper() for field in strings.fields}
    environment: Any = type(os.environ)
    look_up, iterate = environment.__getitem__, environment.__iter__
    being_copied: set[str] = set()

    def watched_look_up(self: object, key: Any) -> Any:
        if isinstance(key, str | bytes):
            name = os.fsdecode(key)
            if name in named or (name not in being_copied and callers.is_direct()):
                recorder.variable(name)
            being_copied.discard(name)
        return look_up(self, key)

    def watched_iterate(self: object) -> Iterator[Any]:
        keys = list(iterate(self))
        if callers.is_direct():
            being_copied.update(map(os.fsdecode, keys))
            for name in (name for name in named if name.isupper()):
                recorder.variable(f"{name}*" if name.endswith("_") else name)
        return iter(keys)

    environment.__getitem__, environment.__iter__ = watched_look_up, watched_iterate
