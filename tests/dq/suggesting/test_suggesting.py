import re
from fractions import Fraction

import jinja2
import pytest

from mspp_dagster.dq.suggesting import ColumnProfile, suggest
from mspp_dagster.formats.readers import InputFile, read
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.tables import ReadOptions, Shape
from tests.dq.profiling.bench import bench_in
from tests.site import shared


@pytest.fixture
def bench(tmp_path):
    with bench_in(tmp_path) as bench:
        yield bench


def suggested(bench, table, key=(), lookups=None, previous=None, dataset="data"):
    """Also runs the subject's rules as a model would, and expects the counts that were stated."""
    found = suggest(bench.engine, table, key, lookups or {}, previous, dataset=dataset)
    tables = {dataset: table, **(lookups or {})}
    tables = dict(
        (read.split()[-1], previous) if "@-1" in read else (read, tables[read])
        for read in found.subject.reads
    )
    rules = {}
    for name, rule in found.subject.rules.items():
        assert re.fullmatch(r"[a-z]\w*", name, re.ASCII)
        assert not re.search(r"\{[{%#]", rule.sql or "")
        sql = rule.sql and jinja2.Template(rule.sql).render()
        rules[name] = {"sql": sql, "unique": rule.unique, "skips_nulls": rule.nulls == "skip"}
    assert len(set(map(same_name, rules))) == len(found.rules)
    totals = bench.profile(tables, rules, found.subject.scopes, samples=0).totals
    assert totals == {rule.check.name: rule.count for rule in found.rules}
    return found


def failures(found):
    return {rule.check.sql or tuple(rule.check.unique): rule.count.failed for rule in found.rules}


def test_the_flights_get_the_rules_that_find_their_known_faults(bench):
    lookups = bench.flights()
    found = suggested(bench, lookups.pop("flights"), lookups=lookups, dataset="flights")
    expected = {
        "dep_time IS NOT NULL": 8_255,
        "tailnum IS NOT NULL": 2_512,
        "tailnum IN (SELECT tailnum FROM planes)": 50_094,
        "dest IN (SELECT faa FROM airports)": 7_602,
        "month BETWEEN 1 AND 12": 0,
        "distance >= 0": 0,
        "regexp_full_match(dest, '[A-Z]{3}')": 0,
    }
    assert expected.items() <= failures(found).items()
    assert found.subject.reads == ["flights", "planes", "airports"]
    assert found.subject.scopes == ["carrier", "origin"]
    assert ColumnProfile("tailnum", "VARCHAR", 334_264, 2_512, 4_043, "D942DN", "N9EAMQ") in found.columns
    for name, dimension in found.subject.dimensions.items():
        counts = [rule.count for rule in found.rules if rule.dimension == name]
        today = 1 - Fraction(sum(count.failed for count in counts), sum(count.total for count in counts))
        [(low, _)] = dimension.assess.normal
        assert today - Fraction(2, 100) < Fraction(low) < today


def test_odd_values_fail_the_rules_that_the_others_suggest(bench):
    table = bench.table("""
        SELECT least(range, 198) AS unit_id,
               if(range = 3, 'north ', ['North', 'South'][1 + range % 2]) AS region,
               if(range = 4, '1234', printf('%02d-%03d', range % 90, range)) AS postcode,
               if(range = 5, -1, range * 7) AS staff, range * 3 - 120 AS profit,
               if(range = 6, DATE '9999-12-31', DATE '2020-01-01' + range::INT) AS founded,
               if(range % 2 = 0, 'remark number ' || range || '!', NULL) AS remark
        FROM range(200)
    """)
    found = suggested(bench, table)
    assert {sql: failed for sql, failed in failures(found).items() if "NOT NULL" not in sql} == {
        "region IN ('North', 'South')": 1,
        "regexp_full_match(postcode, '[0-9]{2}-[0-9]{3}')": 1,
        "staff >= 0": 1,
        "profit BETWEEN -300 AND 1000": 0,
        "year(founded) BETWEEN 1900 AND 2100": 1,
        ("unit_id",): 2,
    }
    assert "remark_filled" not in found.subject.rules
    assert found.subject.dimensions["uniqueness"].metric == "1 - unit_id_unique.failed / unit_id_unique.total"


