import csv
import json
import os
import subprocess
import sys
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.slow

MODEL = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q3}
statuses: {completeness: [unknown, complete]}
datasets:
  regions: {periods: none, file: regions.csv}
  sales: {file: "{period}.csv", columns: {shop: text, amount: "decimal(20,2)"}, key: [shop]}
  totals: {}
  report: {}
processes:
  add_up: {reads: sales, writes: totals, sql: SELECT sum(amount) AS amount FROM sales}
  accept: {kind: virtual, sets: {totals: {acceptance: accepted}}}
  archive: {kind: virtual, sets: {totals: {acceptance: archival}}}
  publish: {reads: totals, requires: {totals: {acceptance: accepted}}, writes: report, sql: FROM totals}
"""
Q1 = "2014-Q1"


@pytest.fixture
def shop(site):
    site.model(MODEL)
    site.write("regions.csv", "code,name\n01,=1+1\n02,-\n03,\x1b[31m[bold]Łódź\n")
    site.write("2014-Q1.csv", "shop,amount\na,1.50\nb,2.00\nc,123456789012345678.91\n")
    site.write("2014-Q2.csv", "shop,amount\na,5\n")
    site.first_update = site.cli("update", "--json")
    return site


def correct(shop):
    shop.write("2014-Q1.csv", "shop,amount\nb,2.25\nc,123456789012345678.91\nd,4\n")


def test_update_reports_what_ran_and_what_waits(shop):
    report = shop.first_update.json
    assert (shop.first_update.code, list(report)) == (
        0,
        ["ran", "failed", "waiting", "condemned", "warnings"],
    )
    assert {"process": "load_regions", "period": None, "changed": True} in report["ran"]
    assert {
        "process": "load_sales",
        "period": "2014-Q3",
        "reason": "2014-Q3.csv has not arrived",
        "next": None,
    } in report["waiting"]
    assert shop.cli("update", "--strict").code == 3


def test_status_gives_every_field_and_the_board_needs_no_colour(shop):
    shop.cli("run", "accept", "-p", "2014q1")
    assert shop.cli("status", "totals", "-p", Q1, "--json").json == [
        {
            "dataset": "totals",
            "period": Q1,
            "timeliness": "current",
            "acceptance": "accepted",
            "quality": "none",
            "held_back": False,
            "overdue": False,
            "absent": None,
            "waived": False,
            "condemned": False,
            "version": 1,
            "rows": 1,
            "completeness": "unknown",
        }
    ]
    correct(shop)
    lines = [line.split() for line in shop.cli("status").out.splitlines()]
    assert ["sales", "○", "●", "·"] in lines
    assert ["totals", "◐", "✓", "●", "·"] in lines


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["status", "sale"], 2, 'Did you mean "sales"?'),
        (["status", "-p", "2014-Q7"], 2, "is not a period"),
        (["update", "sales", "-p", "2015"], 2, "Its periods are 2014-Q1..2014-Q3"),
        (["run", "accept", "-p", "2014-02"], 2, "has no period 2014-02"),
        (["run", "totals"], 2, "It is written by add_up"),
        (["show", "sales", "-p", Q1, "--version", "4"], 2, "Its latest is 1"),
        (["show", "sales", "-p", "2014-Q3"], 2, "has no data yet"),
        (["show", "regions", "-o", "regions.doc"], 2, "must end in"),
        (
            ["run", "publish", "-p", Q1],
            3,
            "cannot run: totals 2014-Q1 is not accepted.\n  Next: mspp run accept -p 2014-Q1",
        ),
    ],
)
def test_a_refusal_has_its_exit_code_and_still_prints_one_json_document(shop, arguments, code, message):
    output = shop.cli(*arguments, "--json")
    assert (output.code, message in output.err, type(output.json)) == (code, True, dict)


def test_a_bad_file_exits_with_1_and_a_bad_query_with_2_before_anything_runs(shop):
    shop.write("2014-Q2.csv", "shop,amount\na,5\na,6\n")
    output = shop.cli("update")
    assert output.code == 1
    assert (
        "2014-Q2.csv: the key must be unique, but 2 rows have shop=a. Version 1 is still in place."
        in output.err
    )

    correct(shop)
    shop.edit("FROM sales", "FROM regions")
    assert (shop.cli("update").code, shop.status("sales", Q1).version) == (2, 1)


def test_why_follows_the_chain_to_its_cause(shop):
    shop.cli("run", "accept", "-p", Q1)
    shop.cli("update")
    correct(shop)
    shop.cli("run", "load_sales", "-p", Q1)
    assert shop.cli("why", "report", "-p", Q1).out.splitlines() == [
        "report 2014-Q1 is out of date: it is built from totals 2014-Q1.",
        "  totals 2014-Q1 is out of date: sales 2014-Q1 went from version 1 to 2.",
        "  Next: mspp update report -p 2014-Q1",
    ]


def test_impact_stops_at_the_archive(shop):
    shop.cli("run", "archive", "-p", Q1)
    reached = [
        (row["dataset"], row["period"], row["held_back"])
        for row in shop.cli("impact", "sales", "-p", "2014-H1", "--json").json
    ]
    assert reached == [("totals", Q1, True), ("totals", "2014-Q2", False), ("report", "2014-Q2", False)]


def test_show_gives_exact_numbers_and_marks_the_periods_of_a_series(shop):
    output = shop.cli("show", "totals", "--json")
    assert json.loads(output.out, parse_float=Decimal) == [
        {"_period": Q1, "amount": Decimal("123456789012345682.41")},
        {"_period": "2014-Q2", "amount": 5},
    ]
    assert "totals 2014-Q3 has no data yet" in output.err


def test_stale_data_is_shown_with_a_warning_and_exported_only_on_request(shop, tmp_path):
    correct(shop)
    assert "totals 2014-Q1 is not current" in shop.cli("show", "totals", "-p", Q1).err
    export = ["show", "totals", "-p", Q1, "-o", tmp_path / "totals.parquet"]
    assert (shop.cli(*export).code, export[-1].exists()) == (2, False)
    assert shop.cli(*export, "--stale").code == 0
    assert pq.read_table(export[-1]).to_pylist() == [{"amount": Decimal("123456789012345682.41")}]


def test_text_stays_text_in_a_terminal_and_in_a_spreadsheet(shop, tmp_path):
    assert r"\x1b[31m[bold]Łódź" in shop.cli("show", "regions").out
    shop.cli("show", "regions", "-o", tmp_path / "regions.csv")
    with (tmp_path / "regions.csv").open(encoding="utf-8") as exported:
        assert list(csv.reader(exported))[1:3] == [["01", "'=1+1"], ["02", "-"]]


def test_an_old_version_can_be_shown_and_compared_with_its_sources(shop):
    correct(shop)
    shop.cli("update")
    old = shop.cli("show", "sales", "-p", Q1, "--version", 1, "--json")
    assert ([row["shop"] for row in old.json], "version 2 replaced it" in old.err) == (["a", "b", "c"], True)

    (keyed,) = shop.cli("diff", "sales", "--json").json
    assert (keyed["added"], keyed["removed"]) == (
        [{"shop": "d", "amount": 4}],
        [{"shop": "a", "amount": 1.5}],
    )
    assert keyed["changed"] == [{"key": {"shop": "b"}, "before": {"amount": 2}, "after": {"amount": 2.25}}]
    assert "1 row added, 1 removed, 0 changed" in shop.cli("diff", "totals", "-p", Q1).out
    assert [version["sources"] for version in shop.cli("versions", "totals", "-p", Q1, "--json").json] == [
        [{"dataset": "sales", "period": Q1, "version": number}] for number in (1, 2)
    ]


def test_a_diff_survives_a_change_of_columns(shop):
    shop.write("regions.csv", "code,label\n1,a\n")
    shop.cli("update")
    (diff,) = shop.cli("diff", "regions", "--json").json
    assert (diff["columns_added"], diff["columns_removed"]) == (["label"], ["name"])
    assert (diff["columns_retyped"], diff["added"]) == ({"code": ["VARCHAR", "BIGINT"]}, [{"code": "1"}])


def test_history_lists_the_runs_versions_and_approvals_of_a_collection(shop):
    shop.cli("run", "accept", "-p", Q1)
    events = shop.cli("history", "totals", "-p", Q1, "--json").json
    assert [event["event"] for event in events] == ["started", "version", "finished", "status"]
    assert "totals version 1: acceptance is accepted" in shop.cli("history").out
    assert "has new content: 1 row" in shop.cli("log", "add_up", "-p", Q1).out


def test_init_gives_a_project_that_runs_and_never_overwrites(folder):
    assert folder.cli("status").code == 2
    assert [folder.cli(command).code for command in ("init", "validate", "update", "init")] == [0, 0, 0, 2]
    assert folder.rows("totals", "2025-01") == [("01", Decimal("200.50")), ("02", Decimal("310.25"))]


def test_help_imports_no_engine():
    command = [sys.executable, "-X", "importtime", "-m", "mspp_dagster", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    engines = {"duckdb", "polars", "pyarrow", "numpy", "pandas", "pyspark", "sqlalchemy", "sqlglot"}
    assert not imported & {
        *engines,
        "dagster",
        "pydantic",
        "jinja2",
        "fastapi",
        "starlette",
        "celery",
        "boto3",
    }


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_progress_bars_and_json_stays_clean(folder):
    folder.write(
        "slow.py", "import time\ndef work(ctx):\n    ctx.progress(1, 2, 'halfway')\n    time.sleep(2)\n"
    )
    folder.model("processes: {slow_step: {python: 'slow:work'}}")
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "mspp_dagster", "-C", folder.root, "update", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as update:
        os.close(terminal)
        drawn = b""
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012
            while True:
                drawn += os.read(screen, 65536)
        os.close(screen)
        assert len(json.load(update.stdout)["ran"]) == 1
    assert all(text in drawn for text in (b"slow_step", b"halfway", b"0 of 1"))


def test_an_export_needs_all_the_periods_asked_for_and_an_intact_file(shop, tmp_path):
    export = ["-o", tmp_path / "out.csv"]
    assert (
        "sales has only 2014-Q1 of 2013-Q4..2014-Q1"
        in shop.cli("show", "sales", "-p", f"2013-Q4..{Q1}", *export).err
    )
    first, second = (path for path in shop.stored_files() if path.parent.name == "sales")
    first.unlink()
    first.write_bytes(second.read_bytes())
    assert "no longer matches its checksum" in shop.cli("show", "sales", "-p", Q1, *export).err
    assert not export[-1].exists()


@pytest.mark.parametrize("name", ["mspp.yaml", "2014-Q2.csv"])
def test_an_export_does_not_overwrite_the_model_or_a_delivery(shop, name):
    before = (shop.root / name).read_bytes()
    assert shop.cli("show", "regions", "-o", shop.root / name, "--format", "csv").code == 2
    assert (shop.root / name).read_bytes() == before
