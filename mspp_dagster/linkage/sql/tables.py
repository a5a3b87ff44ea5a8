"""How a query names a dataset, its identifiers and its time. It is written in DuckDB's dialect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import pyarrow as pa

from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.errors import DataError
from mspp_dagster.linkage.diagnosis.present_data import PresentData
from mspp_dagster.linkage.kernel.comparing import Kind, are_comparable, kind_of, kinds_of
from mspp_dagster.linkage.kernel.matching import coding_for
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.linkage.kernel.spelling import spelled_parts
from mspp_dagster.linkage.kernel.times import days_named
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.linkage.definitions import Key
from mspp_dagster.model.linkage.pairs import Pairs
from mspp_dagster.model.periods.period import Frequency, Period, parse_period, straddles

Range = tuple[str, str]

_DECLARED: dict[str, Kind] = {name: name for name in ("integer", "text", "date", "timestamp", "boolean")}


@dataclass(frozen=True)
class Side:
    """A key, as expressions over `source`."""

    source: str
    parts: Sequence[str]
    period: Range | None
    own_time: Range | None
    """It ends before it starts in a row that holds at no time."""
    label: str = "CAST(NULL AS TEXT)"
    """Its period's."""
    frequency: Frequency | None = None
    thursday: Range | None = None
    """Of a period that is a week."""
    is_dated: bool = False
    """Whether its rows have a `time`, by which they count in a month whatever week they came in."""

    def as_left(self) -> "Side":
        """This side as the left of a link, where a period comes before a row's own time."""
        return replace(self, own_time=None) if self.period else self

    def linking(self, right: "Side") -> str:
        """The condition that a row links to one of the right: the same identifier, at an overlapping time."""
        tests = [f"{part} = {right_part}" for part, right_part in zip(self.parts, right.parts, strict=True)]
        their_period = right.period
        if self.period and their_period:
            tests.append(self.shares_period_with(right))
            their_period = None
        theirs = [bounds for bounds in (their_period, right.own_time) if bounds]
        if (window := self.period or self.own_time) and theirs:
            tests += [f"{starts} <= {window[1]} AND {ends} >= {window[0]}" for starts, ends in theirs]
            tests += [f"{time[0]} <= {time[1]}" for time in (self.own_time, right.own_time) if time]
        return " AND ".join(tests)

    def shares_period_with(self, other: "Side") -> str:
        """The test that the periods of two sides go together. Both have periods."""
        own, theirs = self.period, other.period
        if straddles(self.frequency, other.frequency) and not other.is_dated:
            own, theirs = self.thursday or own, other.thursday or theirs
        assert own is not None
        assert theirs is not None
        return f"{theirs[0]} <= {own[1]} AND {theirs[1]} >= {own[0]}"