def test_no_name_or_value_of_the_data_becomes_sql_or_a_template(bench):
    table = bench.table("""
        SELECT ['{{ 7 * 7 }}', '{% raw', '{# x', 'it''s', '', ''') OR true --'][1 + range % 6] AS "select",
               1 AS "{{ x }}", 2 AS "a""b", 3 AS "a b", 4 AS "2024", 5 AS "имя", 6 AS "год", 7 AS "Płeć",
               [range] AS value, {'a': range} AS n, range % 2 = 0 AS k, 'nan'::DOUBLE AS odd
        FROM range(60)
    """)
    found = suggested(bench, table)
    assert found.subject.rules.keys() >= {
        "select_listed",
        "a_b_filled_2",
        "column_2024_filled",
        "plec_filled",
    }
    failing = [sql for sql, failed in failures(found).items() if failed]
    assert failing == ["odd IS NOT NULL", "odd >= 0"]  # NaN fails any rule.
    assert len(found.columns) == 12


def test_numbers_refer_to_a_lookup_only_if_their_names_say_so(bench):
    table = bench.table("SELECT range AS id, range % 21 AS country_id, range % 12 AS rooms FROM range(100)")
    lookups = {"countries": bench.table("SELECT range AS id FROM range(20)"), "data": table}
    found = suggested(bench, table, key=["id"], lookups=lookups)
    assert {sql: failed for sql, failed in failures(found).items() if "SELECT" in str(sql)} == {
        "country_id IN (SELECT id FROM countries)": 4
    }
    assert [rule.unique for rule in found.subject.rules.values() if rule.unique] == [["id"]]


def test_the_previous_period_gives_rules_of_stability(bench):
    def sales(rows, factor):
        return bench.table(f"""
            SELECT 'r' || range % 5 AS region, 'p' || range // 5 AS product,
                   5000 // {rows} + range % 11 AS sold,
                   range * {factor} AS stock FROM range({rows})
        """)

    found = suggested(bench, sales(50, 1), previous=sales(100, 3), dataset="previous")
    assert found.subject.reads == ["previous", "previous@-1 as previous_period"]
    assert {rule.check.name: rule.count for rule in found.rules if rule.dimension == "stability"} == {
        "rows_stable": (1, 1),
        "sold_total_stable": (1, 0),
    }
    assert found.subject.rules["one_row_each"].unique == ["region", "product"]


def test_an_empty_table_is_described_and_suggests_nothing(bench):
    found = suggested(bench, bench.table("SELECT 1 AS n LIMIT 0"))
    assert (found.columns, found.rules) == ([ColumnProfile("n", "INTEGER", 0, 0, 0, None, None)], [])


def loaded(bench, file, **options):
    path = shared(f"data/{file}")
    return read(
        InputFile(path, path.name, Shape({}, ()), ReadOptions(**options)),
        bench.outside,
        bench.folder,
        bench.table,
    )


@pytest.mark.parametrize(
    ("file", "options", "rule"),
    [
        ("demography/co-est2024-alldata.csv", {"encoding": "latin-1"}, "SUMLEV IN ('040', '050')"),
        ("demography/demo_gind.tsv", {}, "geo IS NOT NULL"),
        ("formats/WYNA_2497_CREL_20250113223353.csv", {}, "Wartosc >= 0"),
        ("formats/TERC_Urzedowy_2026-03-24.csv", {}, "regexp_full_match(POW, '[0-9]{2}')"),
        ("formats/cp1251.dbf", {}, "RN IS NOT NULL"),
        ("linkage/mfi_csv_240613.csv", {}, ("RIAD_CODE",)),
    ],
)
def test_published_files_get_rules_that_hold(bench, file, options, rule):
    found = suggested(bench, loaded(bench, file, **options))
    assert failures(found)[rule] == 0
    assert all(candidate.count.failed <= candidate.count.total / 20 for candidate in found.rules)
