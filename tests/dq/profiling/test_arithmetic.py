"""A rule's arithmetic means what it does on paper."""

import operator
import random
from dataclasses import replace
from fractions import Fraction

import pytest

from mspp_dagster.dq.profiling.workspace import SMALL
from mspp_dagster.errors import RunError
from tests.dq.profiling.bench import skipping

pytestmark = pytest.mark.slow

SUMS = """
SELECT id, a::DOUBLE AS a, b::DOUBLE AS b, total::DOUBLE AS total FROM (VALUES
    (1, '0.1', '0.2', '0.3'), (2, '10.1', '20.2', '30.3'), (3, '1000000.3', '-1000000.2', '0.1'),
    (4, '0', '0', '0'), (5, '0.7', '0.1', '0.8'), (6, '1.5', '1.5', '3.00000001')) t(id, a, b, total)
"""
"""The last row does not add up."""
PAY = """
FROM (VALUES (1, 5000, 2), (2, 5000, 0), (3, 0, 0), (4, -5000, 0), (5, 10, 2), (6, NULL, 2), (7, 1, NULL))
t(id, wages, staff)
"""


@pytest.fixture(scope="module")
def sums(bench):
    parts = f"SELECT id, unnest([a, b]) AS x FROM ({SUMS})"
    return {"d": bench.table(SUMS), "parts": bench.table(parts), "totals": bench.table(SUMS)}


@pytest.fixture(scope="module")
def pay(bench):
    table = bench.table(PAY)
    return {"d": table, "other": table}


def failing(bench, tables, rule, **options):
    result = bench.profile(tables, {"it": rule}, **options)
    return [row for (row,) in bench.rows(result.violations, "_record::INT")] if result.violations else []


@pytest.mark.parametrize(
    "rule",
    [
        "a + b = total",
        "total = b + a",
        "a + b - total = 0",
        "0 = total - (a + b)",
        "a = total - b",
        "-a - b = -total",
        "NOT a + b <> total",
        "a + b >= total",
        "NOT total > a + b",
        "a + b <= total AND a + b >= total",
        "a + b BETWEEN total AND total",
        "total - a - b BETWEEN -1 AND 0",
        "a + b IS NOT DISTINCT FROM total",
        "NOT (a + b IS DISTINCT FROM total)",
        "a + b IN (total, -1)",
        "a + b - total IN (0, NULL)",
        "abs(a + b - total) <= 0",
        "sign(a + b - total) = 0",
        "(a + b - total) * 1000 = 0",
        "(a + b) / 3 = total / 3",
        "total = 0 OR (a + b) / total = 1",
        "total = 0 OR 100 * a / total + 100 * b / total = 100",
        "coalesce(a, 0) + coalesce(b, 0) = total",
        "coalesce(a + b - total, 1) = 0",
        "CASE WHEN id > 0 THEN a + b - total END = 0",
        "CASE a + b WHEN total THEN true ELSE false END",
        "if(id > 0, a + b, 0) = total",
        "nullif(a + b, total) IS NULL",
        "greatest(a + b, 0) = total",
        "least(a + b - total, 0) = 0",
        "(a + b)::DOUBLE = total",
        "subtract(add(a, b), total) = 0",
        "list_sum([a, b, -total]) = 0",
        "len(list_filter([a + b - total], lambda gap: gap <> 0)) = 0",
        "sum(a + b - total) OVER (PARTITION BY id) = 0",
        "first_value(a + b - total) OVER (PARTITION BY id) = 0",
        "total = (SELECT sum(x) FROM parts p WHERE p.id = d.id)",
        "(SELECT sum(x) FROM parts p WHERE p.id = d.id) - total = 0",
        "(SELECT sum(x) - d.total FROM parts p WHERE p.id = d.id GROUP BY p.id) = 0",
        "(SELECT sum(x) = d.total FROM parts p WHERE p.id = d.id)",
        "total = 2 * (SELECT avg(x) FROM parts p WHERE p.id = d.id)",
        "(SELECT t.a + t.b - t.total FROM totals t WHERE t.id = d.id ORDER BY 1 LIMIT 1) = 0",
        "(SELECT gap FROM (SELECT id, a + b - total AS gap FROM totals) g WHERE g.id = d.id) = 0",
        "EXISTS (FROM totals t WHERE t.id = d.id AND t.total = d.a + d.b)",
        "EXISTS (FROM totals t JOIN totals u ON t.id = u.id AND t.a + t.b = u.total WHERE t.id = d.id)",
        "NOT EXISTS (SELECT 1 FROM parts p WHERE p.id = d.id GROUP BY p.id HAVING sum(x) <> d.total)",
        "id IN (WITH g AS (SELECT id, a + b - total AS gap FROM totals) SELECT id FROM g WHERE gap = 0)",
        "a + b IN (SELECT total FROM totals)",
        "(id, a + b) IN (SELECT id, total FROM totals)",
        "NOT a + b <> ALL (SELECT total FROM totals)",
        "a + b = ALL (SELECT total FROM totals t WHERE t.id = d.id)",
        "a + b >= ALL (SELECT total FROM totals t WHERE t.id = d.id)",
        "id = 3 OR total IN (SELECT sum(x) FROM parts GROUP BY id)",
        "id = 3 OR EXISTS (FROM (SELECT sum(x) AS s FROM parts GROUP BY id) WHERE s = d.total)",
    ],
)
def test_a_sum_holds_however_it_is_arranged_and_a_real_gap_does_not(bench, sums, rule):
    assert failing(bench, sums, rule) == [6]


