"""The stored rates, and the printed SQL in two databases, against the definition applied row by row."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import psycopg2
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.linkage import worlds
from tests.site import Site

pytestmark = pytest.mark.slow

POSTGRES_TYPES = {
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.string(): "text",
    pa.float64(): "double precision",
    pa.decimal128(30, 2): "numeric(30,2)",
    pa.date32(): "date",
    pa.timestamp("us"): "timestamp",
}


@st.composite
def projects(draw):
    world = {name: draw(worlds.tables()) for name in "ab"}
    if draw(st.integers(0, 2)):
        return world, {}
    world["c"] = draw(
        worlds.tables().filter(lambda table: table.span == world["b"].span) | st.just(world["b"])
    )
    return world, {"whole": ["b", "c"]}


@contextmanager
def built(world, wholes):
    with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder))) as site:
        project = worlds.build(site, world, wholes)
        report = project.update()
        assert (report.failed, report.waiting) == ([], [])
        yield project


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(projects())
def test_rates_are_those_of_the_definition(drawn):
    with built(*drawn) as project:
        rates = worlds.reported(project.linkage.report())
        explained = project.linkage.explain("a", "b").links
    wanted = worlds.expected(*drawn)
    assert rates.keys() == wanted.keys()
    for name, (total, linked) in wanted.items():
        exact = name[-1] != "mean"
        assert (rates[name].total, rates[name].linked) == (
            (total, linked) if exact else pytest.approx((total, linked))
        )
        assert rates[name].rate == (
            pytest.approx(float(linked / total)) if total and linked is not None else None
        )
    for diagnosis in explained:
        name = (
            "a",
            "b",
            diagnosis.identifier,
            diagnosis.left_column,
            diagnosis.right_column,
            diagnosis.period,
            None,
            None,
            None,
        )
        assert (diagnosis.total, diagnosis.linked) == wanted[name]
        assert sum(cause.identifiers for cause in diagnosis.causes) == diagnosis.total - diagnosis.linked
        assert sum(cause.rows for cause in diagnosis.causes) == diagnosis.rows - diagnosis.linked_rows


def fill(cursor, world):
    cursor.execute("CREATE TABLE regions (member text, parent text)")
    cursor.executemany("INSERT INTO regions VALUES (%s, %s)", worlds.EDGES)
    for name, table in world.items():
        columns = ", ".join(f'"{column}" {POSTGRES_TYPES[form]}' for column, form in table.types.items())
        cursor.execute(f"CREATE TABLE {name} (_period text, {columns})")
        rows = [(period, *row.values()) for period, rows in table.rows.items() for row in rows]
        cursor.executemany(f"INSERT INTO {name} VALUES (%s{', %s' * len(table.types)})", rows)


def figures_of(cursor, sql):
    cursor.execute(sql)
    names = [column[0] for column in cursor.description]
    found = {}
    for row in (dict(zip(names, values, strict=True)) for values in cursor.fetchall()):
        cell = [row[name] for name in ("identifier", "left_column", "right_column", "period", "stratum")]
        for aggregate in [None, *worlds.AGGREGATES * ("amount_sum_total" in row)]:
            prefix = f"amount_{aggregate}_" if aggregate else ""
            figures = tuple(row[prefix + name] for name in ("total", "linked", "rate"))
            found[*cell, row["stratum_value"], aggregate] = figures
    return found


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(drawn=projects())
def test_the_printed_sql_gives_the_stored_numbers_in_duckdb_and_postgresql(postgres, drawn):
    world, wholes = drawn
    other = next(iter(wholes), "b")
    with (
        built(*drawn) as project,
        closing(psycopg2.connect(f"postgresql://postgres@127.0.0.1:{postgres.port}")) as server,
        duckdb.connect() as local,
    ):
        fill(server.cursor(), world)  # Never committed.
        for left, right in (("a", other), (other, "a")):
            rates = {
                name[2:]: figures
                for name, figures in worlds.reported(project.linkage.report(left, right)).items()
            }
            for cursor, dialect in ((local, "duckdb"), (server.cursor(), "postgresql")):
                found = figures_of(cursor, project.linkage.sql(left, right, dialect=dialect))
                assert found.keys() <= rates.keys()
                for name, rate in rates.items():
                    if name not in found:  # A period without rows.
                        assert (rate.stratum, rate.total or 0) == (None, 0)
                    elif name[-1] == "mean":
                        assert found[name] == pytest.approx(rate[8:11])
                    else:
                        assert found[name] == (rate.total, rate.linked, pytest.approx(rate.rate))
