"""What an action's parameters mean, and on which changes of state it fires."""

import re

from mspp_dagster.model.quality.entries import ActionEntry, same_name
from mspp_dagster.model.statuses import UNDEFINED, severity

EMAIL, ALERT, REPORT = TYPES = ("email", "alert", "report")
ANY = "any"


def kind(action: ActionEntry) -> str:
    return same_name(action.type)


def parameter(action: ActionEntry, *names: str) -> str:
    """The first of these that it has."""
    given = {same_name(name): value.strip() for name, value in action.params.items()}
    return next((given[name] for name in names if given.get(name)), "")


def addresses(action: ActionEntry) -> list[str]:
    written = re.split(r"[,;]", parameter(action, "email_address", "to"))
    return list(dict.fromkeys(filter(None, map(str.strip, written))))


def is_urgent(action: ActionEntry) -> bool:
    return parameter(action, "urgent").lower() in ("y", "yes", "true", "1")


def fires(action: ActionEntry, before: str, after: str, is_new_data: bool) -> bool:
    if action.end not in (ANY, after):
        return False
    if before != after:
        return action.start in (ANY, before)
    return action.start == ANY and action.repeat and is_new_data


def recovers(action: ActionEntry, before: str, after: str) -> bool:
    """Whether a change of state is a recovery for which the action fires.

    Undefined is no recovery: nothing is known then.
    """
    return (
        action.recovery and action.end == before and after != UNDEFINED and severity(after) < severity(before)
    )
