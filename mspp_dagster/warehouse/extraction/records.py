"""Records as they come from a source, before anything is known of what they mean."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from mspp_dagster.formats.readers.headings import loosely

BROKEN = "unreadable_line"
"""The one field of a record whose line cannot be split."""

TIME = pl.Datetime("us")
"""Every stored time, in UTC."""


@dataclass(frozen=True)
class RawRecords:
    """A chunk of records: the source's own columns, and what the load knows about each record."""

    columns: Mapping[str, pl.Series]
    """Text without empty strings, or times. The names are untrusted, so they are never given to `pl.col`."""
    about: pl.DataFrame
    """`record`, the number within the file. A load adds `arrival` and `stream`. A record that has been here
    before has `fields` too, and a change in a snapshot has `type` and `time`.
    """
    is_sparse: bool = False
    """Whether a column is left out when no record fills it, as in JSON. A table lacks no column."""

    @staticmethod
    def of(frame: pl.DataFrame, first: int, is_sparse: bool = False) -> "RawRecords":
        """The rows of a frame as records, numbered from `first`."""
        numbers = pl.int_range(first, first + frame.height, eager=True).to_frame("record")
        return RawRecords(
            {column.name.strip(): _plain(column) for column in frame.iter_columns()}, numbers, is_sparse
        )

    @staticmethod
    def stored(about: pl.DataFrame, names: Iterable[str]) -> "RawRecords":
        """Records that were stored before, with the columns `names` decoded from their `fields`."""
        decoded = about["fields"].str.json_decode(pl.Struct(dict.fromkeys(names, pl.String))).struct.unnest()
        return RawRecords({column.name: column for column in decoded.iter_columns()}, about, is_sparse=True)

    def name_of(self, wanted: str) -> str | None:
        """The records' own spelling of a column's name, or None."""
        similar = (name for name in self.columns if loosely(name) == loosely(wanted))
        return wanted if wanted in self.columns else next(similar, None)

    def column(self, wanted: str | None) -> pl.Series:
        """A column's values, which are all empty where there is no such column."""
        name = wanted and self.name_of(wanted)
        return self.columns[name] if name else pl.repeat(None, self.about.height, dtype=pl.String, eager=True)

    def text(self, wanted: str | None) -> pl.Series:
        """A column's values as text."""
        return self.column(wanted).cast(pl.String)

    def filter(self, wanted: pl.Series) -> "RawRecords":
        """The records whose flag is true."""
        columns = {name: column.filter(wanted) for name, column in self.columns.items()}
        return RawRecords(columns, self.about.filter(wanted), self.is_sparse)

    def noting(self, **columns: pl.Series | pl.Expr) -> "RawRecords":
        """These records with more columns in `about`."""
        return replace(self, about=self.about.with_columns(**columns))

    def fields(self) -> pl.Series:
        """Each record as JSON. The order of columns and the presence of empty ones make no difference."""
        if "fields" in self.about.columns:
            return self.about["fields"]
        if not self.columns:
            return pl.repeat("{}", self.about.height, dtype=pl.String, eager=True)
        members = [
            pl.when(column.is_not_null()).then(
                pl.lit(json.dumps(name) + ":")
                + pl.struct(v=column.cast(pl.String)).struct.json_encode().str.slice(5).str.strip_suffix("}")
            )
            for name, column in sorted(self.columns.items())
        ]
        joined = pl.concat_str(members, separator=",", ignore_nulls=True)
        return pl.select(fields=pl.lit("{") + joined + pl.lit("}")).to_series()


@dataclass(frozen=True)
class Extract:
    """What one file, poll or call brought."""

    source: str
    name: str
    """How messages name it."""
    chunks: Iterable[RawRecords]
    stream: int | None = None
    """Shared by the successive parts of a followed file, within which identical events are counted on."""
    is_whole: bool = False
    """For a snapshot: whether a key that it lacks has been deleted."""
    at: datetime | None = None
    """For a snapshot: when it was taken, if not now."""
    checks_columns: bool = True
    """Whether it is refused for lacking a column. In a stream that would hold up all that follows."""
    is_replay: bool = False
    warnings: Sequence[str] = ()
    """Reading the chunks may add to them."""
    may_be_old: bool = False
    """For a snapshot: whether it could be an earlier one sent again, as a file could and a table cannot."""
    was_loaded: bool = False
    """For a snapshot: whether the offsets show that a file with its bytes has been loaded."""
    is_forced: bool = False
    """For a snapshot: whether a person accepts it even if it is an earlier one."""


def _plain(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime | pl.Date):
        return column
    if column.dtype.is_float():
        # pandas stores whole numbers as floats as soon as one is missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = column.cast(pl.String)
    return text.set(is_empty, None) if (is_empty := text == "").any() else text
