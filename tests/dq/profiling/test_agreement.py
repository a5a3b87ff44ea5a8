"""However a rule is run, it gives what DuckDB gives for each row alone."""

from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mspp_dagster.dq.profiling.workspace import SMALL
from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.quoting import literal

pytestmark = pytest.mark.slow

COLUMNS = {"code": "VARCHAR", "n": "BIGINT", "x": "DOUBLE", "area": "VARCHAR"}
KNOWN = "FROM (VALUES ('a', 1), ('Ż', 2), ('', NULL), (NULL, 0)) t(id, size)"
ROWS = st.tuples(
    st.sampled_from([None, "", "a", "A", "ab", "Ż", "7"]),
    st.sampled_from([None, "-7", "0", "1", "2", "7"]),
    st.sampled_from([None, "-1", "1e300", "-0.0", "0", "2.5"]),
    st.sampled_from([None, "N", "S"]),
)
PLAIN = [
    *(
        "code IS NOT NULL",
        "code IN ('a', 'Ż')",
        "regexp_full_match(code, '[a-z]+')",
    ),
    *(
        "length(t.code) < 2",
        "try_cast(code AS INT) > 0",
        "coalesce(code, '') = lower(code)",
        "upper(area) = 'N'",
    ),
    *(
        "n // 2 = -3",
        "n / 2 > 0.4",
        "n % 2 = -1",
        "x > 1",
        "x = x",
        "x / nullif(n, 0) >= 0",
        "x::VARCHAR < code",
    ),
    *(
        "x BETWEEN 0 AND 3",
        "EXISTS (FROM known WHERE id = t.code)",
        "EXISTS (FROM known WHERE id = t.code AND size = t.n)",
    ),
    "n >= (SELECT max(size) FROM known WHERE id = t.code)",
]
LOOKUPS = {
    "code NOT IN ('A', NULL)": "code <> 'A'",
    "code IN (SELECT id FROM known)": "code IN ('a', 'Ż', '')",
    "lower(code) NOT IN (SELECT id FROM known)": "lower(code) NOT IN ('a', 'Ż', '')",
    "n > ALL (SELECT size FROM known)": "n > 2",
}
ATOMS = st.sampled_from([*zip(PLAIN, PLAIN, strict=True), *LOOKUPS.items()])
RULES = ATOMS | st.builds(
    lambda form, first, second: tuple(form.format(*pair) for pair in zip(first, second, strict=True)),
    st.sampled_from(["({}) AND ({})", "({}) OR NOT ({})", "({}) IS DISTINCT FROM ({})"]),
    ATOMS,
    ATOMS,
)
"""Each as it is written, and as the oracle runs it."""


def select(row):
    values = ("NULL" if value is None else literal(value) for value in row)
    fields = zip(values, COLUMNS.items(), strict=True)
    return "SELECT " + ", ".join(f"{value}::{form} AS {name}" for value, (name, form) in fields)


def answers(bench, rows, rules):
    """Of each rule and then of uniqueness, row by row."""
    listed = ", ".join(plain for _, plain in rules)
    keys = Counter(row[:2] for row in rows)
    for row in rows:
        [found] = bench.outside.execute(
            f"WITH known AS ({KNOWN}) SELECT {listed} FROM ({select(row)}) t"
        ).fetchall()
        yield *found, None if None in row[:2] else keys[row[:2]] == 1


@pytest.fixture(scope="module")
def known(bench):
    return bench.table(KNOWN)


@settings(max_examples=30)
@given(
    rows=st.lists(ROWS, min_size=2, max_size=8),
    rules=st.lists(RULES, min_size=2, max_size=5),
    skips=st.booleans(),
    samples=st.sampled_from([1, 3, None]),
)
def test_every_way_of_running_gives_the_same_counts_and_samples(bench, known, rows, rules, skips, samples):
    checks = {str(n): {"sql": sql, "skips_nulls": skips} for n, (sql, _) in enumerate(rules)}
    checks["key"] = {"unique": ["code", "n"], "skips_nulls": skips}
    counts, violations = {}, []
    for name, column in zip(checks, zip(*answers(bench, rows, rules), strict=True), strict=True):
        failing = []
        for number, (row, holds) in enumerate(zip(rows, column, strict=True), 1):
            cell = counts.setdefault((name, row[3]), [0, 0])
            if holds is not None or not skips:
                cell[0] += 1
                cell[1] += not holds
                failing += [] if holds else [(name, str(number))]
        violations += failing[:samples]

    whole, *halves = (
        bench.table(" UNION ALL ".join(map(select, part))) for part in (rows, rows[:1], rows[1:])
    )
    large = replace(whole, rows=SMALL)
    for table, query, more in (
        (whole, None, {}),
        (large, None, {}),
        (large, None, {"window": "count(*) OVER () > 0"}),
        (whole, "FROM t", {}),
        (large, "FROM t", {}),
        (Table([half.parts[0] for half in halves], SMALL), None, {}),
    ):
        result = bench.profile({"t": table, "known": known}, checks | more, ["area"], samples, query=query)
        found = bench.rows(result.counts, "_rule, area, _total, _failed")
        assert {(rule, area): cell for rule, area, *cell in found if rule in checks} == counts
        assert (bench.rows(result.violations, "_rule, _record") if result.violations else []) == violations
        for name in checks:
            cells = [cell for (rule, _), cell in counts.items() if rule == name]
            assert result.totals[name] == tuple(map(sum, zip(*cells, strict=True)))
