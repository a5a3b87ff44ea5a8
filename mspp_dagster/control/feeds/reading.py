"""Reads the files of one delivery into one Parquet file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.control.feeds.feed import Loaded, about
from mspp_dagster.control.feeds.respelling import respelling_notes
from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Dataset, FileOrigin
from mspp_dagster.model.tables import INSTANT, Shape
from mspp_dagster.storage.conforming import is_number
from mspp_dagster.storage.engine import Engine, Table, explained
from mspp_dagster.storage.queries.instants import in_doubt
from mspp_dagster.storage.queries.stacking import Strictness
from mspp_dagster.storage.quoting import identifier, literal, parquet_scan
from mspp_dagster.storage.readers import Delivery, read

FILE, LINE = "_file", "_line"


def read_files(
    root: Path,
    names: Sequence[str],
    dataset: Dataset,
    origin: FileOrigin,
    engine: Engine,
    scratch: Path,
    path: Path,
) -> Loaded:
    reader = _Reader(root, dataset, engine, scratch)
    with explained():
        if len(names) == 1:
            return reader.loaded(reader.read(names[0], dataset.shape, path), path)
        with TemporaryDirectory(dir=scratch) as folder:
            parts = [(name, Path(folder, f"{number}.parquet")) for number, name in enumerate(names)]
            for name, part in parts:
                reader.read(name, dataset.shape, part)
            reader.agree_on_text(parts)
            return reader.loaded(_merge(parts, dataset, origin, engine, path), path)


class _Reader:
    def __init__(self, root: Path, dataset: Dataset, engine: Engine, scratch: Path) -> None:
        self._root = root
        self._dataset = dataset
        self._engine = engine
        self._scratch = scratch
        self._respelled: set[str] = set()

    def loaded(self, rows: int, path: Path) -> Loaded:
        if not self._respelled:
            return Loaded(rows)
        types = self._engine.columns(f"FROM {parquet_scan(path)}")
        return Loaded(rows, respelling_notes(self._dataset, types, self._respelled))

    def read(self, name: str, shape: Shape, path: Path) -> int:
        def write(sql: str) -> int:
            if FILE in shape.columns:
                sql = f"SELECT *, {literal(name)} AS {FILE} FROM ({sql})"
            with about(name):
                return self._engine.write(sql, shape, path)

        in_file = replace(
            shape,
            columns={column: form for column, form in shape.columns.items() if column not in (FILE, LINE)},
            key=tuple(column for column in shape.key if column not in (FILE, LINE)),
        )
        delivery = Delivery(
            self._root / name,
            name,
            in_file,
            self._dataset.options,
            LINE in shape.columns,
            respelled=self._respelled,
        )
        return read(delivery, self._engine.connection, self._scratch, write)

    def agree_on_text(self, parts: Sequence[tuple[str, Path]]) -> None:
        """A column's type comes from all its rows: what is text in one file is read as text in all."""
        schemas = [self._engine.columns(f"FROM {parquet_scan(part)}") for _, part in parts]
        shape = self._dataset.shape
        kinds: dict[str, set[str]] = {}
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
    for one, other, *values in repeated:
        named = ", ".join(f"{name}={value}" for name, value in zip(key, values, strict=True))
        advice = "To let the file whose name sorts last win, give the dataset resubmitted: last."
        raise DataError(f"{one} and {other} both have {named}. {advice}")
