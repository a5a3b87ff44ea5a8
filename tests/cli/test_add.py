import codecs
import csv
import gzip
import zipfile
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mspp_dagster.control.adding.model_file import save_dataset
from mspp_dagster.control.adding.naming import periods_entry
from mspp_dagster.control.adding.series import find_series
from mspp_dagster.model.periods.file_names import file_name
from mspp_dagster.model.periods.period import parse_period, parse_span
from mspp_dagster.model.schema.periods_entry import PeriodsEntry
from mspp_dagster.model.yaml.spelling import block, can_be_key
from tests.site import shared

pytestmark = pytest.mark.slow

BIRTHS = "region,births\n01,5\n02,5\n"
TODAY = date(2026, 5, 10)
FLOW = "new: {periods: none, file: new.csv, columns: {a: integer}}"


def lines(indent=2, step=2):
    inner = ["periods: none", "file: new.csv", "columns: {a: integer}"]
    return f"{' ' * indent}new:\n" + "".join(f"{' ' * (indent + step)}{line}\n" for line in inner)


def model_bytes(folder):
    return (folder.root / "mspp.yaml").read_bytes()


def entry(folder, name):
    return yaml.load(model_bytes(folder), yaml.BaseLoader)["datasets"][name]


def added_and_loaded(folder, *arguments):
    result = folder.cli("add", *arguments, "--json")
    assert result.code == 0, result.err
    added = result.json
    update = folder.cli("update")
    assert update.code == 0, update.err
    assert folder.status(added["dataset"], added["period"]).rows == added["rows"]
    return added


def test_a_folder_with_deliveries_becomes_a_project_that_loads_them(folder):
    for quarter in (1, 2, 4):
        folder.write(f"in/Births_2014-Q{quarter}.csv", BIRTHS)
    added = added_and_loaded(folder, "in/Births_2014-Q2.csv")
    assert entry(folder, "births") == {
        "periods": {"frequency": "quarter", "from": "2014-Q1", "to": "2014-Q4"},
        "file": "in/Births_{period}.csv",
        "columns": {"region": "text", "births": "integer"},
    }
    assert (added["period"], added["files"], added["suggested_key"]) == ("2014-Q2", 3, ["region"])
    assert added["first_rows"] == [{"region": "01", "births": 5}, {"region": "02", "births": 5}]


def test_a_dry_run_previews_and_leaves_no_trace(folder):
    file = folder.write("births.csv", BIRTHS)
    out = folder.cli("add", file, "--dry-run").out
    assert all(part in out for part in ("2 rows", "text    integer", "01      5", "file: births.csv"))
    assert list(folder.root.iterdir()) == [file]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "datasets:\n" + lines()),
        ("# only this", "# only this\ndatasets:\n" + lines()),
        ("name: x  # n", "name: x  # n\ndatasets:\n" + lines()),
        ("---\nname: x\n...\n", "---\nname: x\ndatasets:\n" + lines() + "...\n"),
        ("datasets:", "datasets:\n" + lines()),
        ("datasets:  # soon\nname: x\n", "datasets:  # soon\n" + lines() + "name: x\n"),
        ("datasets: {}  # soon\nname: x\n", "datasets:  # soon\n" + lines() + "name: x\n"),
        ("datasets: ~\n", "datasets:\n" + lines()),
        ("datasets:\n  a: {file: a.csv}", "datasets:\n  a: {file: a.csv}\n" + lines()),
        (
            "datasets:\n    a:   # Łódź 😀\n        file: a.csv\n        # key: b\n\n# Next\nname: 'x'\n",
            f"datasets:\n    a:   # Łódź 😀\n        file: a.csv\n        # key: b\n"
            f"{lines(4, 4)}\n# Next\nname: 'x'\n",
        ),
        (
            "datasets:\n  a: &a {file: a.csv}\n  b: *a\nname: x\n",
            f"datasets:\n  a: &a {{file: a.csv}}\n  b: *a\n{lines()}name: x\n",
        ),
        (
            "datasets:\n  a:\n    file: a.csv\n    title: |\n      # t",
            f"datasets:\n{lines()}  a:\n    file: a.csv\n    title: |\n      # t",
        ),
        ("datasets: {a: {file: a.csv}}  # c\n", f"datasets: {{a: {{file: a.csv}}, {FLOW}}}  # c\n"),
        (
            "datasets: {\n  a: {file: a.csv},  # c\n}\n",
            f"datasets: {{\n  a: {{file: a.csv}}, {FLOW},  # c\n}}\n",
        ),
        ("{name: x}", f"{{name: x, datasets: {{{FLOW}}}}}"),
        ("{datasets: {}}", f"{{datasets: {{{FLOW}}}}}"),
    ],
)
@pytest.mark.parametrize(
    ("mark", "encoding", "ending"),
    [(b"", "utf-8", "\n"), (codecs.BOM_UTF8, "utf-8", "\r\n"), (codecs.BOM_UTF16_LE, "utf-16-le", "\r\n")],
)
def test_the_rest_of_the_model_file_keeps_every_byte(folder, before, after, mark, encoding, ending):
    ending = ending if "\n" in before else "\n"
    (folder.root / "mspp.yaml").write_bytes(mark + before.replace("\n", ending).encode(encoding))
    save_dataset(folder.root, "new", {"periods": "none", "file": "new.csv", "columns": {"a": "integer"}})
    assert model_bytes(folder) == mark + after.replace("\n", ending).encode(encoding)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("datasets: {BIRTHS: {file: a.csv}}", [], "dataset BIRTHS already, at mspp.yaml:1"),
        ("include: part.yaml", ["--name", "deaths"], "at part.yaml:1"),
        ("name: x", ["--name", "two words"], "cannot name a dataset"),
        ("name: x", ["--read", "encodin=utf-8"], 'Did you mean "encoding"'),
        ("name: x", ["--read", "encoding=klingon"], "is not an encoding"),
        ("name: x", ["--read", "latin-1"], "like encoding=latin-1"),
        ("name: x", ["--column", "births=int"], 'Did you mean "integer"'),
        ("name: x", ["-p", "2014"], "does not spell 2014"),
        ("processes: {load_births: {python: 'a:b'}}", [], "built-in load"),
        ("datasets: &none {}\nprocesses: *none", [], "Put this under datasets"),
        ("datasets: [a", [], "not valid YAML"),
        ("- a", [], "is a mapping"),
    ],
)
def test_nothing_is_written_that_would_replace_a_dataset_or_break_the_model(folder, model, options, message):
    folder.write("mspp.yaml", model)
    folder.write("part.yaml", "datasets: {deaths: {file: a.csv}}")
    result = folder.cli("add", folder.write("births.csv", BIRTHS), *options)
    assert (result.code, model_bytes(folder)) == (2, model.encode())
    assert message in result.err


