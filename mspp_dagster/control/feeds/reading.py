"""Reads the files of one delivery into one Parquet file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mspp_dagster.control.feeds.feed import errors_about
from mspp_dagster.control.feeds.respelling import respelling_notes
from mspp_dagster.control.intake.accidents.last_rows import LastRows, last_rows
from mspp_dagster.control.intake.accidents.merged_codes import SpelledRows, as_one_column
from mspp_dagster.control.intake.accidents.stray_values import column_kinds
from mspp_dagster.control.intake.accidents.total_rows import (
    HOW_TO_DROP,
    describe_total,
    end_to_drop,
    remark_on_dropping,
    total_row,
)
from mspp_dagster.control.intake.received import DeliveryReading, FileRead, Overruled, TotalRow
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.queries.instants import in_doubt
from mspp_dagster.engines.queries.stacking import Strictness
from mspp_dagster.engines.quoting import identifier, literal, parquet_scan
from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers import InputFile, read
from mspp_dagster.formats.readers.codes import SETTLE, Zeros
from mspp_dagster.formats.readers.delivery import ReadingFindings, printable
from mspp_dagster.model.definitions import Dataset, FileOrigin
from mspp_dagster.model.tables import INSTANT, Shape
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes

FILE, LINE = "_file", "_line"
_TYPES_OF_LABELS = ("integer", "boolean", "date", "timestamp")


class FilesRead(NamedTuple):
    """What reading a delivery's files gave besides the Parquet file: its size, and what the gate needs."""

    rows: int
    notes: BuildNotes
    """For the build."""
    reading: DeliveryReading
    remarks: Sequence[str]
    """For the person who loads the files."""


def read_files(
    files: Mapping[str, Path], dataset: Dataset, engine: Engine, scratch: Path, path: Path
) -> FilesRead:
    """Read a delivery's files into one Parquet file at `path`.

    `files` are by name, in the order in which they count as sent.
    """
    reader, origin = _Reader(files, dataset, engine, scratch), dataset.origin
    assert isinstance(origin, FileOrigin)
    with explained():
        if len(files) == 1:
            file_read, tail = reader.read_table(next(iter(files)), path)
            return reader.result(tail, path, [file_read], [])
        with TemporaryDirectory(dir=scratch) as folder:
            parts = [(name, Path(folder, f"{number}.parquet")) for number, name in enumerate(files)]
            reads = [reader.read_table(name, part)[0] for name, part in parts]
            reader.agree_on_text(parts)
            rows = _merge(parts, dataset, origin, engine, path)
            may_have_losers = origin.resubmitted == "last" and rows < sum(file.rows for file in reads)
            overruled = _overruled(parts, dataset, engine) if may_have_losers else []
            return reader.result(last_rows(engine, path, rows), path, reads, overruled)