class Tables:
    """Writes the SQL for datasets, their keys and their periods, and gathers the steps that it needs."""

    def __init__(
        self,
        pairs: Pairs,
        present_data: PresentData,
        periods: Sequence[Period | None],
        period_column: str,
        stored_as: Callable[[Sequence[LinkSource]], str] | None,
    ) -> None:
        """`stored_as` gives a query over stored files. Without it, tables have the datasets' names."""
        self._pairs, self._present_data, self._periods = pairs, present_data, periods
        self._period_column = identifier(period_column)
        self._stored_as = stored_as
        self._steps: dict[str, str] = {}
        self.needed: dict[str, list[str]] = {}
        """The tables that the database must have for the SQL written so far, each with the periods read."""

    def take_steps(self) -> dict[str, str]:
        """The common table expressions that have been needed since the last call."""
        steps, self._steps = self._steps, {}
        return steps

    def _collections(self, dataset: str) -> list[Collection]:
        found = (collection for period in self._periods for collection in self._pairs.during(dataset, period))
        return list(dict.fromkeys(found))

    def _sources(self, dataset: str) -> list[LinkSource]:
        """For types, any built period serves where none of those in hand is built."""
        built = self._present_data.built(self._collections(dataset))
        built = built or self._present_data.built(self._pairs.during(dataset, None))[-1:]
        return [self._present_data.source(collection) for collection in built]

    def source(self, dataset: str, alias: str) -> Side:
        """A dataset's rows in the periods in hand."""
        name = identifier(dataset)
        if self._stored_as and (sources := self._sources(dataset)):
            self._steps[name] = self._stored_as(sources)
        else:
            self.needed[dataset] = [
                collection.period for collection in self._collections(dataset) if collection.period
            ]
        if self._pairs.model.datasets[dataset].periods is None:
            return Side(f"{name} AS {alias}", [], None, None)
        calendar = self.calendar(dataset, f"{alias}p")
        on = f"{calendar.label} = {alias}.{self._period_column}"
        return replace(calendar, source=f"{name} AS {alias} JOIN {calendar.source} ON {on}")

    def calendar(self, dataset: str, alias: str) -> Side:
        """A row for each of a dataset's periods in hand."""
        model, name = self._pairs.model, identifier(f"_periods_{dataset}")
        frequency = model.datasets[dataset].frequency
        periods = [parse_period(collection.period) for collection in self._collections(dataset)]
        days = [(str(period), period.start, period.end, period.anchor) for period in periods]
        columns = ["starts", "ends", "thursday"] if frequency == "week" else ["starts", "ends"]
        rows = [
            f"({', '.join([literal(text), *map(_date, dates[: len(columns)])])})"
            for text, *dates in days or [("", date.max, date.min, date.min)]
        ]
        self._steps[name] = f"SELECT * FROM (VALUES {', '.join(rows)}) AS p (period, {', '.join(columns)})"
        return Side(
            f"{name} AS {alias}",
            parts=[],
            period=(f"{alias}.starts", f"{alias}.ends"),
            own_time=None,
            label=f"{alias}.period",
            frequency=frequency,
            thursday=(f"{alias}.thursday", f"{alias}.thursday") if frequency == "week" else None,
            is_dated=model.linkage_read(dataset).overlapping,
        )

    def side(self, key: Key, alias: str, among: Sequence[Key]) -> Side:
        """A key as one side of a comparison.

        `among` are all the keys that it is compared with, and itself.
        """
        if held := [
            (table_key, source) for table_key in among for source in self._sources(table_key.dataset)
        ]:
            coding_for(held)
        for source in self._sources(key.dataset) if self._stored_as else ():
            if "number" in kinds_of(key, source):
                spelled_parts(key, source)  # It refuses numbers that cannot be compared without loss.
        parts = []
        for part, column in enumerate(key.columns):
            kinds = set().union(
                *(self.kinds(table_key.dataset, table_key.columns[part]) for table_key in among)
            ) - {"empty"}
            if not held and not all(are_comparable(first, second) for first in kinds for second in kinds):
                raise DataError(f"{key.identifier} cannot be compared: it is {' and '.join(sorted(kinds))}.")
            as_it_is = len(kinds) <= 1 or kinds == {"date", "timestamp"}
            parts.append((self.column if as_it_is else self.text)(key.dataset, column, alias))
        return replace(self.source(key.dataset, alias), parts=parts, own_time=self._time(key.dataset, alias))

    def kinds(self, dataset: str, column: str) -> set[Kind]:
        """The kinds of value that a column has in the data or, without data, by its declared type."""
        if sources := self._sources(dataset):
            return {kind_of(source.field(column).type) for source in sources}
        declared = self._pairs.model.datasets[dataset].shape.columns.get(column)
        return {_DECLARED.get(declared, "number")} if declared else set()

    def is_floating(self, dataset: str, column: str) -> bool:
        """Whether a column holds floating-point numbers in any period."""
        if sources := self._sources(dataset):
            return any(pa.types.is_floating(source.field(column).type) for source in sources)
        return self._pairs.model.datasets[dataset].shape.columns.get(column) == "number"

    def column(self, dataset: str, column: str, alias: str) -> str:
        """A column under `alias`, spelled as it is stored, which matters to PostgreSQL."""
        fields = [source.fields.get(column.lower()) for source in self._sources(dataset)]
        names = [field.name for field in fields if field is not None]
        return "NULL" if fields and not names else f"{alias}.{identifier(names[0] if names else column)}"

    def text(self, dataset: str, column: str, alias: str) -> str:
        """A column as text, in which a whole number has no decimals."""
        value, kinds = self.column(dataset, column, alias), self.kinds(dataset, column)
        if kinds == {"text"}:  # A cast would lose SQL Server's Unicode.
            return value
        if "number" in kinds and "text" not in kinds:
            whole = f"CAST(CAST({value} AS DECIMAL(38, 0)) AS TEXT)"
            return f"CASE WHEN {value} = FLOOR({value}) THEN {whole} ELSE CAST({value} AS TEXT) END"
        return f"CAST({value} AS TEXT)"

    def _time(self, dataset: str, alias: str) -> Range | None:
        timing = self._pairs.semantics.profiles[dataset].timing
        if not timing.columns:
            return None
        columns = (timing.time, timing.time) if timing.time else (timing.valid_from, timing.valid_to)
        if_empty = (date.max, date.min) if timing.time else (date.min, date.max)
        starts, ends = (
            f"COALESCE({self._day(dataset, column, alias, end)}, {_date(day)})" if column else _date(day)
            for end, (column, day) in enumerate(zip(columns, if_empty, strict=True))
        )
        return starts, ends

    def _day(self, dataset: str, column: str, alias: str, end: int) -> str:
        """No two databases parse a period alike, so the spellings in the stored data are listed."""
        value = self.column(dataset, column, alias)
        spelled = [
            source for source in self._sources(dataset) if kind_of(source.field(column).type) not in _TEMPORAL
        ]
        days = {
            str(named): days_named(named, f"column {column} of {source}")[end]
            for source in spelled
            for named in source.coded(column)[1][:-1]
        }
        listed = [f"WHEN {literal(text)} THEN {_date(day)}" for text, day in days.items() if text != str(day)]
        if not spelled:
            return self._day_of_time(dataset, column, alias)
        text = f"CAST({value} AS TEXT)"
        otherwise = f"CAST({text} AS DATE)"
        return f"CASE {text} {' '.join(listed)} ELSE {otherwise} END" if listed else otherwise

    def _day_of_time(self, dataset: str, column: str, alias: str) -> str:
        """An instant has its day in the project's zone."""
        value, sources = self.column(dataset, column, alias), self._sources(dataset)
        zoned = [source for source in sources if source.zone != "UTC" and source.has_instants(column)]
        if not zoned:
            return f"CAST({value} AS DATE)"
        local = f"CAST({value} AT TIME ZONE {literal(zoned[0].zone)} AS DATE)"
        if len(zoned) == len(sources):
            return local
        periods = ", ".join(literal(source.collection.period) for source in zoned)
        return (
            f"CASE WHEN {alias}.{self._period_column} IN ({periods}) THEN {local} ELSE CAST({value} AS "
            f"DATE) END"
        )


_TEMPORAL = ("date", "timestamp")


def _date(day: date) -> str:
    return f"CAST('{day.isoformat()}' AS DATE)"
