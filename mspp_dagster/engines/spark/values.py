"""A value in Spark's SQL, with the type that it has in DuckDB."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mspp_dagster.engines.conforming import REFUSAL
from mspp_dagster.errors import DataError

Node = dict[str, Any]
"""A part of what `json_serialize_plan` returns."""

INSTANT = "TIMESTAMP WITH TIME ZONE"
WAY_OUT = "Or run it on the embedded engine, under settings.engines."

_TYPES = {
    **{name: ("i", name) for name in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")},
    "HUGEINT": ("h", "DECIMAL(38,0)"),
    "UTINYINT": ("u", "SMALLINT"),
    "USMALLINT": ("u", "INTEGER"),
    "UINTEGER": ("u", "BIGINT"),
    "UBIGINT": ("u", "DECIMAL(20,0)"),
    "DOUBLE": ("f", "DOUBLE"),
    "FLOAT": ("r", "FLOAT"),
    "VARCHAR": ("s", "STRING"),
    "BLOB": ("x", "BINARY"),
    "BOOLEAN": ("b", "BOOLEAN"),
    "DATE": ("D", "DATE"),
    "TIMESTAMP": ("T", "TIMESTAMP_NTZ"),
    INSTANT: ("Z", "TIMESTAMP_LTZ"),
    '"NULL"': ("n", "STRING"),
}
"""Each with the letter by which signatures name it, and Spark's type. A decimal's letter is d."""
_SHORT = 300


class UntranslatableError(DataError):
    """Spark is not known to give DuckDB's answer."""

    def __init__(self, advice: str = "", what: str = "", position: int | None = None) -> None:
        """`position` counts the bytes of the query before it."""
        self.advice, self.what, self.position = advice, what, position
        reason = f"Spark is not known to give the embedded engine's answer to {what}."
        way_out = f"{advice} {WAY_OUT}" if advice else WAY_OUT.replace("Or run", "Run")
        super().__init__(f"{reason} {way_out}")


@dataclass(frozen=True)
class Value:
    """An expression in Spark's SQL, or the reason why it has none, with its type in DuckDB."""

    spelling: str | UntranslatableError
    """A column that cannot be translated is refused only if it is used."""
    type: str
    label: str = ""
    """How a message names it."""
    constant: str | None = None
    """As DuckDB writes it, if it is the same in every row and not NULL."""

    @property
    def sql(self) -> str:
        if isinstance(self.spelling, UntranslatableError):
            raise self.spelling
        return self.spelling

    def __str__(self) -> str:
        return self.sql

    @property
    def kind(self) -> str:
        return kind_of(self.type)

    @property
    def fixed(self) -> str:
        if self.constant is None:
            raise UntranslatableError(f"It needs a constant in place of {self.label}.")
        return self.constant


def type_of(form: Node) -> str:
    """A plan's type, as DuckDB writes it."""
    name, more = form["id"], form.get("type_info", {})
    if name == "DECIMAL":
        return f"DECIMAL({more['width']},{more.get('scale', 0)})"
    if name == "LIST":
        return f"{type_of(more['child_type'])}[]"
    if more.get("collation"):
        return f"{name} COLLATE {more['collation']}"
    return '"NULL"' if name == "NULL" else str(name)


def kind_of(form: str) -> str:
    if re.fullmatch(r"DECIMAL\([\d,]+\)", form):
        return "d"
    return _TYPES[form][0] if form in _TYPES else {"INTERVAL": "I", "VARCHAR[]": "L"}.get(form, "?")


def has_spark_type(form: str) -> bool:
    return kind_of(form) not in "IL?"


def spark_type(form: str) -> str:
    if not has_spark_type(form):
        raise UntranslatableError(f"Values of the type {form} stay on the embedded engine.")
    return _TYPES[form][1] if form in _TYPES else form


def digits_of(form: str) -> tuple[int, int]:
    """A decimal's width and scale."""
    width, scale = map(int, re.findall(r"\d+", form))
    return width, scale


def text(value: str) -> str:
    """The only way in which text becomes part of a query for Spark."""
    return "'" + re.sub(r"['\\\x00-\x1f]", lambda found: f"\\u{ord(found[0]):04x}", value) + "'"


def double(value: float) -> str:
    return f"{float(value)!r}D"


def failure(*parts: str) -> str:
    """SQL that stops the run with a message. Each part of the message is SQL."""
    return f"raise_error(concat({text(REFUSAL)}, {', '.join(parts)}))"


def in_doubt(what: str, value: str, advice: str = "") -> str:
    """SQL that stops the run on a value for which the engines might differ."""
    opening = text(f"Spark is not known to give the embedded engine's answer to {what} for the value ")
    return failure(opening, f"CAST({value} AS STRING)", text(f". {advice or 'Correct it.'} {WAY_OUT}"))


def once(value: object, body: Callable[[str], str]) -> str:
    """SQL that names a long value once for a body that repeats it, so that nesting does not multiply text."""
    sql = str(value)
    if len(sql) <= _SHORT:
        return body(sql)
    name = f"v{len(sql)}"  # What is within it is shorter, and so has another name.
    return f"transform(array({sql}), {name} -> {body(name)})[0]"
