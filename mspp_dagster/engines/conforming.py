"""Expressions that bring a result to its declared types, or stop it rather than alter a value."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.errors import DataError, suggest
from mspp_dagster.model.tables import Shape, sql_type

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType

REFUSAL = "[refused] "
"""Starts the text of every error that these expressions raise."""

_ISO = {"DATE": r"\d{4}-\d\d-\d\d([ T]00:00(:00)?)?", "TIMESTAMP": r"\d{4}-\d\d-\d\d.*"}
_WIDE = re.compile(r'"[^"]*"|\b(U?HUGEINT|BIGNUM)\b')


def conforming_columns(
    names: Sequence[str], types: Sequence["DuckDBPyType"], shape: Shape, wide_integer: str
) -> list[str] | None:
    """The select list to store, or None when the columns can stay as they are."""
    present = {name.lower() for name in names}
    for name in (*shape.columns, *shape.key):
        if name.lower() not in present:
            raise DataError(f'there is no column "{name}", which the dataset declares.{suggest(name, names)}')
    declared = {name.lower(): (name, form) for name, form in shape.columns.items()}
    columns, altered = [], False
    for name, found in zip(names, types, strict=True):
        stored_name, form = declared.get(name.lower(), (name, None))
        value = _finite(identifier(name), found, name)
        if form is not None:
            value = converted(value, str(found), form, name)
        else:
            value = storable(value, str(found), wide_integer)
        altered |= value != identifier(stored_name)
        columns.append(f"{value} AS {identifier(stored_name)}")
    return columns if altered else None


def _refusal(column: str, value: str, complaint: str) -> str:
    opening = literal(f"{REFUSAL}column {column} holds ")
    return f"error({opening} || CAST({value} AS VARCHAR) || {literal(complaint)})"


def _finite(value: str, found: "DuckDBPyType", column: str) -> str:
    test = _not_finite(value, found)
    if test is None:
        return value
    complaint = ". Look for a division by zero, and guard it like x / nullif(y, 0)."
    return f"CASE WHEN {test} THEN {_refusal(column, value, complaint)} ELSE {value} END"


def _not_finite(value: str, found: Any, depth: int = 0) -> str | None:
    if found.id in ("double", "float"):
        return f"NOT isfinite({value})"
    if found.id == "struct":
        fields = [(f"({value}).{identifier(name)}", inner) for name, inner in found.children]
        return " OR ".join(filter(None, (_not_finite(*field, depth) for field in fields))) or None
    if found.id in ("list", "array", "map"):
        items, inner = (f"map_values({value})", 1) if found.id == "map" else (value, 0)
        test = _not_finite(f"_item{depth}", found.children[inner][1], depth + 1)
        return f"len(list_filter({items}, lambda _item{depth}: {test})) > 0" if test else None
    return None


def storable(value: str, found: str, wide_integer: str) -> str:
    """SQL that casts a value to a type that Parquet holds exactly.

    Parquet has no 128-bit integer, which is the type of every integer sum: it would get a float.
    """
    stored = "VARCHAR" if found == '"NULL"' else _WIDE.sub(lambda m: wide_integer if m[1] else m[0], found)
    return value if stored == found else f"CAST({value} AS {stored})"


def is_number(form: str) -> bool:
    return re.fullmatch(r"\w*INT|U?INTEGER|DOUBLE|FLOAT|DECIMAL\([\d,]+\)", form) is not None


def converted(value: str, found: str, form: str, column: str) -> str:
    wanted = sql_type(form)
    if found == wanted:
        return value
    if wanted == "VARCHAR" or found == '"NULL"':
        return f"CAST({value} AS {wanted})"
    result, exact = exact_cast(value, found, wanted)
    complaint = f", which does not fit the type {form}. Round or convert it, or declare another type."
    return f"CASE WHEN {value} IS NULL OR {exact} THEN {result} ELSE {_refusal(column, value, complaint)} END"


def exact_cast(value: str, found: str, wanted: str) -> tuple[str, str]:
    """The value in another type, and the condition that nothing of it is lost."""
    result = f"TRY_CAST({value} AS {wanted})"
    if found != "VARCHAR":
        exact = f"TRY_CAST({result} AS {found}) = {value}"
        if wanted == "DOUBLE" and found.startswith("DECIMAL"):
            # A number keeps 15 digits, which is what was asked for.
            exact = f"(abs({result}) < 1e15 OR {exact})"
    elif wanted in ("DOUBLE", "FLOAT"):
        exact = f"isfinite({result})"
    elif is_number(wanted):
        exact = f"CAST({result} AS DOUBLE) = TRY_CAST({value} AS DOUBLE)"
    elif wanted in _ISO:
        if wanted == "TIMESTAMP":  # A plain cast would drop an offset.
            result = f"CAST(TRY_CAST({value} AS TIMESTAMPTZ) AS TIMESTAMP)"
        exact = f"({result} IS NOT NULL AND regexp_full_match({value}, {literal(_ISO[wanted])}))"
    else:
        exact = f"{result} IS NOT NULL"
    return result, exact
