"""The dataset by period board."""

from collections.abc import Sequence

import typer

from mspp_dagster.cli.terminal.output import print_table, say, terminal_width
from mspp_dagster.control.status.collection_status import Status
from mspp_dagster.model.periods.period import FREQUENCIES, parse_period
from mspp_dagster.model.statuses import (
    ACCEPTED,
    ARCHIVAL,
    CRITICAL,
    CURRENT,
    OUT_OF_DATE,
    PROBABLY_OUT_OF_DATE,
    UNDEFINED,
    WARNING,
    is_quality,
)

# Each state has its own shape, so that colour is never the only sign.
_LIGHTS = {CURRENT: ("●", "green"), PROBABLY_OUT_OF_DATE: ("◐", "yellow"), OUT_OF_DATE: ("○", "red")}
_UNBUILT = "·", "red"
_LEGEND = (
    "● current  ◐ probably out of date  ○ out of date  · not built\n"
    "✓ accepted  ⚑ archival  * a change is held back  ! overdue"
)
_GRADES = {WARNING: ("w", "yellow"), UNDEFINED: ("?", "red"), CRITICAL: ("X", "red")}
_GRADES_LEGEND = "quality: w warning  X critical  ? undefined  ~ waived"
_CONDEMNED = "↯"
_MOST_BLOCKS = 3


def print_details(rows: Sequence[Status]) -> None:
    judged = any(row.quality != "none" for row in rows)
    own = [name for name in rows[0].own if judged or not is_quality(name)] if rows else []
    quality = ["quality"] if judged else []
    print_table(
        ["dataset", "period", "timeliness", "acceptance", *quality, *own, "version", "rows", ""],
        [
            [
                *(row.dataset, row.period, row.timeliness, row.acceptance),
                *([row.quality] if judged else []),
                *(row.own[name] for name in own),
                *(row.version, row.rows),
                _remarks(row),
            ]
            for row in rows
        ],
    )


def _remarks(row: Status) -> str:
    applies = {
        "held back": row.held_back,
        "overdue": row.overdue,
        "waived": row.waived,
        "built on a condemned source": row.condemned,
        f"absent: {row.absent}": bool(row.absent),
    }
    return ", ".join(remark for remark in applies if applies[remark])


def print_board(rows: Sequence[Status]) -> None:
    by_frequency: dict[str | None, dict[str, dict[str, Status]]] = {name: {} for name in (None, *FREQUENCIES)}
    for row in rows:
        frequency = parse_period(row.period).frequency if row.period else None
        by_frequency[frequency].setdefault(row.dataset, {})[row.period or "no period"] = row
    margin = max(len(row.dataset) for row in rows) + 2
    for datasets in filter(None, by_frequency.values()):
        _print_grid(datasets, margin)
    say(f"{_LEGEND}  ∅ absent" if any(row.absent for row in rows) else _LEGEND)
    if any(row.version and row.quality in _GRADES for row in rows):
        say(_GRADES_LEGEND)
    if any(row.condemned for row in rows):
        say(f"{_CONDEMNED} built on a condemned source, so it may not leave")
    current = sum(row.timeliness == CURRENT for row in rows)
    say(f"{current:,} of {len(rows):,} collections are current.")
    if stale := next((row for row in reversed(rows) if row.timeliness != CURRENT or row.condemned), None):
        say(
            f"  Next: mspp update, or mspp why {stale.dataset}"
            + (f" -p {stale.period}" if stale.period else "")
        )


def _print_grid(datasets: dict[str, dict[str, Status]], margin: int) -> None:
    periods = sorted({period for cells in datasets.values() for period in cells})
    width = len(periods[0]) + 2
    across = max(1, (terminal_width() - margin) // width)
    hidden, shown = periods[: -across * _MOST_BLOCKS], periods[-across * _MOST_BLOCKS :]
    if hidden:
        stale = sum(
            cells[name].timeliness != CURRENT
            for cells in datasets.values()
            for name in hidden
            if name in cells
        )
        say(f"Not shown: -p {hidden[0]}..{hidden[-1]}, where {stale:,} collections are not current.\n")
    for start in range(0, len(shown), across):
        block = shown[start : start + across]
        lines = [
            typer.style((" " * margin + "".join(period.ljust(width) for period in block)).rstrip(), bold=True)
        ]
        lines += [
            (name.ljust(margin) + "".join(_cell(cells.get(period), width) for period in block)).rstrip()
            for name, cells in datasets.items()
        ]
        typer.echo("\n".join(lines) + "\n")


def _cell(row: Status | None, width: int) -> str:
    if row is None:
        return " " * width
    light, colour = _UNBUILT if row.version is None else _LIGHTS[row.timeliness]
    light = "∅" if row.absent and row.timeliness == CURRENT else light
    flags = {ACCEPTED: " ✓", ARCHIVAL: " ⚑"}.get(row.acceptance, " ")
    if row.held_back:
        flags += "*"
    if row.overdue:
        flags += "!"
    grade, tint = _GRADES.get(row.quality if row.version else "", ("", None))
    if row.waived:
        grade += "~"
    if row.condemned:
        grade, tint = grade + _CONDEMNED, "red"
    padding = " " * (width - 1 - len(flags) - len(grade))
    return typer.style(light, fg=colour) + flags + (typer.style(grade, fg=tint) if grade else "") + padding