def test_a_model_that_waits_for_two_datasets_takes_them_one_by_one(folder):
    project = folder.model("datasets: {c: {}}\nprocesses: {p: {reads: [a, b], writes: c, sql: FROM a}}")
    for name in "ab":
        project.add(folder.write(f"{name}.csv", BIRTHS))
    assert project.validate().errors == []


def test_additions_at_the_same_time_are_all_kept(folder):
    files = [folder.write(f"{name}.csv", BIRTHS) for name in "abc"]
    for process in [folder.spawn("add", file) for file in files]:
        process.communicate()
    assert sorted(folder.project.model().datasets) == ["a", "b", "c"]


def test_a_linked_model_file_stays_a_link_with_its_permissions(folder):
    real = folder.write("real.yaml", "name: x\n")
    real.chmod(0o640)
    (folder.root / "mspp.yaml").symlink_to(real)
    folder.project.add(folder.write("births.csv", BIRTHS))
    assert ("births" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o640)


@given(st.text().filter(can_be_key), st.text())
def test_any_text_comes_out_of_the_yaml_as_it_went_in(key, value):
    data = {"a": {key: value}}
    for levels in (0, 1):
        written = block(data, levels=levels)
        assert all(line.isprintable() for line in written)
        assert yaml.load("\n".join(written), yaml.CBaseLoader) == data