@pytest.mark.parametrize(
    "rule",
    [
        "sum(a) + sum(b) = sum(total)",
        "sum(a + b - total) = 0",
        "max(abs(a + b - total)) = 0",
        "min(a + b - total) >= 0",
        "bool_and(a + b = total)",
        "count(*) FILTER (a + b <> total) = 0",
        "(SELECT sum(a + b) FROM d) = (SELECT sum(total) FROM d)",
        "sum(a + b) IN (SELECT sum(total) FROM d)",
    ],
)
def test_so_does_a_sum_over_the_table(bench, rule):
    right = f"FROM ({SUMS}) WHERE id < 6"
    wrong = f"SELECT * REPLACE (total + (id = 1)::INT / 1000 AS total) FROM ({right})"
    assert (bench.count({"d": right}, rule), bench.count({"d": wrong}, rule)) == ((1, 0), (1, 1))


def test_a_large_row_does_not_excuse_a_small_one(bench):
    rows = "FROM (VALUES (1e15, 1e15), (1e0, 2e0)) t(a, b)"
    assert bench.count({"d": rows}, "max(abs(a - b)) = 0") == (1, 1)
    assert bench.count({"d": rows}, "min(a) >= 2") == (1, 1)
    assert failing(bench, {"d": rows}, "a / b > 0.75") == [2]


@pytest.mark.parametrize(("gap", "failed"), [("0.9e-12", 0), ("1.1e-12", 1)])
@pytest.mark.parametrize("size", ["1e-20", "1e0", "1e20"])
def test_the_tolerance_is_relative_to_the_largest_operand(bench, size, gap, failed):
    rules = {"equal": "a = b", "zero": "b - a = 0", "most": "b <= a", "above": "NOT b > a"}
    result = bench.profile({"d": f"SELECT {size} AS a, {size} * (1 + {gap}) AS b"}, rules)
    assert set(result.totals.values()) == {(1, failed)}


@pytest.mark.parametrize(
    "rule",
    [
        "big = big + 1",
        "big + 1 <= 1e15",
        "big + 1 BETWEEN 0 AND big",
        "money + 0.01 = money",
        "money = big",
        "(big + 1) - big + x = x",
        "x > 0 AND big + 1 IN (big, 0)",
        "id IN (SELECT id FROM register)",
        "EXISTS (FROM register r WHERE r.id = d.id)",
    ],
)
def test_integers_decimals_and_looked_up_identifiers_stay_exact(bench, rule):
    tables = {
        "d": "SELECT 1000000000000000 AS big, 1000000000000000.01 AS money, 1e0 AS x, 1e14 AS id",
        "register": "SELECT 1e14 + 1 AS id",
    }
    assert bench.count(tables, rule) == (1, 1)


