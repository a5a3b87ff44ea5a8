"""Gives SQL the project's day. The engine runs in UTC, where the day turns at another hour."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date

import duckdb

from mspp_dagster.engines.quoting import identifier, literal


@contextmanager
def local_clock(connection: duckdb.DuckDBPyConnection, day: date, zone: str) -> Iterator[None]:
    """A block in which temporary macros replace the functions that tell the local day and time."""
    today, local_time = f"DATE '{day}'", f"timezone({literal(zone)}, now())"
    macros = {
        "current_date": f"() AS {today}",
        "today": f"() AS {today}",
        "current_localtimestamp": f"() AS {local_time}",
        "current_localtime": f"() AS {local_time}::TIME",
        "age": f"(since) AS system.main.age({today}, since), (until, since) AS system.main.age(until, since)",
    }
    hidden: list[str] = []
    try:
        for name, definition in macros.items():
            hidden.append(name)
            connection.execute(f"CREATE OR REPLACE TEMP MACRO {identifier(name)}{definition}")
        yield
    finally:
        while hidden:
            with suppress(duckdb.InterruptException):
                connection.execute(f"DROP MACRO IF EXISTS temp.main.{identifier(hidden[-1])}")
                hidden.pop()
