"""A journal entry in words."""

from mspp_dagster.texts import counted
from mspp_dagster.work.journal.history import Event


def describe(event: Event) -> str:
    """A journal entry as one line for people. It may quote records."""
    detail = event.detail
    if event.event == "version":
        reset = f"; resets {', '.join(detail['reset'])}" if "reset" in detail else ""
        rows = counted(detail["rows"], "row")
        return f"{event.dataset} version {detail['version']}, {rows}{reset}"
    if event.event == "status":
        return (
            f"{event.dataset} version {detail['version']}: {detail['status']} is {detail['after'] or 'reset'}"
        )
    if event.event == "assessed":
        return ", ".join(f"{dimension} is {state}" for dimension, state in detail["states"].items())
    if (event.run is None and detail) or event.event == "released":
        facts = (
            f"{name}: {value}" for name, value in detail.items() if value and not isinstance(value, dict)
        )
        return f"{event.event} {event.dataset or ''}".rstrip() + f" ({'; '.join(facts)})"
    if detail.get("comment"):
        return f"{event.event}: {detail['comment']}"
    if detail.get("error"):
        return f"{event.event}: {detail['error'].splitlines()[0]}"
    return event.event + (f" with result {detail['result']}" if detail.get("result") else "")
