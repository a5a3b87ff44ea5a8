import json
import time

import jsonschema
import pytest
import yaml

from mspp_dagster.model.schema.model_file import json_schema
from tests.site import REPOSITORY

MODEL = """\
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q4}
statuses:
  completeness: [unknown, complete]
datasets:
  births:
    file: births_{period}.csv
    columns: {region: text}
  weights: {periods: {frequency: year}, file: "weights_{period}.csv"}
  balance: {periods: {from: 2013-Q4}}
  rates: {}
processes:
  open_balance: {periods: {to: 2013-Q4}, writes: [balance], sql: SELECT 1 AS n}
  prepare_balance:
    periods: {from: 2014-Q1}
    reads: [births, balance@-1 as previous]
    writes: [balance]
    sql: WITH b AS (FROM births) SELECT n FROM previous, b, range(2)
  prepare_rates:
    reads: [balance, weights]
    requires: {balance: {acceptance: [accepted]}}
    writes: [rates]
    python: rates:compute
"""


@pytest.fixture
def errors(folder):
    def validate(*edits):
        folder.write("rates.py", "def compute(ctx): ...\n")
        folder.model(MODEL)
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            folder.edit(old, new)
        return list(map(str, folder.project.validate().errors))

    return validate


def test_a_right_model_has_no_errors_and_validating_stores_nothing(folder, errors):
    assert errors() == []
    assert not (folder.root / ".mspp").exists()


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("[births, b", "[birth, b", 15, 'reads "birth", which is not a dataset. Did you mean "births"?'),
        ("writes: [rates]", "writes: [rate]", 21, 'Did you mean "rates"?'),
        ("writes: [rates]", "write: [rates]", 21, 'unknown key "write". Did you mean "writes"?'),
        ("    reads: [births", "    read: [births", 15, 'Did you mean "reads"?'),
        ("    file: births", "    fil: births", 6, 'Did you mean "file"?'),
        ("quarter, from", "quarterly, from", 1, 'Did you mean "quarter"?'),
        ("{from: 2013-Q4}", "{form: 2013-Q4}", 9, 'under periods. Did you mean "from"?'),
        ("{from: 2013-Q4}", "{from: 2013-Q5}", 9, '"2013-Q5" is not a period'),
        ("{from: 2013-Q4}", "{from: 2013-12}", 9, "add frequency: month"),
        ("region: text", "region: string", 7, 'Did you mean "text"?'),
        ("[accepted]", "[acepted]", 20, 'Did you mean "accepted"?'),
        ("{acceptance:", "{completness:", 20, 'Did you mean "completeness"?'),
        ("requires: {balance", "requires: {births", 20, "neither reads nor writes"),
        (
            "requires: {balance: {acceptance: [accepted]",
            "sets: {rates: {timeliness: current",
            20,
            "cannot set",
        ),
        ("  rates: {}", "  rates: {}\n  extra: {}", 11, "nothing writes dataset extra"),
        ("  rates: {}", "  rates: {}\n  rates: {}", 11, "already given on line 10"),
        ("  rates: {}", "  rates: {}\n  Rates: {}", 11, "already defined at mspp.yaml:10"),
        ("  rates: {}", "  rates: {file: 'r{period}.csv'}", 21, "would never be loaded"),
        ("{from: 2014-Q1}", "{from: 2014-Q3}", 9, "nothing writes balance 2014-Q1..2014-Q2"),
        ("{to: 2013-Q4}", "{to: 2014-Q1}", 16, "both write balance 2014-Q1"),
        ("balance@-1", "balance@-2", 15, "for 2014-Q1 is balance 2013-Q3, but balance starts at 2013-Q4"),
        ("[balance, w", "[balance, births@+1, w", 19, "births ends at 2014-Q4"),
        ("weights]", "weights@-1]", 19, 'Name the unit: "weights@year-1"'),
        ("weights]", "weights@yeer]", 19, 'Did you mean "year"?'),
        ("[births, b", "[rates, births, b", 15, "is in a cycle"),
        ("births_{period}", "births", 6, "would be loaded for several periods"),
        ("births_{period}", "births_{quarter}", 6, "{quarter} is unknown"),
        ("FROM previous, b", "FROM previous, b, weights", 17, 'table "weights", which is not in its reads'),
        ("FROM previous, b", "FROM balance, b", 17, 'It is read as "previous"'),
        ("b AS (FROM births)", "b AS (FROM b)", 17, 'table "b"'),
        ("range(2)", "read_csv('x.csv')", 17, "reads from read_csv()"),
        ("range(2)", "'x.csv'", 17, 'table "x.csv"'),
        ("range(2)", "{% if period.quarter == 3 %}weights{% else %}b c{% endif %}", 17, 'table "weights"'),
        ("SELECT n FROM", "SELEC n FROM", 17, "the SQL is not valid"),
        ("range(2)", "range(2); DROP TABLE b", 17, "must be one query"),
        ("range(2)", "range({{ period.yeer }})", 17, "yeer"),
        ("range(2)", "range({{ period.end }})", 17, "without quotes"),
        ("SELECT 1 AS n", "sql/open.sql", 12, "cannot read sql/open.sql"),
        ("rates:compute", "rate:compute", 22, 'Did you mean "rates"?'),
        ("rates:compute", "rates:compote", 22, 'Did you mean "compute"?'),
        ("    python: rates:compute\n", "", 18, "has no implementation"),
        ('"weights_{period}.csv"', "weights_{period}.csv", 8, "Put quotes around"),
        ("processes:", 'schedules: {never: {cron: "0 6 31 2,4 *"}}\nprocesses:', 11, "would never come"),
        ("  rates: {}", "\trates: {}", 10, "Indent with spaces"),
    ],
)
def test_a_slip_gives_one_error_with_its_line_and_a_way_out(errors, old, new, line, message):
    (error,) = errors(old, new)
    assert error.startswith(f"mspp.yaml:{line}: ")
    assert message in error


