import duckdb
import pytest

from mspp_dagster.dq.profiling import functions
from mspp_dagster.dq.profiling.conditions import condition_of
from mspp_dagster.dq.profiling.guard import fault_of_query, fault_of_rule
from mspp_dagster.dq.profiling.syntax import NotAllowedError, expression_of, walk

TABLES = ["flights", "Planes", "k"]

ORDINARY = [
    "a > 0 -- a remark with ) and ;",
    "note <> 'a); DROP TABLE t; --' AND \"b)\" IS NOT NULL",
    "code SIMILAR TO '[A-Z]+' OR code ~ 'x' OR code NOT ILIKE 'a%' ESCAPE '!' OR code GLOB '1*'",
    "trim(BOTH '0' FROM code).upper()[1:2] IN ('A', 'B') AND position('a' IN code) > 0",
    "day BETWEEN DATE '2020-01-01' AND current_date - INTERVAL 1 DAY AND extract(year FROM day) > 0",
    "try_cast(a AS DECIMAL(9, 2)) IS NOT DISTINCT FROM -1.50e0 / -(-2) // 3 % 4 ** 2",
    "(-a)::INT > -(2 ** 2) AND (-2) ** 2 > a - (b - c) AND NOT (NOT a) = (b IS NULL)",
    "CASE a WHEN 1 THEN true ELSE coalesce(nullif(b, 0), if(c, 1, 2)) > 1 END IS NOT FALSE",
    "len(list_filter([a, b], lambda x: x > 0)) = {'n': 2}.n AND name COLLATE nocase = E'a\\'b'",
    "sum(a) FILTER (b > 0) OVER (PARTITION BY c ORDER BY d DESC NULLS FIRST ROWS 2 PRECEDING) > 0",
    "quantile_cont(a, 0.5 ORDER BY a) < count(DISTINCT b) AND at_ AT TIME ZONE 'UTC' < now()",
    "a IN (SELECT DISTINCT p.a FROM PLANES p LEFT JOIN flights USING (a) GROUP BY ALL HAVING count(*) > 1)",
    "a IN (WITH x AS (FROM planes), y AS (FROM x) SELECT a FROM y EXCEPT SELECT 1 ORDER BY 1 LIMIT 5)",
    "a IN (VALUES (1), (2)) OR a IN (FROM range(1, 13)) OR a >= ALL (SELECT * FROM unnest([1, 2]))",
    "[x > 0 FOR x IN codes IF x <> 9] = [true]",
    "a = ANY ([1, 2]) OR a IN (SELECT unnest(codes) FROM planes)",
]


