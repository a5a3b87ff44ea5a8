"""The short report that a process's `notify` list gets when a run ends."""

import re

from mspp_dagster.model.definitions import Model, Process
from mspp_dagster.work.items import Notice, command
from mspp_dagster.work.running.jobs import RunEnd
from mspp_dagster.work.running.leases import now

_VALUES = re.compile(r"""(?<!\w)(["']).*\1|(?<=\w=).*|(?<= holds )[^,]*""")


def without_values(error: str) -> str:
    """For mail, which leaves the office: an error often quotes the record at fault."""
    return _VALUES.sub("...", error.partition("\n")[0])


def completion_notices(model: Model, process: Process, ending: RunEnd) -> list[Notice]:
    if not process.notify or ending.state == "cancelled":
        return []
    item, run = ending.item, ending.run
    outcome = "finished" if ending.state == "done" else "failed"
    title = f" ({process.title})" if process.title else ""
    lines = [
        f"{item}{title} {outcome}.",
        "",
        f"Started: {run.started:%Y-%m-%d %H:%M:%S} UTC, by {run.actor}",
        f"Ended: {now():%Y-%m-%d %H:%M:%S} UTC",
    ]
    if ending.state == "done":
        lines.append(f"Result value: {ending.value}")
        for target, version in ending.versions.items():
            content = ending.new_content.get(target)
            change = (
                f"new version {version}, rows: {content.rows:,}"
                if content
                else f"unchanged at version {version}"
            )
            lines.append(f"{target}: {change}")
        for collection, status, value in item.on_result(ending.value or 0):
            lines.append(f"{collection}: {status} is {value or model.statuses[status][0]}")
    else:
        lines.append(f"Error: {without_values(ending.error or '')}")
    # The log itself stays out: a function may print records, and mail leaves the office.
    lines += ["", f"For the log: {command('log', item.name, item.period)}"]
    return [
        Notice(address, f"[{model.name}] {item} {outcome}", "\n".join(lines)) for address in process.notify
    ]
