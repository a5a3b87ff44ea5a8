"""Reads one file of a delivery again, for a check that has found cause for a closer look."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from mspp_dagster.control.feeds.reading import LINE, read_files
from mspp_dagster.control.intake.received import DeliveredFile, ReceivedDelivery
from mspp_dagster.control.intake.suspicions import RowSearch
from mspp_dagster.engines.quoting import parquet_scan
from mspp_dagster.work.running.worker_tools import WorkerTools


@contextmanager
def reread(
    tools: WorkerTools, received: ReceivedDelivery, file: DeliveredFile, with_line: bool = False
) -> Iterator[str]:
    """Read one file again into a temporary copy, without its key, and give the SQL that scans it.

    `with_line` adds the column `_line`.
    """
    dataset = received.dataset
    columns = {**dataset.shape.columns, LINE: "integer"} if with_line else dataset.shape.columns
    dataset = replace(dataset, shape=replace(dataset.shape, columns=columns, key=()))
    with TemporaryDirectory(dir=tools.scratch) as folder:
        path = Path(folder, "rows.parquet")
        read_files({file.name: file.path}, dataset, tools.loader, tools.scratch, path)
        yield parquet_scan(path)


def place_of(tools: WorkerTools, received: ReceivedDelivery, search: RowSearch) -> str:
    """The file and the line of the first row that a search finds, else the delivery's name."""
    for file in (file for file in received.files if file.name in search.files):
        # Among several files, one may lack the column or have it in another type.
        with suppress(duckdb.BinderException), reread(tools, received, file, with_line=True) as scan:
            if search.condition is None:
                line = tools.loader.value(f"SELECT max({LINE}) FROM {scan}")
            else:
                line = tools.loader.value(f"SELECT min({LINE}) FROM {scan} WHERE {search.condition}")
            if line is not None:
                return f"{file.name}, line {line}"
    return received.name
