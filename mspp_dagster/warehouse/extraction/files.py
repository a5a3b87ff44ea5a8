"""A file of events as records of text, in chunks. Tables are left to the readers that datasets use."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.formats import readers
from mspp_dagster.formats.readers.archives import gunzipped, unzipped
from mspp_dagster.formats.readers.delivery import InputFile, ReadingFindings
from mspp_dagster.formats.readers.format_detection import Format, format_of
from mspp_dagster.model.tables import ReadOptions, Shape
from mspp_dagster.storage.files.checksums import stamp_of
from mspp_dagster.warehouse.extraction.plain import NotPlain, plain_frames
from mspp_dagster.warehouse.extraction.records import RawRecords
from mspp_dagster.warehouse.extraction.xes import is_xes, read_xes

_CHUNK = 1_000_000


def read_file(
    path: Path,
    name: str,
    options: ReadOptions,
    scratch: Path,
    expected: Sequence[str] = (),
    remarks: list[str] | None = None,
) -> Iterator[RawRecords]:
    """The records of a file, a chunk at a time, or DataError. The `expected` columns help to find the header
    of a table, and must be in it.

    Notes below a table are left out only if there are `remarks` in which to say so.
    """
    shape = Shape(dict.fromkeys(expected, "text"))
    delivery = InputFile(path, name, shape, replace(options, date_format=None), as_text=True)
    if remarks is None:
        delivery = replace(delivery, may_have_notes=False)
    else:
        delivery = replace(delivery, findings=ReadingFindings(remarks))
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
            delivery = replace(delivery, shape=Shape()) if is_sparse else delivery
            frames = _table_frames(delivery, kind, Path(folder))
        yield from _ahead(numbered(frames, is_sparse))
    if stamp_of(path.stat()) != before:
        raise delivery.error("the file changed while it was read. To keep up with a log, follow it.")


def numbered(frames: Iterator[pl.DataFrame], is_sparse: bool = False) -> Iterator[RawRecords]:
    """Frames as records that are numbered on from 1."""
    first = 1
    for frame in frames:
        yield RawRecords.of(frame, first, is_sparse)
        first += frame.height


def _ahead(chunks: Iterator[RawRecords]) -> Iterator[RawRecords]:
    """Reads the next chunk while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while (records := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield records


def query_frames(engine: Engine, sql: str) -> Iterator[pl.DataFrame]:
    """A query's rows as frames of text, apart from timestamps and floating-point numbers.

    The query runs at once. Even without rows there is a frame, whose columns can be checked.
    """
    columns = [
        identifier(name)
        if form.startswith(("TIMESTAMP", "DOUBLE"))
        else f"{identifier(name)}::VARCHAR AS {identifier(name)}"
        for name, form in engine.columns(sql).items()
    ]
    table = engine.connection.sql(f"SELECT {', '.join(columns)} FROM ({sql})").to_arrow_table(_CHUNK)
    batches = deque(table.to_batches() or [table])
    return (pl.DataFrame(batches.popleft()) for _ in range(len(batches)))


def _table_frames(delivery: InputFile, kind: Format, folder: Path) -> Iterator[pl.DataFrame]:
    given = 0
    with suppress(NotPlain):
        for frame in plain_frames(delivery, kind, _CHUNK):
            yield frame
            given += frame.height
        return
    for frame in _general_frames(delivery, folder):
        if given < frame.height or not given:
            yield frame.slice(given)
        given = max(0, given - frame.height)


def _general_frames(delivery: InputFile, folder: Path) -> Iterator[pl.DataFrame]:
    with closing(Engine(folder)) as engine, explained():
        return readers.read(delivery, engine.connection, folder, lambda sql: query_frames(engine, sql))


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)


def _is_flat(delivery: InputFile) -> bool:
    try:
        types = _scan(delivery.path).collect_schema().dtypes()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return False  # The general reader words the error.
    return not any(form.is_nested() or form in (pl.Binary, pl.Duration) for form in types)


def _parquet_frames(delivery: InputFile) -> Iterator[pl.DataFrame]:
    try:
        scan = _scan(delivery.path)
        for first in range(0, scan.select(pl.len()).collect().item() or 1, _CHUNK):
            yield scan.slice(first, _CHUNK).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise delivery.error("this is not a Parquet file, or it is damaged or cut short.") from None
