"""The stored version of a collection, read column by column."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mspp_dagster.errors import DataError, suggest
from mspp_dagster.linkage.kernel.arrays import Values, numbers
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import period_of

_BATCH = 2**17


class LinkSource:
    """One stored version, whose columns are read as Arrow arrays."""

    def __init__(
        self, collection: Collection, paths: Sequence[Path], rows: int, optional: Container[str], zone: str
    ) -> None:
        self.zone = zone
        """The project's, in which an instant has its day."""
        self.collection = collection
        self.period = period_of(collection.period)
        self.paths = paths
        self.rows = rows
        self._optional = optional

    def __str__(self) -> str:
        return str(self.collection)

    @cached_property
    def fields(self) -> dict[str, pa.Field]:
        """The stored columns, by lower-case name."""
        with pq.ParquetFile(self.paths[0]) as file:
            return {field.name.lower(): field for field in file.schema_arrow}

    def field(self, column: str) -> pa.Field:
        """A column's name and type, or DataError.

        A column that is optional, or that a skipped period knows nothing of, has the type null.
        """
        if column.lower() in self.fields:
            return self.fields[column.lower()]
        if column.lower() in self._optional or self.rows == 0:
            return pa.field(column, pa.null())
        hint = suggest(column, [field.name for field in self.fields.values()])
        raise DataError(f'{self} has no column "{column}", which linkage needs.{hint}')

    def column(self, column: str) -> pa.Array:
        """All the values of a column, as one array."""
        chunks = self._read(column, as_dictionary=False)
        if pa.types.is_string(chunks.type):  # Its offsets would overflow at 2 GB.
            chunks = chunks.cast(pa.large_string())
        return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()

    def coded(self, column: str) -> tuple[Values, list[Any]]:
        """Each row's place in a list of values. The list ends with None, and may have unused values."""
        codes, values = self.encoded(column)
        return codes, [*values.to_pylist(), None]

    def encoded(self, column: str) -> tuple[Values, pa.Array]:
        """Each row's code, and the values that the codes stand for.

        An empty value gets the code after the last.
        """
        if pa.types.is_null(self.field(column).type) or self.rows == 0:
            return np.zeros(self.rows, np.int32), pa.nulls(0)
        chunks = self._read(column, as_dictionary=True)
        if not pa.types.is_dictionary(chunks.type):
            chunks = chunks.dictionary_encode()
        whole = chunks.unify_dictionaries().combine_chunks()
        return numbers(whole.indices, missing=len(whole.dictionary)), whole.dictionary

    def has_instants(self, column: str) -> bool:
        """Whether a column holds timestamps with a time zone."""
        form = self.field(column).type
        return bool(pa.types.is_timestamp(form) and form.tz)

    def is_empty(self, column: str) -> bool:
        """Whether a column has no value in any row.

        An empty column that is not declared is stored as text, whatever it would hold.
        """
        return all(part.column(column).null_count == part.rows for part in self.batches([column], _BATCH))

    def batches(self, columns: Iterable[str], rows: int) -> Iterator["SourcePart"]:
        """These columns, so many rows at a time. Without rows there is one empty part."""
        names = list(dict.fromkeys(self._readable(name).name for name in columns))
        stored = [name for name in names if name.lower() in self.fields]
        if self.rows == 0:
            yield SourcePart(self, pa.schema([self.field(name) for name in names]).empty_table())
        for path in self.paths if self.rows else ():
            with pq.ParquetFile(path, pre_buffer=False) as file:
                for batch in file.iter_batches(rows, columns=stored, use_threads=False):
                    given = (batch[name] if name in stored else pa.nulls(len(batch)) for name in names)
                    yield SourcePart(self, pa.table(list(given), names))

    def _readable(self, column: str) -> pa.Field:
        if pa.types.is_nested((field := self.field(column)).type):
            raise DataError(f"column {column} of {self} holds lists or records, which cannot have a concept.")
        return field

    def _read(self, column: str, as_dictionary: bool) -> pa.ChunkedArray:
        field = self._readable(column)
        if column.lower() not in self.fields:
            return pa.chunked_array([pa.nulls(self.rows)])
        chunks = []
        for path in self.paths:
            with pq.ParquetFile(path, read_dictionary=[field.name] if as_dictionary else []) as file:
                read = file.read([field.name], use_threads=False).column(field.name)
            chunks += read.chunks
        return pa.chunked_array(chunks, read.type)


class SourcePart(LinkSource):
    """Some rows and columns of a source, in memory."""

    def __init__(self, whole: LinkSource, table: pa.Table) -> None:
        super().__init__(whole.collection, (), table.num_rows, (), whole.zone)
        self.table = table
        self.fields = {field.name.lower(): field for field in table.schema}

    def _read(self, column: str, as_dictionary: bool) -> pa.ChunkedArray:
        return self.table.column(self.field(column).name)
