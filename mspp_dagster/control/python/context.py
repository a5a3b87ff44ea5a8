"""What a user's function is called with, and what it may return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mspp_dagster.errors import DataError, suggest
from mspp_dagster.model.periods.period import Period

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


@dataclass(frozen=True)
class Result:
    """A result value, which picks the statuses under `on_result`, and the frames for the targets."""

    value: int = 0
    frames: Any = None
    """One frame, or a dict from target to frame."""


class Context:
    """The argument of a user's function: its period, its sources, and the run's log and progress bar."""

    def __init__(self, period: Period | None, reads: Mapping[str, Path], send: Callable[..., None]) -> None:
        self.period = period
        """None in a process without periods."""
        self._reads = reads
        self._send = send

    def read(self, name: str, columns: list[str] | None = None) -> "pd.DataFrame":
        """One of the process's reads, by its alias, as a pandas frame."""
        import pyarrow.parquet as pq

        from mspp_dagster.engines.frames import to_pandas

        with pq.ParquetFile(self.path(name)) as file:
            for column in columns or ():
                if column not in file.schema_arrow.names:
                    raise DataError(
                        f'{name} has no column "{column}".{suggest(column, file.schema_arrow.names)}'
                    )
            return to_pandas(file.read(columns))

    def scan(self, name: str) -> "pl.LazyFrame":
        """One of the process's reads as a lazy Polars frame, for data that does not fit in memory."""
        import polars as pl

        return pl.scan_parquet(self.path(name), glob=False, hive_partitioning=False)

    def path(self, name: str) -> Path:
        """One of the process's reads as a Parquet file, for any other library. It must not be written to."""
        if name not in self._reads:
            raise DataError(f'"{name}" is not in the reads of this process.{suggest(name, self._reads)}')
        return self._reads[name]

    @property
    def log(self) -> "Log":
        """The run's saved log. Call it with a message to add that; `print` does the same."""
        return Log(self._send)

    def progress(self, done: float, total: float = 1.0, text: str = "") -> None:
        """Move the run's progress bar: `progress(0.5)` or `progress(3, 16, "regions")`."""
        if isinstance(total, str):
            total, text = 1.0, total
        self._send("progress", min(1.0, float(done) / float(total)) if total else 0.0, str(text))


@dataclass(frozen=True)
class Log:
    """The run's log. Call it with a message, or use `info`, `warning` and `error` as on a logger."""

    _send: Callable[..., None]

    def __call__(self, message: object, *values: object) -> None:
        self._send("log", str(message) % values if values else str(message))

    info = __call__

    def warning(self, message: object, *values: object) -> None:
        """Log a message after "Warning:". Any `values` fill its `%` placeholders."""
        self(f"Warning: {message}", *values)

    def error(self, message: object, *values: object) -> None:
        """Log a message after "Error:". That does not fail the run."""
        self(f"Error: {message}", *values)
