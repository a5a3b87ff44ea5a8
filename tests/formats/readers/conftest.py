from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb
import pytest

from mspp_dagster.engines.quoting import literal, parquet_scan
from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers import InputFile, read, staging
from mspp_dagster.model.tables import ReadOptions, Shape


@dataclass
class Table:
    types: dict[str, str]
    rows: list[tuple]
    remarks: list[str] = field(default_factory=list, compare=False)

    def __getitem__(self, name):
        position = list(self.types).index(name)
        return [row[position] for row in self.rows]


@pytest.fixture(scope="session")
def connection():
    config = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=config) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        yield connection


@pytest.fixture(params=["short", "long"])
def load(request, connection, tmp_path, monkeypatch):
    """Reads a path, text or bytes. As "long", all but the first row lie beyond the sample."""
    if request.param == "long":
        monkeypatch.setattr(staging, "SAMPLE_ROWS", 1)
    scratch, target = tmp_path / "scratch", tmp_path / "stored.parquet"
    scratch.mkdir()

    def write(query):
        connection.execute(f"COPY ({query}) TO {literal(str(target))}")
        result = connection.execute(f"FROM {parquet_scan(target)}")
        return Table({column[0]: str(column[1]) for column in result.description}, result.fetchall())

    def load(content, columns=None, key=(), name="data.csv", with_line=False, **options):
        path = content
        if not isinstance(content, Path):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        delivery = InputFile(path, path.name, Shape(columns or {}, key), ReadOptions(**options), with_line)
        try:
            return replace(read(delivery, connection, scratch, write), remarks=delivery.findings.remarks)
        finally:
            assert not list(scratch.iterdir())

    return load


@pytest.fixture
def refusal(load):
    def refusal(*arguments, **options):
        with pytest.raises(DataError) as caught:
            load(*arguments, **options)
        return str(caught.value)

    return refusal