@pytest.mark.parametrize(
    "rule",
    [
        "wages / staff >= 1000",
        "NOT wages / staff < 1000",
        "NOT (wages / staff BETWEEN 0 AND 999)",
        "wages / staff <> 5",
        "wages / staff NOT IN (5, 6)",
        "wages // staff >= 1000",
        "wages % staff = 0 AND wages > 10 OR wages % staff > 0",
        "wages::DECIMAL % staff < wages - 10",
        "fdiv(wages, staff) >= 1000",
        "1 / (wages / staff) < 0.1",
        "least(wages / staff, 2000) >= 1000 + 0 * wages * staff",
        "round(wages / staff) >= 1000",
        "(wages / staff)::INT >= 1000",
        "(wages / staff)::VARCHAR <> '5.0'",
        "(wages / staff < 1000) = false",
        "CASE WHEN wages / staff < 1000 THEN false WHEN wages + staff IS NOT NULL THEN true END",
        "INTERVAL 1 DAY * wages / staff > INTERVAL 1000 DAY",
        "ln(abs(staff)) < 5 AND sqrt(wages + 0 * staff) > 4 OR ln(staff) > 9",
        "sum(wages / staff) OVER (PARTITION BY id) >= 1000",
        "max(wages // staff) OVER (PARTITION BY id) >= 1000",
        "lag(wages // staff, 0) OVER (ORDER BY id) >= 1000",
        "list_transform([staff], lambda n: wages / n >= 1000)[1]",
        "wages / (SELECT staff FROM other o WHERE o.id = d.id) >= 1000",
        "(SELECT o.wages / o.staff FROM other o WHERE o.id = d.id) >= 1000",
        "(SELECT o.wages // o.staff FROM other o WHERE o.id = d.id) >= 1000",
        "(SELECT min(o.wages / o.staff) FROM other o WHERE o.id = d.id) >= 1000",
        "(SELECT r FROM (SELECT id, wages / staff AS r FROM other) o WHERE o.id = d.id) >= 1000",
    ],
)
def test_a_row_that_divides_by_zero_fails_and_is_never_skipped(bench, pay, rule):
    assert failing(bench, pay, rule) == [2, 3, 4, 5, 6, 7]
    assert failing(bench, pay, skipping(rule)) == [2, 3, 4, 5]


@pytest.mark.parametrize(
    "rule",
    [
        "coalesce(wages / staff, 0) >= 0",
        "coalesce(wages // staff, 0) >= 0",
        "coalesce(wages / staff > 0, true)",
        "(wages / staff < 0) IS NOT TRUE",
        "wages / staff IS NULL OR wages / staff IS NOT NULL",
        "NOT EXISTS (FROM other o WHERE o.id = d.id AND o.wages / o.staff = 1)",
        "NOT EXISTS (SELECT o.wages / o.staff AS r FROM other o WHERE o.id = d.id AND r = 1)",
        "NOT EXISTS (FROM other o JOIN other p ON o.id = p.id AND o.id = d.id AND o.wages / p.staff = 1)",
        "NOT EXISTS (SELECT 1 FROM other o WHERE o.id = d.id HAVING sum(o.wages) / sum(o.staff) = 1)",
        "NOT EXISTS (FROM (FROM other o WHERE o.id = d.id AND o.wages / o.staff = 1))",
        "NOT EXISTS (WITH w AS (FROM other o WHERE o.id = d.id AND o.wages / o.staff = 1) FROM w)",
        "(SELECT count(*) FILTER (o.wages / o.staff = 1) FROM other o WHERE o.id = d.id) = 0",
        "1 NOT IN (SELECT o.wages / o.staff FROM other o WHERE o.id = d.id UNION SELECT 2)",
    ],
)
def test_what_forgives_a_null_does_not_forgive_a_division_by_zero(bench, pay, rule):
    assert failing(bench, pay, rule) == failing(bench, pay, skipping(rule)) == [2, 3, 4]


@pytest.mark.parametrize(
    "rule",
    [
        "staff = 0 OR wages / staff > 9",
        "wages / staff > 9 OR staff = 0",
        "staff = 0 OR wages // staff > 9",
        "NOT (staff <> 0 AND wages / staff <= 9)",
        "CASE WHEN staff = 0 THEN true ELSE wages / staff > 9 END",
        "CASE WHEN staff <> 0 THEN wages / staff ELSE 10 END > 9",
        "if(staff = 0, 10, wages // staff) > 9",
        "wages / nullif(staff, 0) > 9",
        "coalesce(wages / nullif(staff, 0), 10) > 9",
        "coalesce(try(wages // staff), 10) > 9",
        "NOT isfinite(wages / staff) OR wages / staff > 9",
        "NOT EXISTS (FROM other o WHERE o.id = d.id AND o.staff > 0 AND o.wages / o.staff <= 9)",
        "(SELECT min(o.wages / o.staff) FILTER (o.staff > 0) FROM other o WHERE o.id = d.id) > 9",
        "(SELECT r FROM (SELECT id, wages / staff AS r FROM other WHERE staff > 0) o WHERE o.id = d.id) > 9",
    ],
)
def test_a_guarded_division_is_innocent(bench, pay, rule):
    assert failing(bench, pay, skipping(rule)) == [5]


