from dataclasses import replace

import pytest

from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.queries.stacking import Strictness
from mspp_dagster.errors import RunError
from tests.dq.profiling.bench import skipping


@pytest.fixture(scope="module")
def tables(bench):
    return {
        "births": bench.table(
            "FROM (VALUES ('a', 1, 10), ('a', 2, -1), ('b', 1, NULL), ('x', 1, 5), (NULL, 2, 6), ('a', 1, 0))"
            " t(region, sex, n)"
        ),
        "regions": bench.table("FROM (VALUES ('a', 1), ('b', 1), (NULL, 2)) t(code, sex)"),
        "totals": bench.table("SELECT 20 AS total"),
        "before": bench.table("FROM (VALUES ('a', 9), ('x', 50)) t(region, n)"),
    }


@pytest.mark.parametrize(
    ("rule", "failing", "skipped"),
    [
        ("n >= 0", [2], [3]),
        ("BIRTHS.N >= 0 -- never negative", [2], [3]),
        ("true", [], []),
        ("region IN (SELECT code FROM regions)", [4], [5]),
        ("region NOT IN (SELECT code FROM regions)", [1, 2, 3, 6], [5]),
        ("region <> ALL (SELECT code FROM regions)", [1, 2, 3, 6], [5]),
        ("region IN (SELECT code FROM regions WHERE false)", [1, 2, 3, 4, 6], [5]),
        ("region NOT IN (SELECT code FROM regions WHERE code IS NULL)", [], [5]),
        ("(region, sex) IN (SELECT code, sex FROM regions)", [2, 4], [5]),
        ("region IN (SELECT code FROM regions r WHERE r.sex = births.sex)", [2, 4], [5]),
        ("region IN (WITH r AS (FROM regions) SELECT code FROM r UNION SELECT 'x')", [], [5]),
        (
            "region IN (SELECT region FROM before WHERE region NOT IN (SELECT code FROM regions))",
            [1, 2, 3, 6],
            [5],
        ),
        ("EXISTS (SELECT 1 FROM regions WHERE code = births.region)", [4, 5], []),
        ("n <= 2 * (SELECT n FROM before b WHERE b.region = births.region) AND n > 0", [2, 6], [3, 5]),
        ("n < (SELECT avg(n) FROM births)", [1, 4, 5], [3]),
        ("sum(n) OVER (PARTITION BY region) = 9", [4, 5], [3]),
        ("row_number() OVER (PARTITION BY region) = 1", [2, 6], []),
        ("n > lag(n) OVER (ORDER BY sex)", [2, 6], [1, 3, 4]),
        ("count(*) OVER () = (SELECT 6)", [], []),
        ({"unique": ["region"]}, [1, 2, 6], [5]),
        ({"unique": ["Region", "sex"]}, [1, 6], [5]),
    ],
)
def test_a_row_that_gives_null_fails_or_is_skipped(bench, tables, rule, failing, skipped):
    rule = {"sql": rule} if isinstance(rule, str) else rule
    result = bench.profile(tables, {"strict": rule, "lenient": rule | {"skips_nulls": True}})
    assert result.totals == {
        "strict": (6, len(failing + skipped)),
        "lenient": (6 - len(skipped), len(failing)),
    }
    found = bench.rows(result.violations, "_rule, _record::INT") if result.violations else []
    assert found == [("strict", row) for row in sorted(failing + skipped)] + [
        ("lenient", row) for row in failing
    ]


@pytest.mark.parametrize(
    ("rule", "count"),
    [
        ("count(*) > 0", (1, 0)),
        ("sum(n) = (SELECT total FROM totals)", (1, 0)),
        ("sum(births.n) IN (SELECT total + 1 FROM totals)", (1, 1)),
        ("count(*) = (SELECT 6)", (1, 0)),
        ("(SELECT sum(n) FROM births) = (SELECT total FROM totals)", (1, 0)),
        ("NOT EXISTS (FROM regions WHERE code IS NULL)", (1, 1)),
        ("geomean(sex) > 1", (1, 0)),
        ("max(n) FILTER (sex = 3) > 0", (1, 1)),
        (skipping("max(n) FILTER (sex = 3) > 0"), (0, 0)),
    ],
)
def test_a_rule_about_the_table_counts_once_and_has_no_breakdown(bench, tables, rule, count):
    result = bench.profile(tables, {"whole": rule, "rows": "n > 0"}, scopes=["sex"])
    assert list(result.totals.items()) == [("whole", count), ("rows", (6, 3))]
    for path in (result.counts, result.violations):
        assert bench.rows(path, "DISTINCT _rule") == [("rows",)]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("n + 1", "gives INTEGER, not true or false"),
        ("sum(n)", "not true or false"),
        ("'true'", "gives VARCHAR"),
        ("NULL", "not true or false"),
        ("m > 0", '"m" not found'),
        ("region::INT > 0", "Could not convert string 'a'"),
        ("max(region)::INT > 0", "Could not convert string 'x'"),
        ("n > avg(n)", "GROUP BY"),
        ("n = (SELECT n FROM before)", "More than one row"),
        ("region IN (SELECT region FROM regions)", '"region", which regions does not have'),
        ("upper(region) IN (SELECT upper(region) FROM regions r)", '"region", which regions does not have'),
        ("count(*) OVER (PARTITION BY births) = 1", "as a value"),
        ("n IN (FROM read_text('x'))", "reads from read_text"),
        ({"unique": ["regoin"]}, 'Did you mean "region"'),
        ({}, "neither sql nor unique"),
    ],
)
def test_a_rule_that_cannot_run_is_named(bench, tables, rule, message):
    with pytest.raises(RunError, match=r"^rule the odd one ") as caught:
        bench.profile(tables, {"good": "n > 0", "the odd one": rule, "fine": "count(*) > 0"})
    assert message in str(caught.value)
    assert bench.leftovers() == []


