from datetime import datetime
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.errors import DataError, RunError
from mspp_dagster.model.tables import Shape


@pytest.fixture
def engine(tmp_path):
    (tmp_path / "store").mkdir()
    engine = Engine(tmp_path / "store", only_within=tmp_path / "store")
    yield engine
    engine.close()


@pytest.fixture
def stored(engine, tmp_path):
    def store(sql, name="result", tables=None, **shape):
        path = tmp_path / "store" / f"{name}.parquet"
        return Table([("", path)], engine.run_query(sql, tables or {}, Shape(**shape), path))

    return store


def values(table):
    return [tuple(row.values()) for row in pq.read_table(table.parts[0][1]).to_pylist()]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT sum(n) FROM (VALUES (9007199254740992), (1), (NULL)) t(n)", [(9007199254740993,)]),
        ("SELECT sum(n) FROM (VALUES (9223372036854775807), (2)) t(n)", [(Decimal(2**63 + 1),)]),
        ("SELECT [sum(9007199254740993)] AS l", [([9007199254740993],)]),
        ("SELECT 1 AS n, 2 AS n, NULL AS nothing", [(1, 2, None)]),
        ("SELECT 'ż;' AS t; -- a comment;", [("ż;",)]),
        ("SELECT 1 AS n -- a comment", [(1,)]),
        ("SELECT i / 2 AS x FROM range(3) t(i) ORDER BY i DESC", [(1.0,), (0.5,), (0.0,)]),
        ("PIVOT (SELECT 'a' AS k, 2 AS v) ON k USING sum(v)", [(2,)]),
        ("SELECT hour(TIMESTAMPTZ '2020-06-01 12:00:00+02') AS h", [(10,)]),
    ],
)
def test_a_result_is_stored_exactly(stored, sql, expected):
    table = stored(sql)
    assert (values(table), table.rows) == (expected, len(expected))
    assert [list(map(type, row)) for row in values(table)] == [list(map(type, row)) for row in expected]


@pytest.mark.parametrize(
    "value", ["1 / 0", "-1 / 0", "0 / 0", "[1.5, 1 / 0]", "{'a': {'b': 0 / 0}}", "MAP {'k': 1 / 0}"]
)
def test_infinity_and_nan_are_refused_with_their_column(stored, value):
    with pytest.raises(DataError, match="column ratio holds"):
        stored(f"SELECT 1 AS fine, {value} AS ratio")


@pytest.mark.parametrize(
    ("value", "declared", "expected"),
    [
        ("2.0::DOUBLE", "integer", 2),
        ("'12'", "integer", 12),
        ("round(1 / 3, 2)", "decimal(9,2)", Decimal("0.33")),
        ("'2024-01-01 23:30:00+02:00'", "timestamp", datetime(2024, 1, 1, 21, 30)),
        ("7", "text", "7"),
        ("NULL", "date", None),
    ],
)
def test_a_declared_type_is_applied_where_nothing_is_lost(stored, value, declared, expected):
    assert values(stored(f"SELECT {value} AS X", columns={"x": declared})) == [(expected,)]


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        ("2.7", "integer"),
        ("'2.7'", "integer"),
        ("1 / 3", "decimal(9,2)"),
        ("9007199254740993", "number"),
        ("2", "boolean"),
        ("TIMESTAMP '2020-01-01 10:00'", "date"),
        ("'01-02-03'", "date"),
        ("'2024-01-01 23:30:00-05:00'", "date"),
        ("9007199254740993::DECIMAL(38,0)", "number"),
    ],
)
def test_a_declared_type_never_alters_a_value(stored, value, declared):
    with pytest.raises(DataError, match="does not fit the type"):
        stored(f"SELECT {value} AS x", columns={"x": declared})


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ("(1, 'a'), (1, 'a')", "2 rows have n=1, t=a"),
        ("(1, 'a'), (2, NULL)", "key column t is empty in 1 row"),
    ],
)
def test_a_key_is_unique_and_filled(stored, rows, error):
    with pytest.raises(DataError, match=error):
        stored(f"FROM (VALUES {rows}) v(n, t)", key=("n", "t"))


def test_a_missing_declared_column_is_named(stored):
    with pytest.raises(DataError, match=r'no column "region".*Did you mean "regoin"'):
        stored("SELECT 1 AS regoin", key=("region",))


def test_a_query_reaches_no_file_and_no_table_of_an_earlier_query(stored, tmp_path):
    (tmp_path / "secret.csv").write_text("n\n1\n")
    with pytest.raises(RunError, match="Permission"):
        stored(f"FROM read_csv('{tmp_path}/secret.csv')")
    stored("FROM source", tables={"source": stored("SELECT 1", "source")})
    with pytest.raises(RunError, match="source does not exist"):
        stored("FROM source")


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("(2, NULL), (1, 'a'), (1, 'a')) t(n, t)", True),
        ("(1, 'a'), (2, NULL), (2, NULL)) t(n, t)", False),
        ("(1, 'a'), (1, 'a'), (2, '')) t(n, t)", False),
        ("(1, 'a'), (1, 'A'), (2, NULL)) t(n, t)", False),
        ("(1, 'a'), (1, 'a'), (2, NULL)) t(m, t)", False),
        ("(1.0, 'a'), (1, 'a'), (2, NULL)) t(n, t)", False),
    ],
)
def test_content_is_the_schema_and_the_multiset_of_rows(engine, stored, other, same):
    original = stored("FROM (VALUES (1, 'a'), (1, 'a'), (2, NULL)) t(n, t)", "one")
    assert engine.same_content(original, stored(f"FROM (VALUES {other}")) is same


@pytest.mark.parametrize(
    ("sql", "parallel"),
    [
        ("SELECT k, sum(i), avg(i), max(x), count(*) FROM big GROUP BY k ORDER BY k", True),
        ("SELECT DISTINCT a.k FROM big a JOIN big b USING (i) WHERE a.x > 0", True),
        ("SELECT k, sum(x) FROM big GROUP BY k", False),
        ("SELECT k FROM big GROUP BY k HAVING (SELECT stddev(i) FROM big) > 1", False),
        ("SELECT k, any_value(i) FROM big GROUP BY k", False),
        ("SELECT DISTINCT ON (k) * FROM big", False),
        ("SELECT row_number() OVER (PARTITION BY k) FROM big", False),
        ("FROM big ORDER BY k LIMIT 5", False),
    ],
)
def test_a_large_query_takes_one_thread_if_order_could_change_its_result(engine, stored, sql, parallel):
    cores = engine.value("SELECT current_setting('threads')")
    big = stored("SELECT i, i % 7 AS k, sqrt(i) AS x FROM range(110000) t(i)", "big")
    stored(sql, tables={"big": big})
    assert engine.value("SELECT current_setting('threads')") == (cores if parallel else 1)


def test_a_forced_rerun_of_a_large_float_aggregate_keeps_its_version_and_acceptance(site):
    project = site.model("""
        datasets: {records: {}, totals: {}}
        processes:
          make:
            writes: records
            sql: SELECT i % 5 AS k, exp(i % 37) * sin(i) AS x FROM range(3000000) t(i)
          add_up:
            reads: records
            writes: totals
            sql: SELECT k, sum(x), avg(x), stddev(x) FROM records GROUP BY k
          accept: {kind: virtual, sets: {totals: {acceptance: accepted}}}
    """)
    project.update()
    project.run("accept")
    assert [project.run("add_up", force=True).ran[0].changed for _ in range(5)] == [False] * 5
    assert (site.status("totals").version, site.status("totals").acceptance) == (1, "accepted")
