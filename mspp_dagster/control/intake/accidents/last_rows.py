"""The end of a table that has just been written. One look at it clears nearly every delivery."""

from dataclasses import dataclass, replace
from pathlib import Path

from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import parquet_scan

PLACE_COLUMNS = ("_file", "_line")
_MOST = 30


@dataclass(frozen=True)
class LastRows:
    """The last 30 rows of a Parquet file as text, with what is needed to query all of it."""

    scan: str
    """For all the rows."""
    count: int
    """Of all the rows."""
    types: dict[str, str]
    """Without the columns that only tell a row's place."""
    values: dict[str, list[str | None]]
    """By column, as text."""

    @property
    def is_whole(self) -> bool:
        """Whether these are all the rows that the file has."""
        return self.count <= _MOST


def last_rows(engine: Engine, path: Path, count: int) -> LastRows:
    """Read the end of a Parquet file that has `count` rows."""
    return _read(engine, parquet_scan(path), count, f"OFFSET {max(0, count - _MOST)}")


def upside_down(engine: Engine, tail: LastRows) -> LastRows:
    """The end of the same table if its rows were in reverse, so that its first row comes last."""
    top = tail if tail.is_whole else _read(engine, tail.scan, tail.count, f"LIMIT {_MOST}")
    return replace(top, values={name: values[::-1] for name, values in top.values.items()})


def _read(engine: Engine, scan: str, count: int, which: str) -> LastRows:
    result = engine.connection.execute(
        f"SELECT COLUMNS(*)::VARCHAR, typeof(COLUMNS(*)) FROM (FROM {scan} {which})"
    )
    width = len(result.description) // 2
    names = [field[0] for field in result.description[:width]]
    rows = result.fetchall()
    kept = {name: place for place, name in enumerate(names) if rows and name not in PLACE_COLUMNS}
    return LastRows(
        scan,
        count,
        {name: rows[0][width + place] for name, place in kept.items()},
        {name: [row[place] for row in rows] for name, place in kept.items()},
    )