def test_headings_survive_the_model_and_never_reach_the_terminal_raw(folder):
    headings = [
        "no",
        "a: b #c",
        "\x1b]0;x\x07",
        "\x9b31m",
        "\u202eabc",
        "two\nlines",
        "{x}",
        "*a",
        "01",
        "<<",
    ]
    with (folder.root / "odd.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([headings, headings[::-1]])
    for options in ([], ["--json"]):
        result = folder.cli("add", "odd.csv", "--dry-run", *options)
        assert (result.code, (result.out + result.err).replace("\n", "").isprintable()) == (0, True)
    assert list(added_and_loaded(folder, "odd.csv")["columns"]) == headings
    assert list(yaml.safe_load(model_bytes(folder))["datasets"]["odd"]["columns"]) == headings[:-1]


def test_a_refusal_is_passed_on_with_the_way_to_give_the_option(folder):
    (folder.root / "towns.csv").write_bytes('town,rate\nŁódź,"1,234"\nx,-\ny,:\n'.encode("cp1250"))
    refused = folder.cli("add", "towns.csv")
    assert (refused.code, (folder.root / "mspp.yaml").exists()) == (1, False)
    assert "towns.csv, line 2" in refused.err
    assert "--read encoding=" in refused.err
    options = ["encoding=cp1250", "decimal=,", "missing=-", "missing=:"]
    added_and_loaded(folder, "towns.csv", *(f"--read={option}" for option in options))
    assert entry(folder, "towns")["read"] == {"encoding": "cp1250", "decimal": ",", "missing": ["-", ":"]}
    assert folder.rows("towns")[0] == ("Łódź", 1.234)


def test_python_takes_options_as_values_and_names_the_columns_of_a_file_without_a_header(folder):
    project = folder.model("name: x")
    project.add(folder.write("a.csv", "1,5\n2,6\n"), read={"header": False}, columns={"region": "text"})
    project.update()
    assert folder.rows("a") == [("1", 5), ("2", 6)]


def test_packed_and_fixed_width_files_are_added_like_any_other(folder):
    (folder.root / "a_2014.jsonl.gz").write_bytes(gzip.compress(b'{"region": "01", "births": 5}\n'))
    with zipfile.ZipFile(folder.root / "b.csv.zip", "w") as archive:
        archive.writestr("b.csv", "region,births\n01,5\n")
    folder.write("c.txt", "rgn\n015\n")
    for arguments in (["a_2014.jsonl.gz"], ["b.csv.zip"], ["c.txt", "--read", "widths=[2, 1]"]):
        added_and_loaded(folder, *arguments)
    assert [folder.rows("a", "2014"), folder.rows("b"), folder.rows("c")] == [[("01", 5)]] * 3


def test_a_column_that_is_empty_or_nested_is_left_undeclared(folder):
    columns = {
        "n": pa.array([1], pa.int16()),
        "d": [Decimal("1.50")],
        "list": [[1]],
        "empty": pa.array([None], "str"),
    }
    pq.write_table(pa.table(columns), folder.root / "a.parquet")
    added = added_and_loaded(folder, "a.parquet")
    assert added["columns"] == {"n": "integer", "d": "decimal(3,2)", "list": None, "empty": None}


def test_a_heading_that_the_product_uses_keeps_the_values_of_the_file(folder):
    folder.write("a_2014.csv", "_line,_file,n\n70,x,1\n")
    added_and_loaded(folder, "a_2014.csv")
    assert folder.rows("a", "2014") == [(70, "x", 1)]


def test_a_file_of_the_series_that_does_not_fit_is_reported(folder):
    folder.write("b_2014.csv", "region,births\n01,n/a\n")
    folder.write("b_2015.csv", BIRTHS)
    assert "will not load under this entry: b_2014.csv, line 2" in folder.cli("add", "b_2015.csv").err


def test_the_columns_are_declared_so_that_the_other_files_load_too(folder):
    folder.write("b_2014.csv", "Region,rate\n01,2.5\n")
    folder.write("b_2015.csv", "region,rate,new\n12,3,x\n")
    added = folder.cli("add", "b_2015.csv", "--json").json
    assert added["columns"] == {"region": "text", "rate": "number", "new": None}
    assert folder.cli("update").code == 0
    assert folder.rows("b", "2014") == [("01", 2.5)]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("Ludność (ogółem).CSV", "ludnosc_ogolem"),
        ("7 up.csv", "data_7_up"),
        ("sales/2014-03.csv", "sales"),
        ("a{b}[1].csv", "a_b_1"),
        ("a}_2014.csv", "a"),
    ],
)
def test_any_file_name_gives_a_dataset_that_loads(folder, file, name):
    folder.write(file, BIRTHS)
    assert added_and_loaded(folder, file)["dataset"] == name


@pytest.mark.parametrize(
    ("names", "template", "period"),
    [
        ("b_2014-H2", "{period}", "2014-H2"),
        ("b2014", "{period}", "2014"),
        ("b_2014q3", "{period.year}q{period.quarter}", "2014-Q3"),
        ("Q3_2014_b", "Q{period.quarter}_{period.year}", "2014-Q3"),
        ("b_2014M03", "{period:%YM%m}", "2014-03"),
        ("b_2015W01", "{period:%GW%V}", "2015-W01"),
        ("b_2014-03-05", "{period}", "2014-03-05"),
        ("b_05.03.2014", "{period:%d.%m.%Y}", "2014-03-05"),
        ("mfi_240613", "{period:%y%m%d}", "2024-06-13"),
        ("mfi_201001 mfi_240613", "{period:%y%m%d}", "2020-10-01"),
        ("b_010224 b_310124 b_300124", "{period:%d%m%y}", "2024-02-01"),
        ("b_201401 b_201402", "{period:%Y%m}", "2014-01"),
        ("b_20140331 b_20140630", "{period.end:%Y%m%d}", "2014-Q1"),
        ("b_2014-01-01 b_2014-02-01", "{period:%Y-%m-%d}", "2014-01"),
    ],
)
def test_the_period_in_a_name_is_recognised(names, template, period):
    files = [f"{name}.csv" for name in names.split()]
    series, _ = find_series(files[0], files, TODAY, None, None)
    assert (series.template, str(series.period)) == (template, period)
    assert {file_name(series.before + template + series.after, file) for file in series.files} == set(files)