def test_a_divisor_that_only_rounding_keeps_from_zero_is_zero(bench, sums):
    assert failing(bench, sums, "1 / (a + b - total) <> 0") == [1, 2, 3, 4, 5]
    assert failing(bench, sums, "a + b = total OR 1 / (a + b - total) <> 0") == []


@pytest.mark.parametrize("rule", ["r > 9", "NOT r <= 9", "r IS NOT NULL AND r <> 5", "r BETWEEN 9 AND 'inf'"])
def test_infinity_and_nan_from_the_query_of_a_subject_fail(bench, pay, rule):
    query = "SELECT wages / staff AS r FROM d WHERE id <= 5"
    assert failing(bench, pay, skipping(rule), query=query) == [2, 3, 4, 5]


def test_a_range_without_an_end_may_be_spelled_with_infinity(bench, sums):
    assert failing(bench, sums, "a + b <= coalesce(nullif(total - 1, total - 1), 'infinity'::DOUBLE)") == []
    assert failing(bench, sums, "a + b >= 'infinity'::DOUBLE") == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("rule", "failed"),
    [
        ("wages NOT IN (10, NULL)", [5]),
        ("wages NOT IN (NULL::INT, 10)", [5]),
        ("wages IN (5000, NULL)", [3, 4, 5, 7]),
        ("wages IN (NULL)", [1, 2, 3, 4, 5, 7]),
        ("wages NOT IN (NULL, NULL)", []),
        ("(wages, id) NOT IN ((10, 5), (1, 6), (NULL, 1)) AND wages = wages", [5]),
        ("id NOT IN (SELECT id FROM other WHERE wages NOT IN (10, NULL)) = (wages = 10)", []),
    ],
)
def test_a_null_in_a_list_is_ignored(bench, pay, rule, failed):
    assert failing(bench, pay, skipping(rule)) == failed
    assert failing(bench, pay, rule) == sorted([*failed, 6])


@pytest.mark.parametrize(
    "rule",
    [
        "(SELECT max(s) FROM (SELECT t.a + b AS s FROM totals t GROUP BY a + t.b ORDER BY a + b))"
        " > total - 1",
        "(SELECT max(s) FROM (SELECT a // 2 AS s, count(*) FROM totals GROUP BY 1)) > total - 1",
        "(SELECT max(s) FROM (SELECT a / b AS s, sum(a + b) FROM totals WHERE b > 0 GROUP BY ALL))"
        " > 0 + id / 9",
        "(SELECT DISTINCT a - a FROM totals) = total - total",
        "(SELECT max(v.x) FROM (SELECT {'x': a + b} AS v FROM totals)) >= total",
        "(SELECT count(*) FROM (SELECT * REPLACE (a / 2 AS a) FROM totals)) > total / 10",
        "(SELECT max(x) FROM (SELECT unnest([a, b]) AS x FROM totals)) >= total",
        "EXISTS (FROM totals t ASOF JOIN totals u ON t.total >= u.total WHERE t.id = d.id)",
        "EXISTS (FROM totals t, (SELECT t.a / 2 AS h WHERE t.id / t.id = 1) WHERE h = d.a / 2)",
        "total <= quantile_cont(total, 0.5 + 0.5) OVER ()",
        "id + 1 / 10 + 2 / 10 - id = 3 / 10",
        "id > 0 OR abs(0 / 0) > 1",
        "a.abs() >= 0 AND round(total, 1 + 1) >= '0'",
        "(total::FLOAT = 0.3) = (id = 1)",
        "total > -1 AND '{\"k\": 1}' ->> 'k' = '1'",
        " + ".join(["a"] * 97) + " = 97 * a",
    ],
)
def test_other_forms_of_sql_still_run(bench, sums, rule):
    assert bench.count(sums, rule) == (6, 0)


def test_arithmetic_that_would_grow_without_bounds_is_refused(bench, sums):
    with pytest.raises(RunError, match="too much arithmetic"):
        bench.count(sums, "sqrt(1 + " * 25 + "a" + ")" * 25 + " > 0")


