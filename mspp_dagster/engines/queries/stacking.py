"""Several periods as one table, where their columns need not agree."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from mspp_dagster.engines.conforming import REFUSAL, converted, is_number
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.model.tables import INSTANT, PERIOD_COLUMN


@dataclass(frozen=True)
class Layer:
    """One period of a stacked table: the SQL that scans it, and its columns."""

    period: str
    scan: str
    columns: Mapping[str, str | None]
    """Names and types. None for a column that is text only for being empty."""


@dataclass(frozen=True)
class Strictness:
    """The rules for stacking a table that figures are computed from.

    They refuse only if a column in doubt is used.
    """

    dataset: str
    optional: Container[str]
    """Lower-case names of the columns that some periods may lack."""
    layers: str = "periods"
    has_local_times: bool = False
    """Whether a time without an offset is in another zone than UTC."""


def stacked(layers: Sequence[Layer], with_period: bool, strictness: Strictness | None) -> str:
    """A query for the rows of all the layers.

    Without strictness, which is for browsing, a missing column is NULL and one of mixed types is text.
    """
    names: dict[str, str] = {}
    types: dict[str, dict[str, str]] = {}
    for layer in layers:
        for name, form in layer.columns.items():
            names.setdefault(name.lower(), name)
            if form is not None:
                types.setdefault(name.lower(), {}).setdefault(form, layer.period)
    selects = []
    for layer in layers:
        own = {name.lower(): form for name, form in layer.columns.items()}
        columns = [f"{literal(layer.period)} AS {PERIOD_COLUMN}"] if with_period else []
        for key, name in names.items():
            value = _value(name, layer.period, own, types.get(key, {}), strictness)
            columns.append(f"{value} AS {identifier(name)}")
        selects.append(f"SELECT {', '.join(columns)} FROM {layer.scan}")
    while len(selects) > 1:  # A balanced tree: a flat chain of days passes the parser's depth limit.
        pairs = (selects[start : start + 2] for start in range(0, len(selects), 2))
        selects = [" UNION ALL ".join(f"({kind})" for kind in pair) for pair in pairs]
    return f"SELECT * FROM ({selects[0]})"


def _value(
    name: str,
    period: str,
    own: Mapping[str, str | None],
    types: Mapping[str, str],
    strictness: Strictness | None,
) -> str:
    column, found = identifier(name), own.get(name.lower())
    if strictness and name.lower() not in own and name.lower() not in strictness.optional:
        return _refusal(
            f"{strictness.dataset} {period} has no column {name}, which other {strictness.layers} have. "
            "If it is "
            f"right to read NULL there, give {strictness.dataset} optional_columns: [{name}]."
        )
    if found is None:
        return "NULL"
    if strictness and strictness.has_local_times and {"TIMESTAMP", INSTANT} <= types.keys():
        doubt = (
            f"column {name} of {strictness.dataset} has times with an offset in {types[INSTANT]} and without "
            f"one in {types['TIMESTAMP']}, so their days are in doubt. Give all of them an offset or none, "
            "and load them again with mspp run --force, or declare the column as `text`."
        )
        return f"CAST({_refusal(doubt)} AS {INSTANT})"
    if len(types) == 1 or types.keys() <= {"DATE", "TIMESTAMP", INSTANT}:
        return column
    if all(map(is_number, types)):
        return converted(column, found, "number", name) if types.keys() & {"DOUBLE", "FLOAT"} else column
    if strictness is None:
        return f"CAST({column} AS VARCHAR)"
    kinds = " and ".join(f"{form} in {first}" for form, first in types.items())
    advice = "Declare its type under columns."
    # Typed as a number where it can be, so that a sum gets as far as this message.
    form = next(filter(is_number, types), "VARCHAR")
    return f"CAST({_refusal(f'column {name} of {strictness.dataset} is {kinds}. {advice}')} AS {form})"


def _refusal(message: str) -> str:
    return f"error({literal(REFUSAL + message)})"
