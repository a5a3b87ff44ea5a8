"""The short report that a process's `notify` list gets when a run ends."""

import re

from mspp_dagster.model.definitions import Model, Process
from mspp_dagster.work.items import Notice, command
from mspp_dagster.work.journal.changes import RunEffects
from mspp_dagster.work.running.jobs import RunEnd
from mspp_dagster.work.running.leases import now

_VALUES = re.compile(r"""(?<!\w)(["']).*\1|(?<=\w=).*|(?<= holds )[^,]*""")


def without_values(error: str) -> str:
    """An error's first line without its values, for mail, which leaves the office.

    An error often quotes the record at fault.
    """
    return _VALUES.sub("...", error.partition("\n")[0])


def completion_notices(model: Model, process: Process, run_end: RunEnd, effects: RunEffects) -> list[Notice]:
    """A mail for each address under `notify`, about a run that finished or failed.

    A cancelled run has none.
    """
    if not process.notify or run_end.state == "cancelled":
        return []
    item, run = run_end.item, run_end.run
    outcome = "finished" if run_end.state == "done" else "failed"
    title = f" ({process.title})" if process.title else ""
    lines = [
        f"{item}{title} {outcome}.",
        "",
        f"Started: {run.started:%Y-%m-%d %H:%M:%S} UTC, by {run.actor}",
        f"Ended: {now():%Y-%m-%d %H:%M:%S} UTC",
    ]
    if run_end.state == "done":
        lines.append(f"Result value: {run_end.value}")
        for target, version in run_end.versions.items():
            content = run_end.new_content.get(target)
            change = (
                f"new version {version}, rows: {content.rows:,}"
                if content
                else f"unchanged at version {version}"
            )
            lines.append(f"{target}: {change}")
        for collection, status, value in effects.on_result(run_end.value or 0):
            lines.append(f"{collection}: {status} is {value or model.statuses[status][0]}")
    else:
        lines.append(f"Error: {without_values(run_end.error or '')}")
    # The log itself stays out: a function may print records, and mail leaves the office.
    lines += ["", f"For the log: {command('log', item.name, item.period)}"]
    return [
        Notice(address, f"[{model.name}] {item} {outcome}", "\n".join(lines)) for address in process.notify
    ]