@pytest.mark.parametrize("sql", ORDINARY)
def test_ordinary_rules_pass_also_as_they_are_rewritten(sql):
    assert fault_of_rule(sql, TABLES) is None
    assert fault_of_query(f"SELECT {sql}\nFROM flights;", TABLES) is None
    assert fault_of_rule(condition_of(f"z IN (SELECT z FROM planes) AND {sql}").sql, TABLES) is None


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("read_parquet('data/x.parquet')", "reads from read_parquet"),
        ("flights, LATERAL (FROM read_text(flights.a))", "reads from read_text"),
        ("glob('*')", "reads from glob"),
        ("query('FROM x')", "reads from query"),
        ("duckdb_settings()", "reads from duckdb_settings"),
        ("sum(1)", "reads from sum"),
        ("unnest((SELECT list(content) FROM read_blob('x')))", "reads from read_blob"),
        ("range(10000000000)", "up to a million"),
        ("range(1000 * 1000 * 1000)", "up to a million"),
        ("'data/x.parquet'", 'the table "data/x.parquet"'),
        ("flights.csv", 'the table "flights.csv"'),
        ("information_schema.planes", 'the table "information_schema.planes"'),
        ("duckdb_views", 'the table "duckdb_views"'),
        ("plane", 'Did you mean "Planes"'),
        ("\N{KELVIN SIGN}", "not in its subject's reads"),
        ('(WITH "x.csv" AS (FROM "x.csv") FROM "x.csv")', 'the table "x.csv"'),
        ('(WITH a AS (FROM "x.csv"), "x.csv" AS (SELECT 1) FROM a)', 'the table "x.csv"'),
        ('(WITH "x.csv" AS (SELECT 1) SELECT 1), "x.csv"', 'the table "x.csv"'),
        ('((WITH "x.csv" AS (SELECT 1) SELECT 1) UNION FROM "x.csv")', 'the table "x.csv"'),
        ("'x.csv' PIVOT (count(*) FOR a IN (1))", 'the table "x.csv"'),
        ("(WITH RECURSIVE r AS (SELECT 1 UNION ALL FROM r) FROM r)", "a recursive query"),
        ("(DESCRIBE flights)", "DESCRIBE"),
        ("(SUMMARIZE 'x.csv')", "DESCRIBE"),
        ("(WITH d AS (DELETE FROM flights RETURNING a) FROM d)", ""),
        ("flights USING SAMPLE 1", "a sample"),
        ("flights TABLESAMPLE 10%", "a sample"),
        ("flights WHERE current_setting('temp_directory') = ''", "calls current_setting"),
        ("flights ORDER BY 'HOME'.getenv()", "calls getenv"),
        ("flights LIMIT getvariable('x')", "calls getvariable"),
        ("(SELECT * REPLACE (pg_get_viewdef(1) AS a) FROM flights)", "calls pg_get_viewdef"),
        ("(SELECT json_serialize_plan('FROM x'))", "calls json_serialize_plan"),
        ("(SELECT list_filter([1], lambda x: sleep_ms(x)))", "calls sleep_ms"),
        ("(SELECT sum(1) OVER (ORDER BY random()))", "calls random"),
        ("(SELECT $1)", "a parameter"),
    ],
)
def test_nothing_but_the_tables_can_be_reached(source, message):
    for fault in (fault_of_rule(f"EXISTS (FROM {source})", TABLES), fault_of_query(f"FROM {source}", TABLES)):
        assert fault is not None
        assert message in fault


@pytest.mark.parametrize(
    "sql",
    [
        *("", "-- nothing", "a >", "a) OR (b", "true) FROM 'x.csv' WHERE (true", "a, b", "a AS b", "a;"),
        *("a; SELECT 1", "a FROM flights", "a WHERE b", "a UNION SELECT b", "DISTINCT a", "a /* open"),
        *("a = 'open", "a\0) OR (b", "a = '\ud800'", "SELECT true", "FROM flights", "#1 > 0"),
        *("COLUMNS(*) IS NOT NULL", "coalesce(*COLUMNS(*)) > 0", "unnest(codes) > 0"),
        pytest.param("1" + " + 1" * 500 + " > 0", id="deep"),
    ],
)
def test_a_rule_is_exactly_one_expression(sql):
    assert fault_of_rule(sql, TABLES) is not None


@pytest.mark.parametrize(
    "sql",
    [
        *("", "a > 0", "FROM flights; FROM planes", "FROM flights) a, (FROM planes", "DROP VIEW flights"),
        *("COPY flights TO 'x.csv'", "SET threads = 1", "PRAGMA version", "ATTACH 'x'", "SHOW TABLES"),
        *("CALL glob('*')", "EXPLAIN FROM flights"),
    ],
)
def test_a_query_is_exactly_one_select(sql):
    assert fault_of_query(sql, TABLES) is not None


def reads_a_table(sql):
    try:
        return any(node.get("type") == "BASE_TABLE" for node in walk(expression_of(sql)))
    except NotAllowedError:
        return False


def test_every_allowed_function_exists_and_no_macro_among_them_reads_a_table():
    listed = (
        duckdb.connect().execute("SELECT function_name, macro_definition FROM duckdb_functions()").fetchall()
    )
    assert functions.ALLOWED - {name for name, _ in listed} == {"unlist"}
    macros = [(name, body) for name, body in listed if name in functions.ALLOWED and body]
    assert macros
    assert reads_a_table("a IN (FROM planes)")
    assert [name for name, body in macros if reads_a_table(body) or "duckdb_" in body] == []