UNDEFINED = object()
VALUES = ["0", "0.1", "0.2", "0.3", "-0.3", "0.7", "1", "3", "10.1", "1000.3", "1000.2", None]
COLUMNS = {"a": "DOUBLE", "b": "DOUBLE", "c": "DOUBLE", "n": "BIGINT"}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
SIGNS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">=": operator.ge}


def strictly(function, *values):
    """The oracle, in fractions: what is undefined stays so, and then what is NULL."""
    if any(value is UNDEFINED for value in values):
        return UNDEFINED
    if None in values:
        return None
    return UNDEFINED if function is operator.truediv and values[1] == 0 else function(*values)


def number(dice, depth):
    """An expression, and the function that gives its exact value for a row."""
    kind = dice.choice([*"++--*/", "abs", "nullif", "coalesce", "case", "subquery"]) if depth else None
    if kind is None:
        name = dice.choice([*COLUMNS, *COLUMNS, "0", "0.3"])
        return (f"d.{name}", lambda row: row[name]) if name in COLUMNS else (name, lambda _: Fraction(name))
    (left, of_left), (right, of_right) = number(dice, depth - 1), number(dice, dice.randrange(depth))
    if kind == "abs":
        return f"abs({left})", lambda row: strictly(abs, of_left(row))
    if kind == "nullif":
        return f"nullif({left}, 0)", lambda row: None if of_left(row) == 0 else of_left(row)
    if kind == "coalesce":
        return f"coalesce({left}, {right})", lambda row: (of_right if of_left(row) is None else of_left)(row)
    if kind == "subquery":
        return f"(SELECT {left} FROM same s WHERE s.id = d.id)", of_left
    if kind == "case":
        test, holds = condition(dice, 0)
        return (
            f"CASE WHEN {test} THEN {left} ELSE {right} END",
            lambda row: UNDEFINED if holds(row) is UNDEFINED else (of_left if holds(row) else of_right)(row),
        )
    return f"({left} {kind} {right})", lambda row: strictly(ARITHMETIC[kind], of_left(row), of_right(row))


def condition(dice, depth):
    kind = dice.choice(["AND", "OR", "NOT", "sign", "sign"]) if depth else "sign"
    if kind == "sign":
        sign = dice.choice(list(SIGNS))
        (left, of_left), (right, of_right) = number(dice, depth + 1), number(dice, dice.randrange(2))
        return f"({left} {sign} {right})", lambda row: strictly(SIGNS[sign], of_left(row), of_right(row))
    (left, of_left), (right, of_right) = condition(dice, depth - 1), condition(dice, depth - 1)
    if kind == "NOT":
        return f"(NOT {left})", lambda row: strictly(operator.not_, of_left(row))
    by_strength = [kind == "OR", UNDEFINED, None, kind != "OR"]
    return f"({left} {kind} {right})", lambda row: min(of_left(row), of_right(row), key=by_strength.index)


def random_case(seed):
    """A table, rules on it, and the numbers of the rows that each must fail."""
    dice = random.Random(seed)
    rows = [[*dice.choices(VALUES, k=3), dice.choice(["0", "1", "3", None])] for _ in range(150)]
    listed = ", ".join(str((place, *row)).replace("None", "NULL") for place, row in enumerate(rows))
    typed = ", ".join(f"{name}::{form} AS {name}" for name, form in COLUMNS.items())
    exact = [{name: text and Fraction(text) for name, text in zip(COLUMNS, row, strict=True)} for row in rows]
    rules, expected = {}, {}
    for name in map(str, range(8)):
        (sql, holds), skips = condition(dice, 2), dice.random() < 0.5
        rules[name] = {"sql": sql, "skips_nulls": skips}
        passing = (True, None) if skips else (True,)
        expected[name] = [place for place, row in enumerate(exact, 1) if holds(row) not in passing]
    return f"SELECT id, {typed} FROM (VALUES {listed}) t(id, a, b, c, n)", rules, expected


@pytest.mark.parametrize("seed", [0, 1, 17, 24, 86, 100])
def test_random_rules_fail_the_rows_that_exact_arithmetic_fails(bench, seed):
    select, rules, expected = random_case(seed)
    table = bench.table(select)
    judged = replace(table, rows=SMALL) if seed % 2 else table
    result = bench.profile({"d": judged, "same": table}, rules, samples=None)
    found = bench.rows(result.violations, "_rule, _record::INT")
    for name, rule in rules.items():
        assert [place for failed, place in found if failed == name] == expected[name], rule
