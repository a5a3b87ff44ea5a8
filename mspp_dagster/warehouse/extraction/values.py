"""Gives text a type by the spellings that datasets accept, value by value."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.errors import DataError, RunError
from mspp_dagster.formats.readers.spellings.forms import ValueSpelling


def converted(
    texts: pl.Series,
    choices: Sequence[Sequence[ValueSpelling]],
    form: pl.DataType,
    engine: Engine | None = None,
) -> list[pl.Series]:
    """For each choice of spellings, what the first that fits makes of each text, else NULL."""
    if engine is None:
        with closing(Engine(Path(tempfile.gettempdir()))) as own:
            return converted(texts, choices, form, own)
    # Planning a spelling costs more than trying it, so those that fit no value are left out.
    fitting = [[spelling for spelling in choice if _fits_any(texts, spelling)] for choice in choices]
    columns = [
        f"coalesce({', '.join([*(spelling.sql('text') for spelling in choice), 'NULL'])}) AS choice{number}"
        for number, choice in enumerate(fitting)
    ]
    try:
        found = queried(engine, f"SELECT {', '.join(columns)} FROM texts", texts=texts.to_frame("text"))
    except RunError as error:
        raise DataError(str(error)) from None
    return [column.cast(form) for column in found.iter_columns()]


def _fits_any(texts: pl.Series, spelling: ValueSpelling) -> bool:
    pattern = re.sub(r"\\([^\w.*+?()\[\]{}|^$\\])", r"\1", spelling.pattern)  # Python escapes more than Rust.
    return texts.str.contains(f"^(?:{pattern})$").any()


def queried(engine: Engine, sql: str, **tables: pl.DataFrame) -> pl.DataFrame:
    """The result of a query over frames, each of which is a table under its keyword."""
    connection = engine.connection
    with explained():
        for name, frame in tables.items():
            connection.register(name, frame.to_arrow())
        return pl.DataFrame(connection.sql(sql).to_arrow_table())


def frame_type(sql_type: str) -> pl.DataType:
    """The Polars type for a DuckDB type. Any without a counterpart here is text."""
    if decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", sql_type):
        return pl.Decimal(int(decimal[1]), int(decimal[2]))
    others = {"BIGINT": pl.Int64(), "DOUBLE": pl.Float64(), "BOOLEAN": pl.Boolean(), "DATE": pl.Date()}
    return others.get(sql_type, pl.String())