class _Reader:
    """Reads the files of one delivery one by one, and gathers what is found in them."""

    def __init__(self, files: Mapping[str, Path], dataset: Dataset, engine: Engine, scratch: Path) -> None:
        self._files = files
        self._dataset = dataset
        self._engine = engine
        self._scratch = scratch
        self._respelled: set[str] = set()
        self._findings = ReadingFindings()
        self._rows_above_total: dict[str, int] = {}
        """For the files whose last row is dropped as a total."""
        self._below_total: set[str] = set()
        """The files whose first row is."""
        self._zeros: dict[str, dict[str, Zeros]] = {}
        """By file, then by column."""

    def result(
        self, tail: LastRows, path: Path, files: Sequence[FileRead], overruled: Sequence[Overruled]
    ) -> FilesRead:
        """All that was found, once the delivery's rows are in `path`."""
        notes = NO_NOTES
        if self._respelled:
            types = self._engine.columns(f"FROM {parquet_scan(path)}")
            notes = respelling_notes(self._dataset, types, self._respelled)
        kinds, updates = column_kinds(tail, self._dataset), self._findings.updates
        zeros = {name: found for name, found in self._findings.zeros.items() if name in kinds.numbers}
        files = [
            file._replace(is_update=name in updates, has_empty_measures=updates.get(name, False))
            for name, file in zip(self._files, files, strict=True)
        ]
        reading = replace(kinds, files=files, overruled=overruled, zeros=zeros)
        return FilesRead(tail.count, notes, reading, self._findings.remarks)

    def read_table(self, name: str, path: Path) -> tuple[FileRead, LastRows]:
        """Read one file into `path`, without its total row if the dataset drops that."""
        dataset, engine = self._dataset, self._engine
        totals = dataset.options.totals
        try:
            tail = last_rows(engine, path, self.read(name, dataset.shape, path))
            total = None if totals == "keep" else total_row(engine, tail, dataset)
        except DataError as error:
            # A total's label may be what a declared type or the key refuses.
            if totals == "keep" or (loose := self._read_loosely(name, path)) is None:
                raise
            tail, total = loose, total_row(engine, loose, dataset)
            if totals is None and total and total.is_marked:
                line = self._line_of(total, name, path)
                cause = describe_total(total, tail.count - 1)
                raise DataError(f"{error}\n{name}, line {line}: {cause} {HOW_TO_DROP}") from None
            if totals is None or not end_to_drop(engine, tail, total):
                raise
        if totals != "drop" or not (end := end_to_drop(engine, tail, total)):
            return FileRead(tail.count, total), tail
        if remark := remark_on_dropping(total, tail, end):
            self._findings.remarks.append(f"{name}: {remark}")
        # The whole file is read again, since the total may have decided a column's type.
        if end == "first":
            self._below_total.add(name)
        else:
            self._rows_above_total[name] = tail.count - 1
        tail = last_rows(engine, path, self.read(name, dataset.shape, path))
        return FileRead(tail.count), tail

    def _read_loosely(self, name: str, path: Path, with_line: bool = False) -> LastRows | None:
        """Read a file without the key, and with a type only for the columns that cannot hold a label."""
        shape = _in_file(self._dataset.shape)
        if not (shape.key or shape.columns):
            return None
        untyped = {column: "" for column, form in shape.columns.items() if form in _TYPES_OF_LABELS}
        shape = replace(shape, columns={**shape.columns, **untyped})
        delivery = InputFile(self._files[name], name, shape, self._dataset.options, with_line)
        write = partial(self._engine.write, shape=Shape(), path=path)
        try:
            return last_rows(
                self._engine, path, read(delivery, self._engine.connection, self._scratch, write)
            )
        except DataError:
            return None

    def _line_of(self, total: TotalRow, name: str, path: Path) -> object:
        self._read_loosely(name, path, with_line=True)
        return self._engine.value(
            f"SELECT {'min' if total.is_first else 'max'}({LINE}) FROM {parquet_scan(path)}"
        )

    def read(self, name: str, shape: Shape, path: Path) -> int:
        """Read one file into `path` under this shape, and return the number of rows."""

        def write(sql: str) -> int:
            if name in self._rows_above_total:  # For the formats that are not read as text.
                sql = f"FROM ({sql}) LIMIT {self._rows_above_total[name]}"
            if FILE in shape.columns:
                sql = f"SELECT *, {literal(name)} AS {FILE} FROM ({sql})"
            with errors_about(name):
                return self._engine.write(sql, shape, path)

        delivery = InputFile(
            self._files[name],
            name,
            _in_file(shape),
            self._dataset.options,
            LINE in shape.columns,
            most_rows=self._rows_above_total.get(name),
            without_first_row=name in self._below_total,
            respelled=self._respelled,
            findings=self._findings,
        )
        self._findings.zeros.clear()
        rows = read(delivery, self._engine.connection, self._scratch, write)
        self._zeros[name] = dict(self._findings.zeros)
        return rows

    def _spelled_apart(
        self, parts: Sequence[tuple[str, Path]], schemas: Sequence[Mapping[str, str]]
    ) -> tuple[list[str], dict[str, Zeros]]:
        """The columns of numbers that are codes when the files are taken together, and the others' zeros."""
        codes, zeros = [], {}
        for column in dict.fromkeys(name for file, _ in parts for name in self._zeros[file]):
            decimals = [
                (file, part)
                for (file, part), schema in zip(parts, schemas, strict=True)
                if any(name.lower() == column and form == "DOUBLE" for name, form in schema.items())
            ]
            if not decimals or any(column not in self._zeros[file] for file, _ in decimals):
                continue  # Some file shows that it holds figures.
            spelled = [
                SpelledRows(f"FROM {parquet_scan(part)}", self._zeros[file][column])
                for file, part in decimals
            ]
            if all(rows.zeros == spelled[0].zeros for rows in spelled):
                zeros[column] = spelled[0].zeros
            elif (found := as_one_column(self._engine, column, spelled)) is None:
                continue
            elif found.twins:
                place = f"{decimals[0][0]} and the files with it, column {printable(column)}"
                if not found.whole_digits:
                    raise DataError(f"{place}: {found.doubt} {SETTLE}")
                self._findings.remarks.append(f"{place}: {found.doubt} They are kept as text. {SETTLE}")
                codes.append(column)
            elif found.zeros is not None:
                zeros[column] = found.zeros
        return codes, zeros

    def agree_on_text(self, parts: Sequence[tuple[str, Path]]) -> None:
        """Read a column again as text where the files differ in its type.

        A column's type comes from all its rows: what is text in one file is read as text in all.
        """
        schemas = [self._engine.columns(f"FROM {parquet_scan(part)}") for _, part in parts]
        shape = self._dataset.shape
        codes, zeros = self._spelled_apart(parts, schemas)
        kinds = {column: {"VARCHAR"} for column in codes}
        typed = {name.lower() for schema in schemas for name, form in schema.items() if form != "VARCHAR"}
        for (_, part), schema in zip(parts, schemas, strict=True):
            for name, form in schema.items():
                filled = f"SELECT count({identifier(name)}) FROM {parquet_scan(part)}"
                if form != "VARCHAR" or (name.lower() in typed and self._engine.value(filled)):
                    kind = "number" if is_number(form) else "time" if form in ("DATE", "TIMESTAMP") else form
                    if kind != "time" or not shape.keeps_offsets or self._engine.value(filled):
                        kinds.setdefault(name.lower(), set()).add(kind)
        for name in shape.columns:
            if shape.keeps_offsets and kinds.get(name.lower()) == {"time", INSTANT}:
                raise in_doubt(name)
        for (file, part), schema in zip(parts, schemas, strict=True):
            mixed = [
                name
                for name, form in schema.items()
                if form != "VARCHAR" and len(kinds.get(name.lower(), ())) > 1
            ]
            if mixed:
                self.read(
                    file, replace(shape, columns={**shape.columns, **dict.fromkeys(mixed, "text")}), part
                )
        self._findings.zeros.clear()
        self._findings.zeros.update(zeros)


def _in_file(shape: Shape) -> Shape:
    """The shape without the columns that the load adds."""
    return replace(
        shape,
        columns={column: form for column, form in shape.columns.items() if column not in (FILE, LINE)},
        key=tuple(column for column in shape.key if column not in (FILE, LINE)),
    )


def _overruled(parts: Sequence[tuple[str, Path]], dataset: Dataset, engine: Engine) -> list[Overruled]:
    """Under `resubmitted: last`, the pairs of files where one replaces different rows of the other."""
    stacked = engine.select(Table(parts, 0, with_period=True))
    values = [name for name in engine.columns(stacked) if name not in ("_period", FILE, LINE)]
    key = ", ".join(map(identifier, dataset.shape.key))
    named = " || ', ' || ".join(
        f"{literal(f'{name}=')} || {identifier(name)}::VARCHAR" for name in dataset.shape.key
    )
    order = f"list_position([{', '.join(literal(name) for name, _ in parts)}], _period)"
    content = f"hash({', '.join(map(identifier, values))})"
    found = engine.connection.execute(
        f"SELECT loser, winner, count(*), min(named) FROM (SELECT _period AS loser, {named} AS named, "
        f"arg_max(_period, {order}) OVER same_key AS winner, "
        f"{content} <> arg_max({content}, {order}) OVER same_key AS differs "
        f"FROM ({stacked}) WINDOW same_key AS (PARTITION BY {key})) WHERE differs GROUP BY ALL ORDER BY ALL"
    ).fetchall()
    return [Overruled(loser, winner, rows, printable(first)) for loser, winner, rows, first in found]


def _merge(
    parts: Sequence[tuple[str, Path]], dataset: Dataset, origin: FileOrigin, engine: Engine, path: Path
) -> int:
    # Stacked like periods, each file's name standing where a period's label would.
    strictness = Strictness(dataset.name, dataset.optional_columns, "files")
    stacked = engine.select(Table(parts, 0, with_period=True, strictness=strictness))
    rows = f"SELECT * EXCLUDE (_period) FROM ({stacked})"
    if key := ", ".join(map(identifier, dataset.shape.key)):
        order = f"list_position([{', '.join(literal(name) for name, _ in parts)}], _period)"
        if origin.resubmitted == "refuse":
            _refuse_resubmitted(engine, stacked, dataset.shape.key)
        else:
            numbered = f"SELECT *, {order} AS _sent, row_number() OVER () AS _row FROM ({stacked})"
            winner = f"{'max' if origin.resubmitted == 'last' else 'min'}(_sent) OVER (PARTITION BY {key})"
            rows = (
                f"SELECT * EXCLUDE (_period, _sent, _row) FROM ({numbered}) QUALIFY _sent = {winner} ORDER "
                "BY _row"
            )
    return engine.write(rows, replace(dataset.shape, key=()), path)


def _refuse_resubmitted(engine: Engine, stacked: str, key: Sequence[str]) -> None:
    names = ", ".join(map(identifier, key))
    repeated = engine.connection.execute(
        f"SELECT min(_period), max(_period), {names} FROM ({stacked}) GROUP BY {names} "
        f"HAVING count(*) > 1 ORDER BY {names} LIMIT 1"
    ).fetchall()
    for first, second, *values in repeated:
        named = ", ".join(f"{name}={value}" for name, value in zip(key, values, strict=True))
        advice = "To let the file whose name sorts last win, give the dataset resubmitted: last."
        raise DataError(f"{first} and {second} both have {named}. {advice}")