def test_every_error_is_reported_at_once(errors):
    found = errors(
        "region: text", "region: txt", "balance@-1", "balance@-2", "range(2)", "rates", "weights]", "weight]"
    )
    assert [error.split(":")[1] for error in found] == ["7", "15", "17", "19"]


def test_datasets_may_read_each_other_in_different_periods(folder):
    model = """
        periods: {from: 2020, to: 2022}
        datasets: {opening: {}, closing: {}}
        processes:
          seed: {periods: {to: 2020}, writes: opening, sql: SELECT 1 AS n}
          open: {periods: {from: 2021}, reads: closing@-1, writes: opening, sql: FROM closing}
          close: {reads: opening, writes: closing, sql: SELECT 2 * n AS n FROM opening}
    """
    folder.model(model).update()
    assert folder.rows("closing", 2022) == [(8,)]
    (cycle,) = folder.model(model.replace("closing@-1", "closing@-1..0")).validate().errors
    assert (
        "opening 2021 needs closing 2021" in cycle.message
        or "closing 2021 needs opening 2021" in cycle.message
    )


def test_included_files_and_query_files_have_their_own_lines(folder):
    folder.write("model/a.yaml", "datasets:\n  a: {}\n  b: {fille: b.csv}\n")
    folder.write("model/b.yaml", "processes:\n  make: {writes: a, sql: sql/a.sql}\n")
    folder.write("sql/a.sql", "SELECT now()\nFROM\n  b")
    found = folder.model("include: [model/*.yaml, lost.yaml]").validate()
    assert [(error.file, error.line) for error in found.errors] == [
        ("model/a.yaml", 3),
        ("mspp.yaml", 1),
        ("sql/a.sql", 3),
    ]
    assert "uses now()" in found.warnings[0].message


def test_words_that_yaml_would_reinterpret_stay_as_typed(folder):
    model = folder.model(
        """
        statuses: {country: [NO, yes, 01, 1.10, null]}
        datasets: {a: {file: a.csv, read: {missing: [NULL, -], header: false}, columns: {2020: integer}}}
    """.replace(", -]", ", '-']")
    ).model()
    assert model.statuses["country"] == ("NO", "yes", "01", "1.10", "null")
    assert (model.datasets["a"].options.missing, model.datasets["a"].shape.columns) == (
        ("NULL", "-"),
        {"2020": "integer"},
    )


def test_settings_read_the_environment(folder, monkeypatch):
    project = folder.model("settings:\n  timezone: ${TEST_ZONE}")
    assert "TEST_ZONE is not set" in str(project.validate().errors)
    monkeypatch.setenv("TEST_ZONE", "Europe/Warsaw")
    assert project.model().settings.timezone == "Europe/Warsaw"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "content",
    [b"", b"- a list", b"title: \xb3\xf3d\x9f", b"[" * 100_000, BOMB.encode(), b"datasets: [a]", b"a: *b"],
)
def test_a_file_that_is_no_model_is_refused_quickly(folder, content):
    (folder.root / "mspp.yaml").write_bytes(content)
    started = time.monotonic()
    output = folder.cli("status")
    assert (output.code, output.err.startswith("mspp.yaml:")) == (2, True)
    assert time.monotonic() - started < 5


def test_the_published_schema_is_current_and_agrees_with_the_checks():
    published = json.loads((REPOSITORY / "docs" / "mspp.schema.json").read_text())
    assert published == json_schema(), "run: mspp schema > docs/mspp.schema.json"
    for path in (REPOSITORY / "mspp_dagster" / "templates").glob("*/mspp.yaml"):
        jsonschema.validate(json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str)), published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"datasets": {"births": {"fil": "x.csv"}}}, published)