@pytest.mark.parametrize(
    "name", ["b_201001", "b_2010-2020", "b_2014-15", "b_2014-S1", "b_jan_2014", "310102", "b_03-04-2024"]
)
def test_a_name_that_leaves_doubt_gets_no_period_but_a_warning(name):
    series, (warning,) = find_series(f"{name}.csv", [], TODAY, None, None)
    assert (series, "-p " in warning) == (None, True)


def test_the_user_or_the_model_settles_a_doubtful_name(folder):
    folder.model("periods: {frequency: month, from: 2010-01, to: 2010-12}")
    folder.write("b_201001.csv", BIRTHS)
    added_and_loaded(folder, "b_201001.csv")
    added_and_loaded(folder, "b_201001.csv", "--name", "daily", "-p", "2020-10-01")
    added_and_loaded(folder, "b_201001.csv", "--name", "once", "-p", "none")
    assert [
        (entry(folder, name)["file"], entry(folder, name).get("periods")) for name in ("b", "daily", "once")
    ] == [
        ("b_{period:%Y%m}.csv", None),
        ("b_{period:%y%m%d}.csv", {"frequency": "day", "from": "2020-10-01", "to": "2020-10-01"}),
        ("b_201001.csv", "none"),
    ]


@pytest.mark.parametrize(
    ("present", "written"),
    [
        ("2014-Q2", {}),
        ("2013-Q4 2014-Q1", {"from": "2013-Q4"}),
        ("2014-Q4 2015-Q1", {"to": "2015-Q1"}),
        ("2014-Q4 2026-Q1", {"to": "current-1"}),
        ("2014", {"frequency": "year", "from": "2014", "to": "2014"}),
        ("2026-05", {"frequency": "month", "from": "2026-05", "to": "current"}),
    ],
)
def test_periods_are_written_only_where_the_default_does_not_fit(present, written):
    periods, stated = [parse_period(period) for period in present.split()], PeriodsEntry(to="2014-Q4")
    assert periods_entry(periods, parse_span("2014-Q1..2014-Q4"), stated, TODAY) == written


@pytest.mark.parametrize(
    ("file", "options", "rows"),
    [
        ("demography/co-est2024-alldata.csv", ["encoding=latin-1"], 3195),
        ("formats/WYNA_2497_CREL_20250113223353.csv", [], 352),
        ("formats/TERC_Urzedowy_2026-03-24.csv", [], 4360),
        ("formats/unemp2018.csv", ["encoding=windows-1250"], 380),
        ("formats/demo_gind_linear.csv", [], 20),
        ("demography/310102.xlsx", ["sheet=Data1", "header=10"], 179),
        ("demography/demo_gind.tsv", [], 70224),
        ("formats/6202021.xls", ["sheet=Data1", "header=10"], 136),
        ("formats/TERC_2015.xml", [], 4133),
        ("formats/cp1251.dbf", [], 4),
        ("linkage/mfi_csv_240613.csv", [], 5577),
    ],
)
def test_a_published_file_loads_after_it_is_added(folder, file, options, rows):
    added = added_and_loaded(folder, shared(f"data/{file}"), *(f"--read={option}" for option in options))
    assert (added["rows"], any(added["columns"].values())) == (rows, True)


def test_codes_that_would_merge_in_any_file_of_the_series_are_declared_as_text(folder):
    folder.write("s_2020.csv", "n,branch\n1,10.2\n2,10.3\n")
    folder.write("s_2021.csv", "n,branch\n1,10.2\n2,10.20\n")
    assert added_and_loaded(folder, "s_2020.csv")["columns"] == {"n": "integer", "branch": "text"}


@pytest.mark.parametrize(
    "text", ["branch,price\n10.2,9.5\n10.3,20.25\n", "price,nace\n-9.5,10.2\n20.25,10.3\n"]
)
def test_decimals_that_may_be_codes_are_not_declared_as_numbers_and_figures_are(folder, text):
    folder.write("s.csv", text)
    added = added_and_loaded(folder, "s.csv")
    assert entry(folder, "s")["columns"] == {"price": "number"}
    assert "may hold codes" in added["warnings"][0]
