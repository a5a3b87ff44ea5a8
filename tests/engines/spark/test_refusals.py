"""What `mspp validate` says of work that is set for Spark. None of it starts Spark."""

import json
import re

import pytest

from mspp_dagster.engines.spark import cluster
from mspp_dagster.engines.spark.functions import FUNCTIONS
from tests.site import REPOSITORY

COLUMNS = "{id: integer, weight: number, amount: 'decimal(9,2)', name: text, day: date}"


@pytest.fixture(autouse=True)
def without_spark(monkeypatch):
    monkeypatch.setattr(cluster, "session_for", lambda _: pytest.fail("Spark was started."))
    monkeypatch.setattr("mspp_dagster.project.spark_checks.lack", lambda: None)


def validated(folder, sql, more="", columns=COLUMNS, **settings):
    folder.write("q.sql", sql)
    model = f"datasets: {{a: {{file: a.csv, columns: {columns}}}, b: , c: }}\n"
    model += "processes:\n  first: {reads: [a], writes: [b], sql: q.sql}\n"
    model += f"  second: {{reads: [b], writes: [c], sql: {json.dumps(more or 'FROM b')}}}\n"
    return folder.model(model, **(settings or {"engine": "spark"})).validate()


@pytest.mark.parametrize(
    ("sql", "named", "advice"),
    [
        ("sum(weight)", "sum(weight), on DOUBLE", "CAST(x AS DECIMAL(38,9))"),
        ("avg(amount)", "avg(amount)", "sum(x) / count(x)"),
        ("ln(weight)", "ln(weight)", "last digit"),
        ("weight::VARCHAR", "CAST(weight AS VARCHAR)", "DECIMAL"),
        ("regexp_matches(name, '(?i)a')", "regexp_matches(name, '(?i)a')", "without flags"),
        ("substring(name, -1)", "substring(name, -1)", "1 or more"),
        ("row_number() OVER ()", "row_number()", "ORDER BY"),
        ("(SELECT id FROM a LIMIT 1)", "LIMIT", "ORDER BY"),
        ("(id, name) IN (SELECT id, name FROM a)", "the lookup of id, name", "EXISTS"),
        ("name COLLATE NOCASE = 'a'", "lower(name)", "COLLATE"),
        ("string_agg(name)", "string_agg(name)", ""),
        ("random()", "random()", ""),
    ],
)
def test_a_refusal_names_the_expression_and_the_way_out(folder, sql, named, advice):
    [error] = validated(folder, f"SELECT {sql} AS x FROM a").errors
    assert error.message.startswith("process first: Spark is not known to give the embedded engine's answer")
    assert [part for part in (named, advice, "settings.engines") if part not in error.message] == []


def test_it_gives_the_line_and_both_ways_out_work(folder):
    sql = "-- Łódź\nSELECT name,\n  sum({}) AS total\nFROM a GROUP BY ALL"
    [error] = validated(folder, sql.format("weight")).errors
    assert (error.file, error.line) == ("q.sql", 3)
    assert validated(folder, sql.format("CAST(weight AS DECIMAL(38,9))")).errors == []
    assert validated(folder, sql.format("weight"), engine="spark", engines={"first": "embedded"}).errors == []
    assert validated(folder, sql.format("weight"), engines={"second": "spark"}).errors == []
    assert validated(folder, sql.format("weight"), engines={"processes": "spark"}).errors == [error]


def test_types_follow_from_the_queries_upstream(folder):
    [error] = validated(folder, "SELECT id / 2 AS half FROM a", "SELECT sum(half) FROM b").errors
    assert error.message.startswith("process second: ")
    assert not (folder.root / ".mspp").exists()


def test_undeclared_columns_are_checked_by_name_until_they_are_loaded(folder):
    assert "ln()" in validated(folder, "SELECT ln(weight) FROM a", columns="{}").errors[0].message
    found = validated(folder, "SELECT sum(weight) AS total FROM a", columns="{}")
    assert (found.errors, "only by the names" in found.warnings[0].message) == ([], True)
    folder.write("a.csv", "weight\n0.5\n")
    [failed] = folder.project.update().failed
    assert "sum(weight), on DOUBLE" in failed.error
    assert "sum(weight), on DOUBLE" in folder.project.validate().errors[0].message


def test_rules_and_measures_are_refused_where_they_stand(folder):
    project = folder.model(
        """
        concepts: {unit: identifier, size: measure}
        datasets:
          a: {file: a.csv, columns: {id: {type: text, concept: unit}, size: {type: number, concept: size}}}
          b: {file: b.csv, columns: {id: {type: text, concept: unit}}}
        quality:
          plain:
            reads: [a]
            rules:
              fine: size > 0
              close: levenshtein(id, 'x') < 2
          joined: {reads: [a], sql: FROM a, rules: {rises: size > lag(size) OVER (ORDER BY id)}}
        """,
        engine="spark",
    )
    found = [(error.line, error.message.partition(": Spark")[0]) for error in project.validate().errors]
    assert found == [
        (3, "linkage of a"),
        (10, "subject plain: rule close"),
        (11, "subject joined: rule rises"),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"engines": {"frist": "spark"}}, 'Did you mean "first"?'),
        ({"engines": {"load_a": "spark"}}, "only SQL runs on Spark"),
        ({"spark": {"master": "cluster:7077"}}, "spark://host:7077"),
        ({"spark": {"config": {"spark.sql.ansi.enabled": "false"}}}, "would change results"),
    ],
)
def test_wrong_settings_are_named(folder, settings, message):
    [error] = validated(folder, "FROM a", **settings).errors
    assert message in error.message


def test_the_manual_lists_every_function():
    listed = set(re.findall(r"\w+", (REPOSITORY / "docs" / "spark.md").read_text(encoding="utf-8")))
    spellings = {id(forms): name for name, forms in reversed(FUNCTIONS.items()) if re.match("[a-z]", name)}
    assert set(spellings.values()) - listed - {"array_extract", "string_split"} == set()
