"""Turns the times of one file into instants. A value that is no time becomes NULL, never a guess."""

from collections.abc import Sequence
from contextlib import suppress

import polars as pl
import pyarrow as pa

from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.warehouse.extraction.records import TIME

_EPOCHS = {"epoch": 1_000_000, "epoch_ms": 1_000}
_OFFSET = r":\d\d(?:[.,]\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$"
_EARLIEST, _LATEST = -62_135_510_400_000_000, 253_402_214_400_000_000
"""The years 1 to 9999, which Python can hold in any time zone."""


class TimeParser:
    """Reads the times of one file, in its source's time zone and date format."""

    def __init__(self, name: str, timezone: str, date_format: str | None) -> None:
        self._name, self._timezone, self._date_format = name, timezone, date_format
        self._order: str | None = None
        """Whether the day or the month comes first, once a value has shown it."""
        self.repeated = 0
        """Local times that came twice, when the clocks went back. They are taken for the first."""

    def read(self, columns: Sequence[pl.Series]) -> list[pl.Series]:
        """Each column as instants, with NULL for a value that is no time."""
        quick = [self._quickly(column) for column in columns]
        if slow := [column for column, read in zip(columns, quick, strict=True) if read is None]:
            texts = pl.concat([column.alias("text") for column in slow]).unique(maintain_order=True)
            known = self._spelled(texts.drop_nulls())
        return [
            _in_range(
                column.replace_strict(known["text"], known["time"], default=None, return_dtype=TIME)
                if read is None
                else read
            )
            for column, read in zip(columns, quick, strict=True)
        ]

    def _quickly(self, column: pl.Series) -> pl.Series | None:
        """Typed times, counts since 1970, and a column that is ISO 8601 throughout."""
        if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
            return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).cast(TIME)
        if column.dtype != pl.String or column.null_count() == column.len():
            return self._from_local(column.cast(TIME))
        if unit := _EPOCHS.get(self._date_format or ""):
            count = column.cast(pl.Decimal(28, 6), strict=False)
            return (count * unit).cast(pl.Int64, strict=False).cast(TIME)
        for zone in () if self._date_format else ("UTC", None):
            form = pa.timestamp("us", zone)
            with suppress(pa.ArrowInvalid):
                column.head(100).to_arrow().cast(form)  # A failure is slow, so it should come early.
                return self._quickly(pl.Series(column.to_arrow().cast(form)))
        return None

    def _from_local(self, times: pl.Series) -> pl.Series:
        if self._timezone == "UTC":
            return times
        first, second = (
            _in_range(times).dt.replace_time_zone(self._timezone, ambiguous=which, non_existent="null")
            for which in ("earliest", "latest")
        )
        self.repeated += int((first != second).sum())
        return first.dt.convert_time_zone("UTC").dt.replace_time_zone(None)

    def _spelled(self, texts: pl.Series) -> pl.DataFrame:
        """By the spellings that datasets accept."""
        from mspp_dagster.formats.readers.spellings import spellings
        from mspp_dagster.formats.readers.spellings.forms import DAY_FIRST, MONTH_FIRST
        from mspp_dagster.warehouse.extraction.values import converted

        forms = spellings("timestamp", None, self._date_format, False)
        orders = {
            order: [s for s in forms if s.convention == order] for order in (None, DAY_FIRST, MONTH_FIRST)
        }
        try:
            plain, by_day, by_month = converted(texts.str.strip_chars(), list(orders.values()), TIME)
        except DataError:
            raise DataError(
                f'{self._name}: `date_format` must be a pattern like "%d/%m/%Y %H:%M", epoch or epoch_ms.'
            ) from None
        in_doubt = plain.is_null() & (by_day.is_not_null() | by_month.is_not_null())
        if in_doubt.any():
            fitting = {
                order: times
                for order, times in ((DAY_FIRST, by_day), (MONTH_FIRST, by_month))
                if not (in_doubt & times.is_null()).any() and self._order in (None, order)
            }
            if len(fitting) != 1:
                raise DataError(
                    f"{self._name}: the times do not show whether the day or the month comes first in "
                    f"{shown(texts.filter(in_doubt)[0])}. Set `date_format` under `read:`, "
                    'like "%d/%m/%Y %H:%M".'
                )
            ((self._order, times),) = fitting.items()
            plain = plain.fill_null(times)
        is_absolute = texts.str.strip_chars().str.contains(_OFFSET) | (
            "%z" in (self._date_format or "").lower()
        )
        local = self._from_local(pl.select(pl.when(~is_absolute).then(plain)).to_series())
        return pl.DataFrame({"text": texts, "time": plain.zip_with(is_absolute, local)})


def _in_range(times: pl.Series) -> pl.Series:
    outside = ~times.to_physical().is_between(_EARLIEST, _LATEST)
    return pl.select(pl.when(~outside).then(times)).to_series() if outside.any() else times
