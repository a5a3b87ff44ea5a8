"""What a model says about the shape of a dataset and about how to read its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

SQL_TYPES = {
    "text": "VARCHAR",
    "integer": "BIGINT",
    "number": "DOUBLE",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}

INSTANT = "TIMESTAMP WITH TIME ZONE"

PERIOD_COLUMN = "_period"


def sql_type(declared: str) -> str:
    """The engine's name for a declared type: one of `SQL_TYPES`, or `decimal(p,s)`."""
    return SQL_TYPES.get(declared) or declared.upper()


@dataclass(frozen=True)
class Shape:
    """The columns that a dataset must have, by declared type, and those that identify a row."""

    columns: Mapping[str, str] = field(default_factory=dict)
    key: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    """Lower-case names of the columns without a type that linkage compares. They keep their spelling."""
    keeps_offsets: bool = False
    """Whether times with an offset are stored as instants. Where the zone is UTC, nothing is lost without."""
    labels: tuple[str, ...] = ()
    """Lower-case names of further columns that name things: scopes, strata and a hierarchy's members."""
    measures: tuple[str, ...] = ()
    """Lower-case names of the columns without a type whose concept says that they hold figures."""


@dataclass(frozen=True)
class ReadOptions:
    """A dataset's `read:` entry. None means that the file itself must settle the matter."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = ()
    header: int | None = None
    """The header's row number, from 1. Zero stands for `header: false`."""
    skip: int = 0
    widths: tuple[int, ...] = ()
    sheet: str | None = None
    record: str | None = None
    member: str | None = None
    totals: str | None = None
    """`drop` or `keep`, for a last row that sums the others."""
