"""The rule that what a person confirms is what they saw."""

import difflib
from collections.abc import Mapping

from mspp_dagster.errors import RefusedError

Facts = Mapping[str, str]
"""What a person was shown, each value under a name that they would know it by."""

_MOST_LINES, _LONGEST_VALUE = 20, 200


class ChangedError(RefusedError):
    """What a person confirmed is no longer what they were shown. Nothing changed."""

    def __init__(self, what: str, differences: list[str]) -> None:
        listed = differences[:_MOST_LINES]
        if left_out := len(differences) - len(listed):
            listed.append(f"... and {left_out} more.")
        super().__init__(
            "\n".join([f"{what} has changed since you saw it.", *listed, "Look at it again, then decide."])
        )
        self.differences = differences


def differences(shown: Facts, present: Facts) -> list[str]:
    """A line for each fact that has changed, come or gone. Of a long text, the lines that differ."""
    lines = []
    for name in {**shown, **present}:
        before, now = shown.get(name), present.get(name)
        if before == now:
            continue
        if before is None or now is None:
            lines.append(f"{name} is new: {_short(now)}." if before is None else f"{name} is gone.")
        elif "\n" in before or "\n" in now:
            changed = difflib.unified_diff(before.split("\n"), now.split("\n"), n=0, lineterm="")
            lines += [f"{name}:", *(_short(line) for line in list(changed)[2:] if not line.startswith("@@"))]
        else:
            lines.append(f"{name} was {_short(before)}, and is now {_short(now)}.")
    return lines


def refuse_if_changed(what: str, shown: Facts | None, present: Facts) -> None:
    """Raise `ChangedError` unless the facts are as they were shown. None means that nothing was shown."""
    if shown is not None and (found := differences(shown, present)):
        raise ChangedError(what, found)


def _short(value: str | None) -> str:
    if not value:
        return "empty"
    return value if len(value) <= _LONGEST_VALUE else f"{value[:_LONGEST_VALUE]}..."
