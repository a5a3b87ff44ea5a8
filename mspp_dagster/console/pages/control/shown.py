"""Rows and differences, read out for a page."""

from dataclasses import dataclass

from mspp_dagster.control.versions.browsing import Diff
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.differences import Differences
from mspp_dagster.engines.movements import hold, largest
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.engines.rows import Rows
from mspp_dagster.project.project import Project
from mspp_dagster.project.trials import Move
from mspp_dagster.project.verbs.for_console import process_control

_PERCENT = 'if(abs("percent") < 0.1, round("percent", 4), round("percent", 2)) + 0'
"""Adding nothing turns -0.0 into 0.0."""


@dataclass(frozen=True)
class ShownRows:
    """Some rows as text for a table, with how many there are in all."""

    columns: list[str]
    numeric: list[str]
    rows: list[tuple[str | None, ...]]
    total: int

    @staticmethod
    def of(rows: Rows, limit: int, total: int | None = None) -> "ShownRows":
        texts = list(rows.head(limit).as_text())
        if total is None:
            total = len(texts) if len(texts) < limit else len(rows)
        numeric = [name for name, form in rows.columns.items() if is_number(form)]
        return ShownRows(list(rows.columns), numeric, texts, total)

    @staticmethod
    def of_figures(figures: Rows, limit: int) -> "ShownRows":
        rounded = f'SELECT * REPLACE ({_PERCENT} AS "percent") FROM ({figures.sql})'
        return ShownRows.of(Rows(figures.engine, rounded), limit)


@dataclass(frozen=True)
class ShownChange:
    """What changed between two versions, cut down to what a page shows."""

    totals: ShownRows
    largest: ShownRows
    changed: int
    cells: list[tuple[str, str, str | None, str | None]]
    """Record, column, before and after, for the first `limit` changed rows."""
    limit: int
    added: ShownRows
    removed: ShownRows
    notes: list[str]

    @staticmethod
    def of_diff(diff: Diff, project: Project, limit: int) -> "ShownChange":
        rows = diff.differences
        notes = [
            f"The column {name} went from {old} to {new}."
            for name, (old, new) in rows.columns_retyped.items()
        ]
        figures, totals = process_control.moved_figures(project, diff)
        return _change(totals, largest(figures), rows, limit, notes)

    @staticmethod
    def of_move(move: Move, limit: int) -> "ShownChange":
        return _change(move.totals, move.largest, move, limit, [])


def _change(
    totals: Rows, changes: Rows, rows: Differences | Move, limit: int, notes: list[str]
) -> ShownChange:
    notes += [f"The column {name} is new." for name in rows.columns_added]
    notes += [f"The column {name} is gone." for name in rows.columns_removed]
    cells = _cells(rows.changed, limit)
    return ShownChange(
        ShownRows.of_figures(totals, 50) if "percent" in totals.columns else ShownRows.of(totals, 50),
        ShownRows.of_figures(changes, 50),
        len(rows.changed),
        cells,
        limit,
        ShownRows.of(rows.added, limit),
        ShownRows.of(rows.removed, limit),
        notes,
    )


def _cells(changed: Rows, limit: int) -> list[tuple[str, str, str | None, str | None]]:
    if not changed.columns.get("key", "").startswith("STRUCT"):
        return []
    first = hold(changed.engine, changed.head(limit).sql)
    keys, before, after = (
        Rows(changed.engine, f"SELECT {identifier(part)}.* FROM ({first})")
        for part in ("key", "before", "after")
    )
    return [
        (
            ", ".join(f"{name} {value}" for name, value in zip(keys.columns, key, strict=True)),
            column,
            old,
            new,
        )
        for key, olds, news in zip(*(list(rows.as_text()) for rows in (keys, before, after)), strict=True)
        for column, old, new in zip(before.columns, olds, news, strict=True)
        if old != new
    ]
