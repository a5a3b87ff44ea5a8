"""The numbers that the SQL gives are checked in `test_against_oracle.py`."""

import duckdb
import pytest
import sqlglot

from tests.linkage.bank import bank, linked


def test_the_row_join_keeps_unlinked_rows_and_respects_validity(folder):
    bank(folder).update()
    sql = folder.cli("linkage", "sql", "loans", "entities", "--rows", "-p", "2024-03").out
    with duckdb.connect() as database:
        rows = database.sql(sql).select("debtor, lei").fetchall()
    assert sorted(rows, key=str) == [*[("A", "A")] * 4, ("B", None), ("C", None), (None, None)]


def test_it_runs_on_exported_tables_and_needs_no_data_to_be_printed(folder):
    project = bank(folder)
    sql = project.linkage.sql("loans", "entities", period_column="month")
    project.update()
    with duckdb.connect() as database:
        for name in ("loans", "entities", "regions"):
            database.register(name, project.show(name).to_pandas().rename(columns={"_period": "month"}))
        rows = (
            database.sql(sql).filter("stratum IS NULL").select("total, linked, nominal_sum_linked").fetchall()
        )
    assert rows == [(3, 2, 60), (3, 2, 60), (3, 1, 30)]


@pytest.mark.parametrize(
    ("dialect", "read_as", "quoted"), [("spark", "spark", "`loans`"), ("SQL Server", "tsql", "[loans]")]
)
def test_other_dialects_get_their_own_spelling(folder, dialect, read_as, quoted):
    bank(folder)
    sql = folder.cli("linkage", "sql", "loans", "entities", "--dialect", dialect, "--json").json["sql"]
    assert quoted in sql
    assert isinstance(sqlglot.parse_one(sql, read=read_as), sqlglot.exp.Select)


def test_names_stay_text(folder):
    name = """it's "the" id; --"""
    header = '"' + name.replace('"', '""') + '"'
    project = linked(
        folder, f"{header}\n1\n2\n", "id\n1\n", "{'" + name.replace("'", "''") + "': {concept: id}}"
    )
    project.update()
    with duckdb.connect() as database:
        (row,) = database.sql(project.linkage.sql("a", "b")).fetchall()
    assert (row[1], *row[7:]) == (name, 2, 1, 0.5)


def test_spark_gives_the_stored_numbers(folder, tmp_path):
    sessions = pytest.importorskip("pyspark.sql", reason="PySpark is not installed").SparkSession
    project = bank(folder)
    folder.edit("aggregates: [sum]", "aggregates: [sum, mean, count_distinct]")
    project.update()
    settings = {
        "spark.ui.enabled": False,
        "spark.sql.shuffle.partitions": 1,
        "spark.driver.host": "127.0.0.1",
    }
    settings["spark.sql.warehouse.dir"] = str(tmp_path)
    with sessions.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        for name in ("loans", "entities", "regions"):
            project.show(name).export(tmp_path / f"{name}.parquet")
            spark.read.parquet(str(tmp_path / f"{name}.parquet")).createTempView(name)
        for pair in (("loans", "entities"), ("entities", "loans")):
            rows = spark.sql(project.linkage.sql(*pair, dialect="spark")).collect()
            cells = {(row.period, row.stratum_value): row for row in rows}
            for one in project.linkage.report(*pair):
                prefix = f"nominal_{one.aggregate}_" if one.measure else ""
                row = cells[one.period, one.stratum_value]
                assert [row[prefix + name] for name in ("total", "linked", "rate")] == pytest.approx(
                    one[8:11]
                )
        assert (
            spark.sql(project.linkage.sql("loans", "entities", "2024-03", dialect="spark", rows=True)).count()
            == 7
        )
