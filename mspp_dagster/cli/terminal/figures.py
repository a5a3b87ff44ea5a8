"""Prints figures as they were before and after a revision or a trial."""

from decimal import Decimal
from typing import TYPE_CHECKING

from mspp_dagster.cli.terminal.output import print_table, say
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.engines.rows import Rows


def print_changes(figures: "Rows", limit: int, headings: dict[str, str], indent: str = "") -> None:
    """All of them in order or, if there are too many, the largest."""
    from mspp_dagster.engines.movements import largest

    if len(figures) <= limit:
        print_figures(figures, limit, headings, indent)
        return
    print_figures(largest(figures, limit), limit, headings, indent)
    say(f"{indent}... the largest {limit:,} of {counted(len(figures), 'change')}. -n lists more.")


def print_figures(rows: "Rows", limit: int, headings: dict[str, str], indent: str = "") -> None:
    def cell(name: str, value: object) -> object:
        if not isinstance(value, float):
            return value
        if name == "percent":
            return Decimal(f"{value:z.2f}")
        value = float(f"{value:.10g}") if abs(value) < 1e10 else value
        return int(value) if value.is_integer() else value

    if shown := [[cell(*field) for field in row.items()] for row in rows.head(limit)]:
        print_table(
            [headings.get(name, name.removeprefix("_")) for name in rows.columns],
            shown,
            clip=True,
            indent=indent,
        )
    if len(rows) > limit:
        say(f"{indent}... {limit:,} of {counted(len(rows), 'figure')}. -n lists more.")
