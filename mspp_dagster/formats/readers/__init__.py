"""Reading a delivered file as a typed table. `docs/files.md` states the rules for users."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import duckdb

from mspp_dagster.formats.readers.archives import gunzipped, unzipped
from mspp_dagster.formats.readers.dbf import dbf_table
from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.format_detection import Format, format_of
from mspp_dagster.formats.readers.json_lines import json_lines_table
from mspp_dagster.formats.readers.parquet import read_parquet
from mspp_dagster.formats.readers.text.delimited import read_delimited
from mspp_dagster.formats.readers.text.eurostat import eurostat_table
from mspp_dagster.formats.readers.text.fixed_width import fixed_width_table
from mspp_dagster.formats.readers.text.sdmx_csv import write_table
from mspp_dagster.formats.readers.text_table import TextTable
from mspp_dagster.formats.readers.workbooks import sheet_table
from mspp_dagster.formats.readers.workbooks.ods import ods_sheets
from mspp_dagster.formats.readers.workbooks.xls import xls_sheets
from mspp_dagster.formats.readers.workbooks.xlsx import xlsx_sheets
from mspp_dagster.formats.readers.xml.table import xml_table

__all__ = ["InputFile", "read", "unpacked"]

T = TypeVar("T")

_UNPACKERS = {Format.GZIP: gunzipped, Format.ZIP: unzipped}
_TABLES: dict[Format, Callable[[InputFile, Path], TextTable]] = {
    Format.FIXED_WIDTH: fixed_width_table,
    Format.EUROSTAT: eurostat_table,
    Format.XLSX: lambda delivery, folder: sheet_table(xlsx_sheets(delivery), delivery, folder),
    Format.XLS: lambda delivery, folder: sheet_table(xls_sheets(delivery, folder), delivery, folder),
    Format.ODS: lambda delivery, folder: sheet_table(ods_sheets(delivery), delivery, folder),
    Format.DBF: dbf_table,
    Format.XML: xml_table,
    Format.JSON_LINES: json_lines_table,
}


def unpacked(delivery: InputFile, folder: Path) -> InputFile:
    """The file inside an archive, written to `folder`. Any other file is given as it is."""
    unpack = _UNPACKERS.get(format_of(delivery))
    return unpack(delivery, folder) if unpack else delivery


def read(
    delivery: InputFile, connection: duckdb.DuckDBPyConnection, scratch: Path, write: Callable[[str], T]
) -> T:
    """Hand `write` a query for the file's rows and return its result, or raise `DataError`.

    `write` is called again, with another query, if the engine's error shows that the first was a bad guess.
    """
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        if (kind := format_of(delivery)) in _UNPACKERS:
            delivery = unpacked(delivery, folder)
            if (kind := format_of(delivery)) in _UNPACKERS:
                raise delivery.error("it is an archive inside an archive. Pack the file only once.")
        kind.check_options(delivery)
        if kind in _TABLES:
            return write_table(_TABLES[kind](delivery, folder), delivery, connection, write)
        if kind is Format.PARQUET:
            return read_parquet(delivery, connection, write)
        return read_delimited(delivery, connection, folder, write)
