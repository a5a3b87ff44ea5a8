"""Telling a file's format, by its first bytes before its suffix, and the options that each format takes."""

import re
from dataclasses import fields
from enum import Enum

from mspp_dagster.formats.readers.archives import opened_zip
from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.text.eurostat import is_eurostat
from mspp_dagster.model.byte_order_marks import without_utf8_mark
from mspp_dagster.model.tables import ReadOptions

_VALUES = ("decimal", "date_format", "missing", "totals")
_GRID = ("header", "skip", *_VALUES)


class Format(Enum):
    """A format that can be read, with its name in messages and the read options that it takes."""

    DELIMITED = "delimited text", ("encoding", "delimiter", *_GRID)
    SDMX_CSV = "SDMX-CSV", ("encoding", "delimiter", "header", "skip", "decimal", "date_format", "missing")
    FIXED_WIDTH = "fixed-width text", ("encoding", "widths", *_GRID)
    EUROSTAT = "Eurostat's TSV", ("encoding", "missing")
    XLSX = "an XLSX workbook", ("sheet", *_GRID)
    XLS = "an XLS workbook", ("sheet", *_GRID)
    ODS = "an ODS workbook", ("sheet", *_GRID)
    DBF = "DBF", ("encoding", *_VALUES)
    XML = "XML", ("encoding", "record", *_VALUES)
    JSON_LINES = "JSON Lines", ("encoding", *_VALUES)
    PARQUET = "Parquet", ("totals",)
    GZIP = "gzip", ()
    ZIP = "zip", ()

    def check_options(self, delivery: InputFile) -> None:
        noun, allowed = self.value
        for option in fields(ReadOptions):
            if option.name not in allowed and getattr(delivery.options, option.name) != option.default:
                raise delivery.error(f"`{option.name}` does not apply to {noun}. Remove it from `read:`.")


_OPENINGS = {b"\x1f\x8b": Format.GZIP, b"\xd0\xcf\x11\xe0": Format.XLS, b"PAR1\x15": Format.PARQUET}
_SUFFIXES = {
    **dict.fromkeys(["parquet", "pq"], Format.PARQUET),
    **dict.fromkeys(["jsonl", "ndjson", "json"], Format.JSON_LINES),
    "dbf": Format.DBF,
    "xml": Format.XML,
}
_FOREIGN_SUFFIXES = ("xlsb", "bz2", "xz", "zst", "7z", "rar", "tar", "tgz", "sav", "dta", "sas7bdat", "mdb")
_FOREIGN_OPENINGS = {rb"%PDF-": "pdf", rb"(?i)\s*<(!doctype html|html|table)\b": "html"}


def format_of(delivery: InputFile) -> Format:
    suffix = delivery.path.suffix.lower().removeprefix(".")
    try:
        with delivery.path.open("rb") as file:
            opening = file.read(4096)
    except OSError as error:
        raise delivery.error(f"the file cannot be read: {error.strerror}.") from None
    if not opening:
        raise delivery.error("the file is empty (0 bytes). A table without rows still needs its header.")
    text = without_utf8_mark(opening)
    foreign = [kind for start, kind in _FOREIGN_OPENINGS.items() if suffix != "xml" and re.match(start, text)]
    if foreign or suffix in _FOREIGN_SUFFIXES:
        kind = foreign[0] if foreign else suffix
        raise delivery.error(f"its format ({kind}) is not supported. Deliver it as CSV, XLSX or Parquet.")
    if opening.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zipped(delivery)
    if found := next(
        (f for start, f in _OPENINGS.items() if opening.startswith(start)), _SUFFIXES.get(suffix)
    ):
        return found
    if suffix in ("xlsx", "xlsm", "ods", "zip") or (suffix == "xls" and b"\0\0\0" in opening):
        raise delivery.error(f"this is not a {suffix.upper()} file, or it is damaged.")
    if text.startswith(b"<?xml"):
        return Format.XML
    if delivery.options.widths:
        return Format.FIXED_WIDTH
    if re.match(rb'"?(DATAFLOW|STRUCTURE)\b[^\r\n]*\b(OBS_VALUE|STRUCTURE_ID\b)', text):
        return Format.SDMX_CSV
    return Format.EUROSTAT if is_eurostat(text) else Format.DELIMITED


def _zipped(delivery: InputFile) -> Format:
    with opened_zip(delivery) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in map(str.lower, names):
        return Format.XLSX
    return Format.ODS if "content.xml" in names and "mimetype" in names else Format.ZIP
