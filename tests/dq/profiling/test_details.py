import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mspp_dagster.engines.engine import Table
from mspp_dagster.errors import RunError
from tests.dq.profiling.bench import skipping
from tests.site import REPOSITORY

SALES = """
FROM (VALUES ('N', 'a|b', 'c', -1), (NULL, 'a', 'b|c', -2), ('S', 'b', 'c', 3), ('N', 'c', 'c', NULL))
    t("Sales_Region", shop, till, amount)
"""


def test_counts_are_per_cell_and_null_is_a_cell(bench):
    rules = {"it's positive": "amount > 0", "given": skipping("amount > 0")}
    result = bench.profile({"sales": SALES}, rules, scopes=["sales region"])
    assert bench.columns(result.counts) == {
        "_rule": "VARCHAR",
        "_cell": "BIGINT",
        "_total": "BIGINT",
        "_failed": "BIGINT",
        "sales region": "VARCHAR",
    }
    assert sorted(bench.rows(result.counts)) == [
        ("given", 1, 1, 1, "N"),
        ("given", 2, 1, 0, "S"),
        ("given", 3, 1, 1, None),
        ("it's positive", 1, 2, 2, "N"),
        ("it's positive", 2, 1, 0, "S"),
        ("it's positive", 3, 1, 1, None),
    ]
    assert bench.rows(result.violations) == [
        ("it's positive", 1, "1"),
        ("it's positive", 3, "2"),
        ("it's positive", 1, "4"),
        ("given", 1, "1"),
        ("given", 3, "2"),
    ]
    assert bench.rows(result.records, "_record, amount") == [("1", -1), ("2", -2), ("4", None)]


def test_without_scopes_there_is_no_breakdown(bench):
    result = bench.profile({"sales": SALES}, {"it": "amount > 0"}, samples=1)
    assert (result.totals, result.counts) == ({"it": (4, 3)}, None)
    assert bench.rows(result.violations) == [("it", None, "1")]
    assert bench.columns(result.violations)["_cell"] == "BIGINT"


def test_no_samples_means_no_files_of_them(bench):
    result = bench.profile({"sales": SALES}, {"it": "amount > 0"}, samples=0)
    assert (result.totals, result.violations, result.records) == ({"it": (4, 3)}, None, None)


@pytest.mark.parametrize(
    ("key", "ids"), [(["SHOP"], ["a|b", "a"]), (["shop", "till"], [r"a\|b|c", r"a|b\|c"])]
)
def test_records_are_known_by_their_key(bench, key, ids):
    result = bench.profile({"sales": SALES}, {"it": "amount > 0"}, samples=2, key=key)
    assert bench.rows(result.violations, "_record") == bench.rows(result.records, "_record") == [*zip(ids)]


@pytest.mark.parametrize(
    ("scope", "message"), [("shops", 'Did you mean "shop"'), ("a  b", "could be a b or a_b")]
)
def test_a_scope_must_name_one_column(bench, scope, message):
    with pytest.raises(RunError, match=message):
        bench.count({"t": 'SELECT 1 AS shop, 2 AS "a b", 3 AS a_b'}, "count(*) > 0", scopes=[scope])


@pytest.mark.parametrize("query", [None, "FROM judged"])
def test_columns_named_like_ours_are_kept(bench, query):
    names = ["_rule", "_Record", "_record_", "_cell", "File_Row_Number", "rowid", "place", "cell", "kept"]
    names += ["repeated", "holds", 'a"b']
    select = ", ".join(
        f'{10 * n} + range AS "{name.replace(chr(34), 2 * chr(34))}"' for n, name in enumerate(names)
    )
    rules = {"it": "file_row_number = 40 AND _record = 10", "key": {"unique": ["repeated"]}}
    tables = {"judged": f"SELECT {select} FROM range(2)"}
    result = bench.profile(tables, rules, scopes=["_rule", "_cell", "cell"], query=query)
    assert list(bench.columns(result.counts))[4:] == ["_rule_", "_cell_", "cell"]
    assert bench.rows(result.counts)[2] == ("it", 2, 1, 1, 1, 31, 71)
    assert bench.rows(result.violations) == [("it", 2, "2")]
    assert list(bench.columns(result.records)) == ["_record", "_rule", "_Record__", *names[2:]]
    assert bench.rows(result.records) == [("2", *range(1, 10 * len(names), 10))]


@pytest.mark.parametrize("files", [1, 3])
def test_samples_of_a_large_table_are_the_first_in_its_order(bench, files):
    size = 390_000 // files
    parts = [
        bench.table(f"SELECT -range AS n FROM range({at * size}, {(at + 1) * size})") for at in range(files)
    ]
    tables = {
        "t": Table([part.parts[0] for part in parts], 390_000),
        "odd": "SELECT -1 - 100000 * range AS n FROM range(4)",
    }
    rules = {"it": "NOT EXISTS (FROM odd WHERE odd.n = t.n)", "late": "n > -389998"}
    result = bench.profile(tables, rules, samples=3)
    assert result.totals == {"it": (390_000, 4), "late": (390_000, 2)}
    numbers = [2, 100_002, 200_002, 389_999, 390_000]
    assert bench.rows(result.records) == [(str(number), 1 - number) for number in numbers]


def test_an_interrupt_ends_it_and_leaves_the_engine_usable(bench):
    tables = {"t": bench.table("FROM range(200000)")}
    endless = "(SELECT count(*) FROM t a, t b WHERE hash(a.range, b.range) = 1) < range"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(bench.count, tables, endless)
        ended = threading.Event()
        running.add_done_callback(lambda _: ended.set())
        while not ended.wait(0.2):
            bench.engine.interrupt()
    with pytest.raises(RunError, match="Interrupted"):
        running.result()
    assert bench.leftovers() == []
    assert bench.count(tables, "range > 0") == (200_000, 1)


def test_no_frame_library_is_imported(tmp_path):
    program = """
import sys, pathlib
from mspp_dagster.dq.profiling import Check, Profiling, profile
from mspp_dagster.engines.engine import Engine, Table
folder = pathlib.Path(sys.argv[1])
engine = Engine(folder)
engine.connection.sql("FROM range(30)").write_parquet(str(folder / "t.parquet"))
tables = {"t": Table([("", folder / "t.parquet")], 30)}
result = profile(Profiling(tables, None, [Check("it", "range IN (SELECT 1)")], ["range"], 5), engine, folder)
print(result.totals["it"].failed, *{"pandas", "polars", "pyarrow", "numpy", "sqlglot"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path], cwd=REPOSITORY).split() == [
        b"29"
    ]
