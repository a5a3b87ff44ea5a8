"""Runs this package's own kernels on the executors, on rows that Spark brings together by piece."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from mspp_dagster.engines.conforming import REFUSAL
from mspp_dagster.engines.spark.cluster import Jobs
from mspp_dagster.errors import DataError, MsppError

T = TypeVar("T")

_STRETCH = 1_000_000


class SentRows(NamedTuple):
    """Rows for the next step. Whatever else a step yields is a result for the driver, and must be small."""

    piece: int
    tag: str
    table: pa.Table


Step = Callable[[Mapping[str, Sequence[pa.Table]]], Iterable[object]]
"""It gets all that was sent to one piece, by tag and in no order. Spark may run it more than once."""


class RowGroups(NamedTuple):
    """The row groups of a file that one task reads."""

    path: Path
    groups: Sequence[int]


def stretches(paths: Iterable[Path]) -> Iterator[RowGroups]:
    for path in paths:
        footer, groups, rows = pq.read_metadata(path), list[int](), 0
        for group in range(footer.num_row_groups):
            groups.append(group)
            rows += footer.row_group(group).num_rows
            if rows >= _STRETCH or (rows and group == footer.num_row_groups - 1):
                yield RowGroups(path.absolute(), groups)
                groups, rows = [], 0


def cores_of(jobs: Jobs) -> int:
    with jobs.running() as session:
        return session.sparkContext.defaultParallelism


def shuffled(
    jobs: Jobs, items: Sequence[T], read: Callable[[T], Iterable[object]], steps: Sequence[Step], pieces: int
) -> list[Any]:
    """Reads each item, and passes what that sends through the steps. Returns the results, in no order."""
    if not items:
        return []
    edition = _edition()
    with jobs.running() as session:
        flow: Any = session.sparkContext.parallelize(list(enumerate(items)), len(items))
        flow = flow.flatMap(lambda item: _packed(item[0] % pieces, partial(read, item[1]), edition))
        for step in steps:
            flow = flow.groupByKey(pieces).flatMap(partial(_on_piece, step, edition))
        return [result for _, (_, result) in flow.collect()]


def _edition() -> str:
    """Equal values must reach the same piece from every executor, and a hash is no library's promise."""
    probe = pl.DataFrame({"text": ["a" * 100, "b"], "number": [1, 2]}).hash_rows().sum()
    return f"mspp-dagster {version('mspp-dagster')} with Polars {pl.__version__} (hash {probe})"


def _on_piece(step: Step, edition: str, group: tuple[int, Iterable[tuple[str | None, Any]]]) -> Iterator[Any]:
    piece, tables = group[0], dict[str, list[pa.Table]]()
    for tag, payload in group[1]:
        if tag is None:
            yield piece, (None, payload)
        else:
            tables.setdefault(tag, []).append(pa.ipc.open_stream(payload).read_all())
    if tables:
        yield from _packed(piece, partial(step, tables), edition)


def _packed(piece: int, work: Callable[[], Iterable[object]], edition: str) -> Iterator[Any]:
    try:
        if (own := _edition()) != edition:
            raise DataError(f"An executor has {own}, and this machine {edition}. Install the same on both.")
        for product in work():
            if isinstance(product, SentRows):
                with pa.ipc.new_stream(sink := pa.BufferOutputStream(), product.table.schema) as stream:
                    stream.write_table(product.table)
                yield product.piece, (product.tag, sink.getvalue().to_pybytes())
            else:
                yield piece, (None, product)
    except MsppError as error:  # Only its text comes back, as one line of a traceback.
        raise RuntimeError(REFUSAL + " ".join(str(error).splitlines())) from None
