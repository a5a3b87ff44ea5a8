"""A measure's column, in the form that its aggregates need."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from mspp_dagster.errors import DataError
from mspp_dagster.linkage.kernel.arrays import Flags, Integers, Values, filled, numbers
from mspp_dagster.linkage.kernel.sources import LinkSource
from mspp_dagster.model.linkage.definitions import Measure
from mspp_dagster.model.linkage.entries import AGGREGATES

NOISE = 1e-15
"""A sum of floating-point numbers is zero if it is at most this share of the sum of their sizes."""


@dataclass(frozen=True)
class Amounts:
    """A measure's value in each row, as numbers to add or codes to count."""

    measure: Measure
    known: Flags | None
    """None when every row has a value."""
    addends: Values | None
    """For a sum or a mean. Zero where there is no value."""
    scale: int | None
    codes: Values | None
    """For a distinct count."""


def without_noise(sums: Iterable[Any], noises: Iterable[Any]) -> list[Any]:
    """The sums, with zero for each that is no larger than its noise.

    What is left of 0.1 + 0.2 - 0.3 must not become a denominator.
    """
    return [0.0 if abs(total) <= noise else total for total, noise in zip(sums, noises, strict=True)]


def read_amounts(measure: Measure, source: LinkSource, rows: Integers) -> Amounts:
    """A measure's amounts, in the order of `rows`."""
    functions = {AGGREGATES[name] for name in measure.aggregates}
    column = source.column(measure.column)
    known = filled(column)
    addends = _addends(column, measure, source).take(rows) if functions & {"sum", "mean"} else None
    return Amounts(
        measure,
        None if known is None else known.take(rows),
        addends,
        column.type.scale if pa.types.is_decimal(column.type) else None,
        _codes(column, measure, source).take(rows) if "count_distinct" in functions else None,
    )


def _codes(column: pa.Array, measure: Measure, source: LinkSource) -> Values:
    # As numbers, 0.0 and -0.0 are one value.
    return numbers(column) if pa.types.is_floating(column.type) else source.encoded(measure.column)[0]


def _addends(column: pa.Array, measure: Measure, source: LinkSource) -> Values:
    """Integers and decimals stay exact: where 64 bits could overflow, they are Python's own integers."""
    if column.null_count == len(column):
        return np.zeros(len(column), np.int64)
    if pa.types.is_floating(column.type):
        return numbers(column).astype(np.float64, copy=False)
    if pa.types.is_decimal(column.type):
        values = _unscaled(column)
    elif pa.types.is_integer(column.type):
        values = numbers(column)
    else:
        raise DataError(
            f"column {measure.column} of {source} does not hold numbers, so {measure.concept} cannot add "
            "it up. Declare its type as integer, number or a decimal."
        )
    largest = max(int(values.max()), -int(values.min()))
    return values.astype(np.int64 if largest * len(values) < 2**63 else object, copy=False)


def _unscaled(column: pa.Array) -> Values:
    """A decimal is stored as an integer of two 64-bit words."""
    column = column.cast(pa.decimal128(38, column.type.scale))
    words = np.frombuffer(column.buffers()[1], np.int64, 2 * len(column), 16 * column.offset).reshape(-1, 2)
    if (known := filled(column)) is not None:
        words = words * known[:, None]
    low, high = words[:, 0], words[:, 1]
    if np.array_equal(high, low >> 63):
        return low
    return np.asarray(high.astype(object) * 2**64 + low.astype(np.uint64).astype(object))
