"""A file of events as records of text, in chunks. Tables are left to the readers that datasets use."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import polars as pl

from mspp_dagster.model.tables import ReadOptions, Shape
from mspp_dagster.storage.readers.archives import gunzipped, unzipped
from mspp_dagster.storage.readers.delivery import Delivery
from mspp_dagster.storage.readers.formats import Format, format_of
from mspp_dagster.storage.store import stamp_of
from mspp_dagster.warehouse.extraction.records import Records
from mspp_dagster.warehouse.extraction.xes import is_xes, read_xes

if TYPE_CHECKING:
    from mspp_dagster.storage.engine import Engine

_CHUNK = 1_000_000


def read_file(
    path: Path, name: str, options: ReadOptions, scratch: Path, expected: Sequence[str] = ()
) -> Iterator[Records]:
    """Raises DataError. The `expected` columns help to find the header of a table, and must be in it."""
    shape = Shape(dict.fromkeys(expected, "text"))
    delivery = Delivery(path, name, shape, replace(options, date_format=None), as_text=True)
    kind, before = format_of(delivery), stamp_of(path.stat())
    with TemporaryDirectory(dir=scratch) as folder:
        if kind in (Format.GZIP, Format.ZIP):
            delivery = (gunzipped if kind is Format.GZIP else unzipped)(delivery, Path(folder))
            kind = format_of(delivery)
        is_sparse = kind is Format.JSON_LINES
        if is_xes(delivery.path):
            is_sparse = True
            frames = read_xes(delivery)
        elif kind is Format.PARQUET and _is_flat(delivery):
            frames = _parquet_frames(delivery)
        else:
            frames = _table_frames(replace(delivery, shape=Shape()) if is_sparse else delivery, Path(folder))
        yield from numbered(frames, is_sparse)
    if stamp_of(path.stat()) != before:
        raise delivery.error("the file changed while it was read. To keep up with a log, follow it.")


def numbered(frames: Iterator[pl.DataFrame], is_sparse: bool = False) -> Iterator[Records]:
    first = 1
    for frame in frames:
        yield Records.of(frame, first, is_sparse)
        first += frame.height


def query_frames(engine: "Engine", sql: str, folder: Path) -> Iterator[pl.DataFrame]:
    _copy(engine, sql, folder / "rows.parquet")
    return _frames(folder / "rows.parquet")


def _copy(engine: "Engine", sql: str, path: Path) -> None:
    from mspp_dagster.storage.quoting import identifier, literal

    columns = [
        identifier(name) if form.startswith(("TIMESTAMP", "DOUBLE")) else f"{identifier(name)}::VARCHAR"
        for name, form in engine.columns(sql).items()
    ]
    named = (f"{column} AS {column.removesuffix('::VARCHAR')}" for column in columns)
    options = "FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false"
    engine.connection.execute(
        f"COPY (SELECT {', '.join(named)} FROM ({sql})) TO {literal(str(path))} ({options})"
    )


def _table_frames(delivery: Delivery, folder: Path) -> Iterator[pl.DataFrame]:
    from mspp_dagster.storage import readers
    from mspp_dagster.storage.engine import Engine, explained

    engine, path = Engine(folder), folder / "rows.parquet"
    try:
        with explained():
            readers.read(delivery, engine.connection, folder, lambda sql: _copy(engine, sql, path))
    finally:
        engine.close()
    return _frames(path)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


def _frames(path: Path) -> Iterator[pl.DataFrame]:
    """At least one, so that the columns of a file without rows are checked too."""
    scan = _scan(path)
    for first in range(0, scan.select(pl.len()).collect().item() or 1, _CHUNK):
        yield scan.slice(first, _CHUNK).collect()


def _is_flat(delivery: Delivery) -> bool:
    try:
        types = _scan(delivery.path).collect_schema().dtypes()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return False  # The general reader words the error.
    return not any(form.is_nested() or form in (pl.Binary, pl.Duration) for form in types)


def _parquet_frames(delivery: Delivery) -> Iterator[pl.DataFrame]:
    try:
        yield from _frames(delivery.path)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise delivery.error("this is not a Parquet file, or it is damaged or cut short.") from None
