"""One figure from each of several versions: a row's value, a sum of rows, or their number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.movements import common_type, hold
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.engines.sums import Summing, Sums
from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.texts import counted

Number = int | float | Decimal

NOT_SUMMABLE = "which cannot be summed"

_MOST_LISTED = 200
_SAMPLE = 10_000


class Figure(NamedTuple):
    """A number, or why there is none. A number may have a remark too."""

    value: Number | None
    remark: str = ""


class VersionScan(NamedTuple):
    """The query for a version's rows, and its columns' types by their names in lower case."""

    select: str
    types: dict[str, str]


@dataclass(frozen=True)
class FigureChoice:
    """Which figure to take from each version."""

    column: str | None
    """None for the number of rows."""
    key: Mapping[str, str | None]
    """The value of each column that tells rows apart. None takes every value."""

    @property
    def picked(self) -> dict[str, str]:
        return {name: value for name, value in self.key.items() if value is not None}

    def is_sum(self, summing: Summing) -> bool:
        """Whether several rows that match are added up."""
        is_summable = self.column is not None and self.column.lower() in summing.columns
        return is_summable and None in self.key.values()


def scan_of(engine: Engine, table: Table) -> VersionScan:
    """The scan of a stored table."""
    with explained():
        select = engine.select(table)
        return VersionScan(select, {name.lower(): form for name, form in engine.columns(select).items()})


def listed_values(engine: Engine, scan: VersionScan, column: str) -> list[str] | None:
    """A column's distinct values as text, in order. None if they are too many for a list."""
    name = identifier(column)
    values: list[str] = []
    # The first rows show a column of identifiers for what it is, without reading millions of them.
    for source in (f"{scan.select} LIMIT {_SAMPLE}", scan.select):
        distinct = f"SELECT DISTINCT {name} FROM ({source}) ORDER BY 1 LIMIT {_MOST_LISTED + 1}"
        values = [text or "" for (text,) in Rows(engine, distinct).as_text()]
        if len(values) > _MOST_LISTED:
            return None
    return list(filter(None, values))


def first_match(
    engine: Engine, scan: VersionScan, columns: Sequence[str], picked: Mapping[str, str]
) -> dict[str, str | None]:
    """These columns of the first row that has the picked values, as text. Empty if no row has them."""
    names = ", ".join(map(identifier, columns))
    rows = Rows(engine, f"SELECT {names} FROM ({scan.select}) WHERE {_matches(picked)} LIMIT 1")
    return {name: text for row in rows.as_text() for name, text in zip(columns, row, strict=True)}


def read_figures(
    engine: Engine, scans: Sequence[VersionScan], choice: FigureChoice, summing: Summing, of_records: bool
) -> list[Figure]:
    """The chosen figure of each version. Rows are added up only as `summing` allows.

    `of_records` says that the key is fit for `Sums.query_of_records`.
    """
    needed = [*choice.picked, *filter(None, [choice.column])]
    figures = [Figure(0) if choice.column is None else Figure(None, "no such row")] * len(scans)
    readable = {}
    for place, scan in enumerate(scans):
        if lacking := [name for name in needed if name.lower() not in scan.types]:
            figures[place] = Figure(None, f"no column {lacking[0]}")
        else:
            readable[place] = scan
    if not readable:
        return figures

    column = choice.column or "nothing"
    form = common_type([scan.types.get(column.lower(), "BIGINT") for scan in readable.values()])
    labels = [name for name, value in choice.key.items() if value is None]
    select = " UNION ALL ".join(_matching_rows(place, scan, choice, form) for place, scan in readable.items())
    sums = {}
    if choice.is_sum(summing):
        if of_records:
            query = Sums(engine, select, True, labels, summing).query_of_records(column, form)
        else:
            select = hold(engine, select)  # The checks of a sum read the rows many times.
            query = Sums(engine, select, True, labels, summing).query([column], form)
        sums = {row[PERIOD_COLUMN]: row for row in Rows(engine, query)}
    value = identifier(column) if choice.column else "NULL"
    counts = (
        f"SELECT {PERIOD_COLUMN}, count(*) AS matched, count({value}) AS filled, any_value({value}) AS value "
        f"FROM ({select}) GROUP BY ALL"
    )
    for row in Rows(engine, counts):
        total = sums.get(row[PERIOD_COLUMN])
        if choice.column is None:
            figure = Figure(row["matched"])
        elif not row["filled"]:
            figure = Figure(None, "no number")
        elif row["matched"] == 1:
            figure = Figure(row["value"])
        elif total is None:
            figure = Figure(None, f"{row['matched']:,} rows, {NOT_SUMMABLE}")
        elif not total["is_sound"]:
            figure = Figure(None, "not summed: its totals and their parts differ")
        elif total["hides_total"]:
            figure = Figure(None, "not summed: a row may be the total of others")
        elif empty := row["matched"] - row["filled"]:
            figure = Figure(total["total"], f"{counted(empty, 'row')} without a number")
        else:
            figure = Figure(total["total"])
        figures[int(row[PERIOD_COLUMN])] = figure
    return figures


def _matching_rows(place: int, scan: VersionScan, choice: FigureChoice, form: str) -> str:
    """A version's rows that match, with its place as their period, since a period can have two versions."""
    columns = [f"'{place}' AS {PERIOD_COLUMN}"]
    for name in choice.key:
        source = identifier(name) if name.lower() in scan.types else "NULL"
        columns.append(f"CAST({source} AS VARCHAR) AS {identifier(name)}")
    if choice.column is not None:
        columns.append(f"TRY_CAST({identifier(choice.column)} AS {form}) AS {identifier(choice.column)}")
    return f"SELECT {', '.join(columns)} FROM ({scan.select}) WHERE {_matches(choice.picked)}"


def _matches(picked: Mapping[str, str]) -> str:
    tests = (f"CAST({identifier(name)} AS VARCHAR) = {literal(value)}" for name, value in picked.items())
    return " AND ".join(tests) or "true"
