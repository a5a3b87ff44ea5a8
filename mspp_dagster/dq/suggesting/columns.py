"""What each column holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mspp_dagster.dq.profiling.workspace import Workspace, hidden
from mspp_dagster.dq.suggesting.spelling import sql_name, words_of
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.quoting import identifier

_ID_WORDS = {"id", "code", "key", "kod", "nr", "no", "ident", "identifier", "fips"}
_TIME_WORDS = {"year", "quarter", "month", "week", "day", "hour", "minute", "period", "date", "time", "rok"}
_MOST_CATEGORIES = {"text": 20, "integer": 6}
_ROWS_PER_CATEGORY = 10


def family_of(form: str) -> str | None:
    """Whether an engine's type is an `integer`, a `fraction`, a `date` or `text`. None for any other."""
    if is_number(form):
        return "integer" if "INT" in form else "fraction"
    if form == "DATE" or (form.startswith("TIMESTAMP") and not form.endswith("]")):
        return "date"
    return "text" if form == "VARCHAR" else None


@dataclass(frozen=True)
class ColumnProfile:
    """What one column holds: its type, how many values are filled and distinct, and their range."""

    name: str
    type: str
    filled: int
    empty: int
    distinct: int
    min: str | None
    max: str | None
    """As the engine spells them."""

    @property
    def family(self) -> str | None:
        """The family of its type, as `family_of` gives it."""
        return family_of(self.type)

    @property
    def is_named_as_id(self) -> bool:
        """Whether its name starts or ends with a word for an identifier."""
        words = words_of(self.name)
        return bool(_ID_WORDS.intersection(words[:1] + words[-1:]))

    @property
    def is_named_as_time(self) -> bool:
        """Whether its name has a word for a time, so that its next period will have other values."""
        return bool(_TIME_WORDS.intersection(words_of(self.name)))

    @property
    def is_measure(self) -> bool:
        """Whether its sum may mean something."""
        is_label = (
            self.is_named_as_id or self.is_named_as_time or self.distinct <= _MOST_CATEGORIES["integer"]
        )
        return is_number(self.type) and not is_label


@dataclass(frozen=True)
class ProfiledColumn:
    """A column's profile, with a table of its values for further questions."""

    profile: ColumnProfile
    values: str
    """A table of each `value` with its number of rows, `n`. It lasts until the next column is read."""
    workspace: Workspace

    @property
    def sql(self) -> str | None:
        """Its name as a rule writes it. None if a rule cannot."""
        return sql_name(self.profile.name)

    @property
    def is_category(self) -> bool:
        """Whether it has few distinct values for its rows, and is no time."""
        profile = self.profile
        most = min(_MOST_CATEGORIES.get(profile.family or "", 0), profile.filled // _ROWS_PER_CATEGORY)
        return 2 <= profile.distinct <= most and not profile.is_named_as_time

    def select(self, columns: str, rest: str = "") -> list[tuple[Any, ...]]:
        """Query the table of its values. `rest` follows the FROM clause."""
        return self.workspace.rows(f"SELECT {columns} FROM {self.values} {rest}")

    def share(self, condition: str) -> float:
        """The share of the filled rows whose `value` meets the condition."""
        [(rows,)] = self.select("coalesce(sum(n), 0)", f"WHERE {condition}")
        return int(rows) / self.profile.filled


def survey(source: str, workspace: Workspace) -> Iterator[ProfiledColumn]:
    """Profile each column of a table in turn."""
    [(rows,)] = workspace.rows(f"SELECT count(*) FROM {source}")
    for name, form in workspace.engine.columns(f"FROM {source}").items():
        value = identifier(name)
        counted = f"SELECT {value} AS value, count(*) AS n FROM {source} WHERE {value} IS NOT NULL GROUP BY 1"
        with workspace.bounded(rows, 1):
            values = workspace.create("TABLE", hidden("values"), counted)
        [(filled, distinct, low, high)] = workspace.rows(
            f"SELECT coalesce(sum(n), 0), count(*), min(value)::VARCHAR, max(value)::VARCHAR FROM {values}"
        )
        yield ProfiledColumn(
            ColumnProfile(name, form, filled, rows - filled, distinct, low, high), values, workspace
        )
