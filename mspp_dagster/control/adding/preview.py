"""Reads a file as its load would, and keeps only what a person needs to see of it."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.quoting import identifier, parquet_scan
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers import InputFile, read
from mspp_dagster.formats.readers.codes import Zeros
from mspp_dagster.formats.readers.headings import loosely
from mspp_dagster.formats.readers.text.sdmx_csv import component, is_sdmx
from mspp_dagster.model.tables import SQL_TYPES

FIRST_ROWS = 5
_KEY_COLUMNS = 5
_CODE_HEADING = re.compile(r"code|\b(id|kod|class|nace|isic|sic|pkd|cpa|coicop|sitc|hs|icd)\d*\b")
_DECLARED = {form: name for name, form in SQL_TYPES.items()}


@dataclass(frozen=True)
class FirstRows:
    """The first few rows of a file, kept both as values and as JSON."""

    rows: list[dict[str, Any]]
    json: list[str]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def as_json(self) -> Iterator[str]:
        """Each row as the text of a JSON object."""
        return iter(self.json)


@dataclass(frozen=True)
class FilePreview:
    """What a trial load showed of a file: its columns' types, its first rows and a likely key."""

    types: dict[str, str | None]
    """None where the file gives no type that can be declared: the column is empty, or holds lists."""
    codes: frozenset[str]
    """The text columns that hold nothing but digits, which only a leading zero or their length makes text,
    and those whose decimals were found to be codes.
    """
    zeros: dict[str, Zeros]
    """Of the columns of numbers whose values could be codes such as 10.2."""
    doubtful: frozenset[str]
    """Those of them that give reason to think so."""
    remarks: list[str]
    rows: int
    first_rows: FirstRows
    key: list[str]
    """Leading columns that are filled and unique in this file, if there are any."""


def preview(delivery: InputFile) -> FilePreview:
    """Load a file into a temporary folder, and describe what came out.

    Raises DataError with the reader's refusal.
    """
    with TemporaryDirectory(prefix="mspp-add-") as name, closing(Engine(Path(name))) as engine, explained():
        copy = Path(name, "copy.parquet")

        def write(sql: str) -> int:
            try:
                return engine.write(sql, delivery.shape, copy)
            except DataError as error:
                raise delivery.error(str(error)) from None

        count = read(delivery, engine.connection, Path(name), write)
        rows = Rows(engine, f"SELECT * FROM {parquet_scan(copy)}")
        (filled,) = engine.connection.execute(f"SELECT count(COLUMNS(*)) FROM ({rows.sql})").fetchall()
        types = {
            column: None if form == "VARCHAR" and not values else _declarable(form)
            for (column, form), values in zip(rows.columns.items(), filled, strict=True)
        }
        whole = [column for column, values in zip(types, filled, strict=True) if values == count]
        labels = [column for column in whole if types[column] in ("text", "integer", "date", "timestamp")]
        first = rows.head(FIRST_ROWS)
        if is_sdmx(list(types)):  # With ACTION in the key, deletions would be loaded as rows.
            labels = [column for column in labels if component(column) != "ACTION"]
        key = _key(rows, labels[:_KEY_COLUMNS], count) if count > 1 else []
        found = delivery.findings
        zeros = {column: found.zeros[column.lower()] for column in types if column.lower() in found.zeros}
        return FilePreview(
            types,
            _digits_only(rows) | {column for column in types if column.lower() in found.codes},
            zeros,
            frozenset(column for column in zeros if _looks_like_codes(rows, column, zeros[column])),
            found.remarks,
            count,
            FirstRows(list(first), list(first.as_json())),
            key,
        )


def _looks_like_codes(rows: Rows, column: str, zeros: Zeros) -> bool:
    """Whether a column of decimals may hold codes: by its place, its heading, zeros that no program would
    print, or many values of one length.
    """
    if column == next(iter(rows.columns)) or _CODE_HEADING.search(loosely(column)) or isinstance(zeros, list):
        return True
    value = identifier(column)
    digits = f"length(trunc({value})::BIGINT::VARCHAR)"
    alike = f"min({value}) >= 10 AND min({digits}) = max({digits}) AND count(DISTINCT {value}) >= 5"
    return bool(rows.engine.value(f"SELECT {alike} FROM ({rows.sql})"))


def _declarable(form: str) -> str | None:
    if re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER)", form):
        return "integer"
    return form.lower() if re.fullmatch(r"DECIMAL\([\d,]+\)", form) else _DECLARED.get(form)


def _digits_only(rows: Rows) -> frozenset[str]:
    texts = [name for name, form in rows.columns.items() if form == "VARCHAR"]
    tests = ", ".join(f"bool_and(regexp_full_match({identifier(name)}, '[0-9]+'))" for name in texts)
    found = rows.engine.connection.execute(f"SELECT {tests} FROM ({rows.sql})").fetchall()[0] if texts else ()
    return frozenset(name for name, is_code in zip(texts, found, strict=True) if is_code)


def _key(rows: Rows, columns: list[str], count: int) -> list[str]:
    for length in range(1, len(columns) + 1):
        names = ", ".join(map(identifier, columns[:length]))
        if rows.engine.value(f"SELECT count(*) FROM (SELECT DISTINCT {names} FROM ({rows.sql}))") == count:
            return columns[:length]
    return []
