"""What is to be profiled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mspp_dagster.storage.engine import Table


@dataclass(frozen=True)
class Check:
    """A rule that runs here, with its template rendered. It has either `sql` or `unique`."""

    name: str
    sql: str | None = None
    unique: Sequence[str] = ()
    skips_nulls: bool = False


@dataclass(frozen=True)
class Profiling:
    tables: Mapping[str, Table]
    """By alias. The first is judged, unless there is a `query`."""
    query: str | None
    checks: Sequence[Check]
    scopes: Sequence[str]
    samples: int | None
    """Violating rows to keep per rule. None is all."""
    key: Sequence[str] = ()
    """The key of the first table, from which records get their ids."""
