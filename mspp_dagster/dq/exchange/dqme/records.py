"""Violating records, whose fields are not all known until the last has been read."""

import json
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from blake3 import blake3

from mspp_dagster.dq.assessment.evaluations import RECORD
from mspp_dagster.dq.exchange import limits
from mspp_dagster.dq.exchange.dqme.elements import Elements
from mspp_dagster.dq.exchange.dqme.nodes import MessageNode
from mspp_dagster.dq.exchange.dqme.staging import BATCH, BATCH_CHARACTERS, StagedRows, streamed
from mspp_dagster.engines.quoting import parquet_scan
from mspp_dagster.errors import UsageError
from mspp_dagster.formats.readers.delivery import shown

_SENT_NAMES = b"dqme.fields"
"""The key, in the file's metadata, of the names that were sent for columns that had to be renamed."""
_BATCH_VALUES = 500_000


def record_id(node: MessageNode) -> str:
    """An element's `recordId`. Raises UsageError if it is too long."""
    if len(key := node.attributes["recordId"]) > limits.MAX_RECORD_ID:
        raise node.error(
            f"the recordId is longer than {limits.MAX_RECORD_ID:,} characters, which is the limit."
        )
    return key


class ViolatingRecords:
    """Gathers the Record elements of a message on disk, and then writes them as one Parquet file."""

    def __init__(self, file: str, scratch: Path) -> None:
        self._file, self._scratch = file, scratch
        types = {"id": pa.string(), "content": pa.string(), "line": pa.int64(), "position": pa.int64()}
        self.index = StagedRows(scratch / "index.parquet", types)
        self._fields: dict[str, None] = {}
        self._parts: list[Path] = []
        self._ids: list[str] = []
        self._batch: list[dict[str, str | None]] = []
        self._characters = 0
        self._open: MessageNode | None = None
        self._values: dict[str, str | None] = {}
        self._size = 0

    def begin(self, node: MessageNode | None) -> None:
        """End the record before, and start this one. None ends the last."""
        if self._open:
            self._keep(self._open)
        self._open, self._values, self._size = node, {}, 0

    def add_field(self, node: MessageNode) -> None:
        """Add a field to the open record. Raises UsageError if that passes a limit."""
        name, value = node.attributes["name"], node.attributes.get("value")
        if name not in self._fields:
            if not 0 < len(name) <= limits.MAX_NAME or "\0" in name:
                raise node.error(f"a field's name must have 1 to {limits.MAX_NAME} characters, and no NUL.")
            self._fields[name] = None
            if len(self._fields) > limits.MAX_FIELDS:
                raise node.error(f"there are more than {limits.MAX_FIELDS:,} fields, which is the limit.")
        if name in self._values:
            raise node.error(f"the record has the field {shown(name)} twice. Rename one of them.")
        self._values[name] = value
        self._size += len(name) + len(value or "")
        if self._size > limits.MAX_RECORD:
            raise node.error(
                f"the record is longer than {limits.MAX_RECORD:,} characters, which is the limit."
            )

    def _keep(self, node: MessageNode) -> None:
        key = record_id(node)
        filled = sorted([pair for pair in self._values.items() if pair[1] is not None])
        content = blake3(json.dumps([key, filled]).encode()).hexdigest(16)
        self.index.add((key, content, node.line, self.index.count), len(key))
        self._ids.append(key)
        self._batch.append(self._values)
        self._characters += self._size + len(key)
        rows, width = len(self._batch), len(self._fields)
        if self.index.count * width > limits.MAX_RECORD_VALUES:
            raise node.error(f"records times fields exceed {limits.MAX_RECORD_VALUES:,}, which is the limit.")
        if rows >= BATCH or rows * width > _BATCH_VALUES or self._characters > BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        columns = [self._ids, *([values.get(name) for values in self._batch] for name in self._fields)]
        self._parts.append(self._scratch / f"records-{len(self._parts)}.parquet")
        table = pa.table({str(n): pa.array(column, pa.string()) for n, column in enumerate(columns)})
        pq.write_table(table, self._parts[-1])
        self._ids, self._batch, self._characters = [], [], 0

    def store(self, connection: duckdb.DuckDBPyConnection, path: Path) -> Path | None:
        """Write the records to `path`, once `index` is closed, and return it.

        None if there are none. A record that is repeated word for word is kept once.
        """
        if not self.index.count:
            return None
        if self._batch:
            self._flush()
        repeats = self._repeats(connection)
        sent = _columns(list(self._fields))
        renamed = {column: name for column, name in sent.items() if column != name}
        schema = pa.schema(dict.fromkeys([RECORD, *sent], pa.string()), {_SENT_NAMES: json.dumps(renamed)})
        upcoming, start = next(repeats, self.index.count), 0
        with pq.ParquetWriter(path, schema) as writer:
            for part in self._parts:
                with pq.ParquetFile(part) as file:
                    table = file.read(use_threads=False)
                kept = [True] * len(table)
                while upcoming < start + len(table):
                    kept[upcoming - start] = False
                    upcoming = next(repeats, self.index.count)
                start += len(table)
                absent = [pa.nulls(len(table), pa.string())] * (len(schema) - table.num_columns)
                writer.write_table(pa.table([*table.columns, *absent], schema=schema).filter(kept))
        return path

    def _repeats(self, connection: duckdb.DuckDBPyConnection) -> Iterator[int]:
        index = parquet_scan(self.index.path)
        sql = f"""
            SELECT position, id, line, first_value(line) OVER same, content = first_value(content) OVER same
            FROM {index} AS sent SEMI JOIN (SELECT id FROM {index} GROUP BY id HAVING count(*) > 1) USING (id)
            WINDOW same AS (PARTITION BY id ORDER BY position)
            QUALIFY row_number() OVER same > 1 ORDER BY position"""
        for position, key, line, first, is_same in streamed(connection, sql):
            if not is_same:
                raise UsageError(
                    f"{self._file}, line {line}: the record {shown(key)} has other values on line {first}. "
                    "Give each record its own recordId."
                )
            yield position

    def contents(self, connection: duckdb.DuckDBPyConnection) -> Iterator[tuple[str]]:
        """A hash of each record, in the order of the hashes."""
        yield from streamed(
            connection, f"SELECT DISTINCT content FROM {parquet_scan(self.index.path)} ORDER BY 1"
        )


def _columns(fields: list[str]) -> dict[str, str]:
    """Each field by its column. The engine ignores letter case, so a name that clashes gets a number."""
    wanted = {name.lower() for name in fields}
    taken, columns = {RECORD}, {}
    for name in fields:
        column, number = name, 1
        while column.lower() in taken or (column != name and column.lower() in wanted):
            number += 1
            column = f"{name}_{number}"
        taken.add(column.lower())
        columns[column] = name
    return columns


def write_records(path: Path, connection: duckdb.DuckDBPyConnection, out: Elements) -> None:
    """Write each row of a file of records as a Record element, with its fields' names as they were sent."""
    metadata = pq.read_metadata(path)
    renamed = json.loads((metadata.metadata or {}).get(_SENT_NAMES, "{}"))
    names = [renamed.get(column, column) for column in metadata.schema.to_arrow_schema().names[1:]]
    for key, *values in streamed(connection, f"SELECT COLUMNS(*)::VARCHAR FROM {parquet_scan(path)}"):
        with out.parent("Record", {"recordId": key}):
            for name, value in zip(names, values, strict=True):
                out.leaf("Element", {"name": name, "value": value})
