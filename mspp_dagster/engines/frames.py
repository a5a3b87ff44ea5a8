"""Between stored tables and users' data frames, without changing a number."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from mspp_dagster.errors import DataError

if TYPE_CHECKING:
    import pandas as pd


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    """An Arrow table as a pandas frame.

    Integers become `Int64` whether or not they hold a NULL, where plain pandas would use floats.
    """
    import pandas as pd

    def nullable(form: pa.DataType) -> Any:
        if pa.types.is_integer(form):
            return pd.UInt64Dtype() if form == pa.uint64() else pd.Int64Dtype()
        return pd.BooleanDtype() if pa.types.is_boolean(form) else None

    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable, integer_object_nulls=True)
    return frame


def is_frame(value: object) -> bool:
    return hasattr(value, "sink_parquet") or (
        hasattr(value, "__arrow_c_stream__") and not hasattr(value, "dtype")
    )


def write_frame(frame: Any, path: Path) -> None:
    """Write a frame to a Parquet file.

    It takes pandas, Polars (lazy too), and anything else that speaks Arrow.
    """
    try:
        if hasattr(frame, "sink_parquet"):
            frame.sink_parquet(path)
        else:
            table = _from_pandas(frame) if hasattr(frame, "reset_index") else pa.table(frame)
            pq.write_table(table, path, compression="none")
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise DataError(f"the frame cannot be stored: {'; '.join(map(str, error.args))}") from None
    for column in pq.read_schema(path):
        if pa.types.is_duration(column.type):
            advice = "Convert it to a number of days or seconds."
            raise DataError(f"column {column.name} holds durations, which would lose their unit. {advice}")


def _from_pandas(frame: "pd.DataFrame") -> pa.Table:
    import pandas as pd

    names = [
        "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in frame
    ]
    columns = [
        *_index_columns(frame),
        *zip(names, (frame.iloc[:, n] for n in range(len(names))), strict=True),
    ]
    arrays = []
    for name, values in columns:
        form = (
            values.dtype.categories.dtype if isinstance(values.dtype, pd.CategoricalDtype) else values.dtype
        )
        # Arrow would store a period as its ordinal, and cannot store the bins of `cut`.
        as_text = isinstance(form, pd.PeriodDtype | pd.IntervalDtype)
        try:
            if as_text:
                values = values.astype("category").cat.rename_categories(str)
            arrays.append(pa.array(values, from_pandas=True))
        except (pa.ArrowException, OverflowError) as error:
            raise DataError(f"column {name} cannot be stored: {error}") from None
    return pa.table(arrays, names=[name for name, _ in columns])


def _index_columns(frame: "pd.DataFrame") -> Iterator[tuple[str, "pd.Series[Any]"]]:
    """An index is data, as groupby or sum leaves it, unless it is only row numbers or repeats a column."""
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level).to_series()
        if name is None and values.dtype.kind in "iu":
            continue
        if name is not None and name in frame.columns:
            if not values.reset_index(drop=True).equals(frame[name].reset_index(drop=True)):
                raise DataError(f"the index and a column are both named {name}, and differ. Rename one.")
            continue
        yield (
            str(name) if name is not None else f"level_{level}" if frame.index.nlevels > 1 else "index",
            values,
        )
