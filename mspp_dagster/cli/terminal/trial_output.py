"""What `mspp update --trial` prints."""

from typing import TYPE_CHECKING

import typer

from mspp_dagster.cli.terminal.figures import print_changes, print_figures
from mspp_dagster.cli.terminal.output import FAILED, named, print_json, print_table, say
from mspp_dagster.cli.terminal.run_output import print_waiting, tell_of_trouble
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.project.trials import Move, TrialResult

_HEADINGS = {"before": "now", "after": "would be"}
_DETAILED = 40


def print_trial(trial: "TrialResult", limit: int, as_json: bool) -> None:
    if as_json:
        print_json(json_results.trial(trial))
    else:
        _print_text(trial, limit)
    tell_of_trouble(trial.report)
    if trial.report.failed:
        raise typer.Exit(FAILED)


def _print_text(trial: "TrialResult", limit: int) -> None:
    for place, move in enumerate(trial.moves):
        say(_headline(move))
        if place < _DETAILED:
            _print_move(move, limit)
    if trial.assessments:
        say("Assessments that would change:")
        rows = [
            [
                change.subject,
                change.period,
                f"{change.dimension} {change.context or ''}".rstrip(),
                _state(change.before, change.value_before),
                _state(change.after, change.value_after),
            ]
            for change in trial.assessments
        ]
        print_table(["subject", "period", "dimension", "now", "would be"], rows, indent="  ")
    if held := trial.held_back:
        more = ", ..." if len(held) > 6 else ""
        say(f"The archive would hold back {', '.join(map(str, held[:6]))}{more}. --archived tries them too.")
    print_waiting(trial.report, None)
    lost = sum(move.acceptance != "none" for move in trial.moves)
    approvals = f", {lost:,} of them approved" if lost else ""
    say(
        f"{counted(len(trial.moves), 'collection')} would change{approvals}. This was a trial: "
        f"nothing was kept."
    )


def _state(state: str | None, value: float | None) -> str:
    return "not assessed" if state is None else state if value is None else f"{state} ({value:.6g})"


def _headline(move: "Move") -> str:
    name = named(move.dataset, move.period)
    if move.version is None:
        return f"{name} would be new, with {counted(move.rows_after, 'row')}."
    columns = [f"column {column} added" for column in move.columns_added] + [
        f"column {column} removed" for column in move.columns_removed
    ]
    rows = (
        f"{counted(len(move.changed), 'row')} changed, {len(move.added):,} added, "
        f"{len(move.removed):,} removed"
    )
    if move.rows_before == move.rows_after == len(move.added) == 1:
        rows = "its one row changed"
    acceptance = "" if move.acceptance == "none" else f" ({move.acceptance})"
    return f"{name}{acceptance}: {'; '.join([rows, *columns])}."


def _print_move(move: "Move", limit: int) -> None:
    from mspp_dagster.engines.rows import Rows

    columns = Rows(move.figures.engine, f'SELECT DISTINCT "column" FROM ({move.figures.sql})')
    numbers = {row["column"] for row in columns}
    print_changes(move.figures, limit, _HEADINGS, "  ")
    for row in move.changed.head(limit):
        record = ", ".join(f"{name}={value}" for name, value in row["key"].items())
        pairs = ((name, old, row["after"][name]) for name, old in row["before"].items())
        if others := [
            f"{name}: {old} -> {new}" for name, old, new in pairs if old != new and name not in numbers
        ]:
            say(f"  {record}: {', '.join(others)}")
    if max(move.rows_before, move.rows_after) > 1 or not len(move.figures):
        totals = Rows(move.totals.engine, f'{move.totals.sql} WHERE "before" IS DISTINCT FROM "after"')
        print_figures(totals, limit, _HEADINGS | {"column": "total of"}, "  ")
    say()
