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


def test_identifiers_that_the_rates_refuse_get_no_query_over_the_stored_files(folder):
    linked(folder, "id\n1.5\n2.5\n", "id\n1.5\nx\n").update()
    result = folder.cli("linkage", "sql", "a", "b")
    assert (result.code, result.out, "is not a whole number" in result.err) == (1, "", True)