def test_every_row_with_the_same_bad_code_is_a_failure(bench, tables):
    judged = {"t": "SELECT 'x' AS region FROM range(2000)", "regions": tables["regions"]}
    assert bench.count(judged, "region IN (SELECT code FROM regions)") == (2000, 2000)


def test_an_empty_table_has_totals_of_zero_and_no_files(bench):
    rules = {"row": "n > 0", "key": {"unique": ["n"]}, "filled": "count(*) > 0"}
    result = bench.profile({"t": "SELECT 1 AS n LIMIT 0"}, rules, scopes=["n"])
    assert result.totals == {"row": (0, 0), "key": (0, 0), "filled": (1, 1)}
    assert (result.counts, result.violations, result.records) == (None, None, None)


@pytest.mark.parametrize("query", [None, "FROM t WHERE n > 0 OR true"])
def test_a_column_that_is_text_only_for_being_empty_can_be_compared_with_a_number(bench, query):
    tables = {"t": "SELECT NULL::VARCHAR AS n, 'a' AS code FROM range(2)"}
    result = bench.profile(tables, {"a": "n >= 0", "b": skipping("n >= 0")}, scopes=["n"], query=query)
    assert result.totals == {"a": (2, 2), "b": (0, 0)}
    assert bench.rows(result.records) == [("1", None, "a"), ("2", None, "a")]
    with pytest.raises(RunError, match="rule it cannot run"):
        bench.count(tables, "code >= 0")


def test_a_query_is_judged_instead_of_the_first_table(bench, tables):
    query = "SELECT region, sum(n) AS n, 2::HUGEINT << 70 | 1 AS wide FROM births GROUP BY 1 ORDER BY 1;"
    rules = {"grew": skipping("n >= (SELECT n FROM before WHERE region = births.region)")}
    result = bench.profile(tables, rules, scopes=["region"], key=["region"], query=query)
    assert result.totals == {"grew": (2, 1)}
    assert bench.rows(result.records) == [("3", "x", 5, 2**71 + 1)]


@pytest.mark.parametrize(
    ("value", "rule"),
    [
        ("range % 2 = 0", "v = (range % 2 = 0)"),
        ("'a' COLLATE nocase", "v = 'A'"),
        ("(2::HUGEINT << 70) + 1", "v % 2 = 1"),
        ("INTERVAL 1 MICROSECOND", "v > INTERVAL 0 DAY"),
    ],
)
def test_a_large_query_keeps_its_values_exact_and_leaves_no_file(bench, value, rule):
    query = f"SELECT range, {value} AS v FROM t ORDER BY range DESC"
    result = bench.profile({"t": "FROM range(130000)"}, {"it": rule, "last": "range > 0"}, query=query)
    assert result.totals == {"it": (130_000, 0), "last": (130_000, 1)}
    assert bench.rows(result.records, "_record, range") == [("130000", 0)]
    assert set(result.records.parent.iterdir()) == {result.records, result.violations}


@pytest.mark.parametrize("query", ["SELECT m FROM births", "FROM 'births.parquet'"])
def test_a_query_that_cannot_run_is_named(bench, tables, query):
    with pytest.raises(RunError, match=r"^the query "):
        bench.count(tables, "true", query=query)


def test_several_periods_are_judged_as_one_table(bench):
    first = bench.table("SELECT 1 AS id, -1 AS n", "2020")
    second = bench.table("SELECT 1 AS id, -2 AS n, 'late' AS note", "2021")
    both = Table([*first.parts, *second.parts], 2, True, Strictness("t", ()))
    result = bench.profile({"t": both}, {"it": "n > 0"}, scopes=["period"], key=["id"])
    assert bench.rows(result.records) == [("2020|1", "2020", 1, -1, None), ("2021|1", "2021", 1, -2, "late")]
    result = bench.profile({"t": replace(both, with_period=False)}, {"it": "n > 0"}, key=["id"])
    assert bench.rows(result.violations, "_record") == [("1",), ("2",)]
    with pytest.raises(RunError, match="rule it cannot run: t 2020 has no column note"):
        bench.count({"t": both}, "note <> ''")


def test_the_flights_have_their_published_counts(bench):
    rules = {
        "departed": "dep_time IS NOT NULL",
        "plane_named": "tailnum IS NOT NULL",
        "plane_known": skipping("tailnum IN (SELECT tailnum FROM planes)"),
        "destination_known": "dest IN (SELECT faa FROM airports)",
    }
    result = bench.profile(bench.flights(), rules, scopes=["carrier", "origin"], samples=None)
    assert result.totals == {
        "departed": (336_776, 8_255),
        "plane_named": (336_776, 2_512),
        "plane_known": (336_776 - 2_512, 50_094),
        "destination_known": (336_776, 7_602),
    }
    assert (
        bench.rows(result.counts, "sum(_failed)") == bench.rows(result.violations, "count(*)") == [(68_463,)]
    )
