"""NumPy arrays, and the way to them from Arrow's."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
Values = NDArray[Any]


def filled(column: pa.Array) -> Flags | None:
    """Which rows have a value. None when all do."""
    if column.null_count == 0:
        return None
    if column.null_count == len(column):
        return np.zeros(len(column), np.bool_)
    bits = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")
    return bits[column.offset : column.offset + len(column)].view(np.bool_)


def raw(column: pa.Array, form: str, missing: int = 0) -> Values:
    """The values of a fixed-width column as the NumPy type `form`. Arrow's own way imports pandas."""
    if len(column) == 0:
        return np.zeros(0, form)
    values = np.frombuffer(column.buffers()[1], form, column.offset + len(column))[column.offset :]
    known = filled(column)
    return values if known is None else np.where(known, values, missing)


def numbers(column: pa.Array, missing: int = 0) -> Values:
    """The values of an integer or a floating-point column, with `missing` for an empty one."""
    form = column.type
    kind = "f" if pa.types.is_floating(form) else "u" if pa.types.is_unsigned_integer(form) else "i"
    return raw(column, f"{kind}{form.byte_width}", missing)


def run_starts(values: Values) -> Flags:
    """Where a value differs from the one before it."""
    starts = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts
