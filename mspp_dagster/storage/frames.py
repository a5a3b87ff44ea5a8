"""Between stored tables and users' data frames, without changing a number."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from mspp_dagster.errors import DataError

if TYPE_CHECKING:
    import pandas as pd


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    """Integers become `Int64` whether or not they hold a NULL, where plain pandas would use floats."""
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
    """Takes pandas, Polars (lazy too), and anything else that speaks Arrow."""
    if hasattr(frame, "sink_parquet"):
        frame.sink_parquet(path)
        return
    try:
        table = _from_pandas(frame) if hasattr(frame, "reset_index") else pa.table(frame)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise DataError(f"the frame cannot be stored: {'; '.join(map(str, error.args))}") from None
    pq.write_table(table, path, compression="none")


def _from_pandas(frame: "pd.DataFrame") -> pa.Table:
    # A named index, as groupby leaves it, is data. Row numbers are not.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    frame = frame.set_axis(
        ["_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name) for name in frame],
        axis="columns",
    )
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
