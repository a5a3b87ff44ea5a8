"""Polls a table or a query: all of it, or the rows that its cursor does not show to be loaded."""

from contextlib import closing
from pathlib import Path

from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.formats.databases.connections import Database
from mspp_dagster.formats.databases.extracting import extract, from_query, from_table
from mspp_dagster.model.workflows.entries import SourceEntry
from mspp_dagster.warehouse.extraction.cursors import Cursor, unread_rows
from mspp_dagster.warehouse.extraction.files import numbered, query_frames
from mspp_dagster.warehouse.extraction.records import RawRecords


def poll_table(
    database: Database, source: SourceEntry, cursor: Cursor | None, scratch: Path
) -> tuple[list[RawRecords], Cursor | None]:
    """The records to load from a table or a query, and the cursor that holds once they are loaded."""
    select = from_table(source.table) if source.table else from_query(source.query or "")
    with database.connect() as connection, closing(Engine(scratch)) as engine, explained():
        if source.cursor:
            select, cursor = unread_rows(connection, select, source.cursor, source.lookback, cursor)
        sql = extract(connection, select, engine, scratch)
        return list(numbered(query_frames(engine, sql))), cursor
