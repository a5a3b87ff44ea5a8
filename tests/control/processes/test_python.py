from datetime import date
from decimal import Decimal

import pytest

from mspp_dagster import Observer

pytestmark = pytest.mark.slow

MODEL = """
periods: {frequency: quarter, from: 2020-Q1, to: 2020-Q1}
datasets: {raw: {}, out: {}}
processes:
  make:
    writes: [raw]
    sql: >
      FROM (VALUES (9007199254740993, 'a', 1.10::DECIMAL(9, 2), DATE '2020-01-02', true, 0.5::DOUBLE),
                   (NULL, 'b', NULL, NULL, NULL, NULL)) t(id, code, amount, day, flag, share)
  compute: {reads: [raw], writes: [out], python: "steps:compute"}
"""
RAW = [
    (9007199254740993, "a", Decimal("1.10"), date(2020, 1, 2), True, 0.5),
    (None, "b", None, None, None, None),
]


def run(folder, *lines):
    body = "".join(f"    {line}\n" for line in lines)
    folder.write("steps.py", f"import os, sys\nfrom mspp_dagster import Result\ndef compute(ctx):\n{body}")
    return folder.model(MODEL).update()


@pytest.mark.parametrize(
    "frame",
    [
        "ctx.read('raw')",
        "ctx.scan('raw')",
        "ctx.scan('raw').collect()",
        "Result(0, {'out': ctx.read('raw')})",
    ],
)
def test_values_pass_through_a_function_unchanged(folder, frame):
    assert run(folder, f"return {frame}").failed == []
    assert folder.rows("out", "2020-Q1") == RAW


def test_a_named_index_is_kept_and_row_numbers_are_not(folder):
    run(folder, "raw = ctx.read('raw')", "return raw[raw.code == 'a'].groupby('code')[['id']].sum()")
    assert folder.rows("out", "2020-Q1") == [("a", 9007199254740993)]
    run(folder, "raw = ctx.read('raw')", "return raw[raw.code == 'b'][['code']]")
    assert folder.rows("out", "2020-Q1") == [("b",)]


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("return 1 / 0", "steps.py:4: ZeroDivisionError: division by zero"),
        ("sys.exit(0)", "SystemExit"),
        ("os._exit(0)", "exited with 0 before the function returned"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("return None", "returned nothing for out"),
        ("return ctx.read('raw').id", "returned a Series for out"),
        ("return {'outt': ctx.read('raw')}", 'Did you mean "out"?'),
        ("return ctx.read('rwa')", '"rwa" is not in the reads'),
        ("return ctx.read('raw')[['share']] / 0", "column share holds inf"),
        ("return ctx.read('raw').groupby('code').agg({'code': 'count'})", "both named code"),
        ("return ctx.read('raw').assign(d=__import__('pandas').Timedelta('1D'))", "column d holds durations"),
        ("return ctx.read('raw').assign(code=[1, 'x'])", "column code"),
    ],
)
def test_a_function_that_goes_wrong_fails_its_run_and_says_how(folder, line, error):
    (failed,) = run(folder, line).failed
    assert error in failed.error
    assert folder.status("out").version is None


def test_whatever_it_prints_is_saved_and_its_progress_is_seen(folder):
    seen = []
    folder.model(MODEL).observer = observer = Observer()
    observer.progressed = lambda item, share, text: seen.append((share, text))
    run(
        folder,
        "ctx.log(f'{ctx.period} ends on {ctx.period.end}')",
        "print('printed\\0')",
        "os.system('echo from a program')",
        "ctx.progress(1, 4, 'regions')",
        "return ctx.read('raw')",
    )
    log = folder.project.log("compute")[0].log
    assert all(text in log for text in ["2020-Q1 ends on 2020-03-31", "printed", "from a program"])
    assert seen == [(0.25, "regions")]


def test_an_import_that_cannot_be_seen_must_be_declared(folder):
    folder.write("hidden.py", "COLUMNS = ['code']\n")
    lines = ["return ctx.read('raw', __import__('hid' + 'den').COLUMNS)"]
    assert "List it under the process's uses" in run(folder, *lines).failed[0].error
    folder.edit('"steps:compute"', '"steps:compute", uses: [hidden.py]')
    assert folder.project.update().failed == []


def test_a_file_that_the_function_opens_is_watched_without_being_declared(folder):
    folder.write("weights.csv", "w\n1\n")
    lines = ["open('scratch', 'w').close()", "open('scratch').close()", "import pandas"]
    run(folder, *lines, "return pandas.read_csv('weights.csv')")
    folder.write("scratch", "its own")
    assert folder.status("out").timeliness == "current"

    folder.write("weights.csv", "w\n2\n")
    assert folder.project.why("out")[0].causes[0].reasons == ["the file weights.csv has changed"]
    folder.project.update()
    assert (folder.rows("out", "2020-Q1"), folder.status("out").timeliness) == ([(2,)], "current")


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ("pd.DataFrame({'b': [1, 3], 'd': [2, 0]}).sum().to_frame('total')", [("b", 4), ("d", 2)]),
        ("pd.DataFrame({'k': ['a']}).set_index('k', drop=False)", [("a",)]),
        ("pd.DataFrame({'q': pd.PeriodIndex(['2024Q1', None], freq='Q')})", [("2024Q1",), (None,)]),
        ("pd.DataFrame({'age': pd.cut([7, 99], [0, 14])})", [("(0, 14]",), (None,)]),
    ],
)
def test_the_labels_of_a_pandas_result_are_kept(folder, frame, expected):
    run(folder, "import pandas as pd", f"return {frame}")
    assert folder.rows("out", "2020-Q1") == expected


def test_no_run_sees_the_state_that_another_left(folder):
    folder.write("state/seen.py", "periods = []\n")
    folder.write(
        "steps.py",
        """
        import decimal
        import pandas as pd
        from state import seen

        def count(ctx):
            seen.periods.append(ctx.period)
            rounded = int(decimal.Decimal("2.5").quantize(1))
            decimal.getcontext().rounding = decimal.ROUND_HALF_UP
            return pd.DataFrame({"n": [len(seen.periods)], "rounded": [rounded]})
        """,
    )
    model = """
        periods: {from: 2020, to: 2021}
        datasets: {out: {}}
        processes: {count: {writes: out, python: "steps:count"}}
    """
    folder.model(model, workers=1).update()
    assert folder.rows("out") == [("2020", 1, 2), ("2021", 1, 2)]


def test_a_file_that_native_code_reads_is_watched_by_its_name(folder):
    import pandas as pd

    folder.write("fx.py", "import pandas as pd\ndef read(ctx):\n    return pd.read_parquet('rates.parquet')")
    project = folder.model("datasets: {rates: {}}\nprocesses: {read: {writes: rates, python: 'fx:read'}}")
    for rate in (1, 2):
        pd.DataFrame({"rate": [rate]}).to_parquet(folder.root / "rates.parquet")
        project.update()
        assert folder.rows("rates") == [(rate,)]
    assert project.reproduce("rates", version=1)[0].matches
