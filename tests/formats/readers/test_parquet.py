import pytest

from mspp_dagster.engines.quoting import literal


@pytest.fixture
def parquet(connection, tmp_path):
    path = tmp_path / "source.parquet"
    rows = """SELECT range AS " Live Births", md5(range::TEXT) AS "Other" FROM range(5000)"""
    connection.execute(f"COPY ({rows}) TO {literal(str(path))}")
    return path.read_bytes()


@pytest.mark.parametrize("name", ["data.parquet", "data.bin"])
def test_declared_columns_are_renamed_and_types_are_kept(load, parquet, name):
    table = load(parquet, {"live_births": "integer"}, name=name)
    assert table.types == {"live_births": "BIGINT", "Other": "VARCHAR"}
    assert table["live_births"] == list(range(5000))


def test_a_missing_column_is_refused(refusal, parquet):
    assert 'there is no column "deaths"' in refusal(parquet, key=("deaths",), name="data.parquet")


def test_a_file_that_is_not_whole_parquet_is_refused(refusal, parquet):
    for content in [b"a,b\n1,2\n", parquet[:-100], parquet[:4] + b"\xff" * 200 + parquet[204:]]:
        assert refusal(content, name="data.parquet").startswith("data.parquet: this is not a Parquet file")


def test_the_line_is_the_record_number(load, parquet):
    assert load(parquet, name="data.parquet", with_line=True)["_line"] == list(range(1, 5001))
