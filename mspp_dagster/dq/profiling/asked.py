"""What is to be profiled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.quoting import literal

Within = Mapping[str, str | None]
"""A value for some of the scopes, as the engine spells it. None is an empty one."""


def has_values(columns: Within) -> str:
    """The condition that these columns, which are quoted, have these values."""
    each = (
        f"{column} IS NULL" if value is None else f"{column}::VARCHAR = {literal(value)}"
        for column, value in columns.items()
    )
    return " AND ".join(each) or "true"


@dataclass(frozen=True)
class Check:
    """A rule that runs here, with its template rendered. It has either `sql` or `unique`."""

    name: str
    sql: str | None = None
    unique: Sequence[str] = ()
    skips_nulls: bool = False


@dataclass(frozen=True)
class Profiling:
    """A request to apply rules to some tables, and to count them by scopes."""

    tables: Mapping[str, Table]
    """By alias. The first is judged, unless there is a `query`."""
    query: str | None
    checks: Sequence[Check]
    scopes: Sequence[str]
    samples: int | None
    """Violating rows to keep per rule. None is all."""
    key: Sequence[str] = ()
    """The key of the first table, from which records get their ids."""
    within: Within = field(default_factory=dict)
    """Only violating rows of these scopes are kept. All are counted."""
