import csv
from datetime import datetime

import openpyxl
import pytest

from tests.site import shared

BIRTHS = """
name: Vital stats
periods: {frequency: half, from: 2014-H1, to: 2014-H2}
datasets:
  births: {file: "{period}.csv", columns: {region: text}, key: [region]}
"""


def built(folder, sql, key="[]"):
    folder.write("t.sql", sql)
    report = folder.model(
        f"datasets: {{t: {{key: {key}}}}}\nprocesses: {{p: {{writes: t, sql: t.sql}}}}"
    ).update()
    assert not report.failed


def export(folder, name, *options, dataset="t"):
    return folder.cli("show", dataset, "-o", folder.root / name, *options)


def cells(folder):
    return list(openpyxl.load_workbook(folder.root / "out.xlsx").active.iter_rows())


def values(folder):
    return [[cell.value for cell in row] for row in cells(folder)]


def sdmx(folder, *options, dataset="t", form="sdmx-csv"):
    result = export(folder, "out.csv", "--format", form, *options, dataset=dataset)
    assert result.code == 0, result.err
    return (folder.root / "out.csv").read_bytes().decode().split("\r\n")[:-1]


@pytest.fixture
def births(folder):
    folder.write("2014-H1.csv", "births,note,region\n5,=1+1,01\n,,-15Y\n")
    folder.write("2014-H2.csv", 'births,note,region\n7,"a, b",01\n')
    folder.model(BIRTHS).update()
    return folder


def test_text_stays_text_in_a_workbook(folder):
    texts = ["=1+1", "https://example.org", "007", "1e5", " a\nb ", "<r><t>x</t></r>", "#N/A", "Łódź"]
    built(folder, f"""SELECT replace(unnest({texts}), '\\n', chr(10)) AS "=heading" """)
    assert export(folder, "out.xlsx").code == 0
    assert values(folder) == [[text] for text in ["=heading", *texts]]
    assert {(cell.data_type, cell.hyperlink) for (cell,) in cells(folder)} == {("s", None)}


def test_a_workbook_rounds_no_number_and_warns_of_those_that_became_text(folder):
    built(
        folder,
        """FROM (VALUES
            (999999999999999, 1234567890123.45::DECIMAL(20,2), 0.1::DOUBLE + 0.2::DOUBLE, true),
            (-1234567890123456, 12345678901234.56, 1e-7, false),
            (NULL, -0.50, NULL, NULL)) AS t(id, amount, rate, known)""",
    )
    result = export(folder, "out.xlsx", "--json")
    assert values(folder)[1:] == [
        [999999999999999, 1234567890123.45, 0.1 + 0.2, True],
        ["-1234567890123456", "12345678901234.56", 1e-7, False],
        [None, -0.5, None, None],
    ]
    assert [warning.split()[1] for warning in result.json["warnings"]] == ["id", "amount"]
    assert "sums leave out" in result.err


def test_dates_are_dates_and_those_that_excel_lacks_keep_their_iso_spelling(folder):
    built(
        folder,
        """SELECT d::DATE AS d, t::TIMESTAMP AS t, t::TIMESTAMPTZ AS z FROM (VALUES
            ('2024-02-29', '2024-02-29 10:05:30.25'), ('1900-03-01', '2024-02-29 10:05:30.000001'),
            ('1900-02-28', NULL), ('1850-07-04', NULL)) AS t(d, t)""",
    )
    assert "dates before March 1900" in export(folder, "out.xlsx").err
    moment = datetime(2024, 2, 29, 10, 5, 30, 250_000)
    assert values(folder)[1:] == [
        [datetime(2024, 2, 29), moment, moment],
        [datetime(1900, 3, 1), "2024-02-29 10:05:30.000001", "2024-02-29 10:05:30.000001+00"],
        ["1900-02-28", None, None],
        ["1850-07-04", None, None],
    ]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 1 AS n FROM range(1048576)", "1,048,576 rows, and a sheet holds 1,048,575"),
        ("SELECT repeat('x', 32767 + range) AS note FROM range(2)", "Row 2 of column note is longer"),
        ("SELECT repeat('😀', 16384) AS note", "Row 1 of column note is longer"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused_and_the_old_file_stays(folder, sql, message):
    built(folder, sql)
    old = folder.write("out/t.xlsx", "old")
    result = export(folder, "out/t.xlsx")
    assert (result.code, message in result.err) == (2, True)
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


def test_more_columns_than_a_sheet_holds_are_refused(folder, monkeypatch):
    monkeypatch.setattr("mspp_dagster.formats.exports.workbook.MAX_COLUMNS", 1)
    built(folder, "SELECT 1 AS a, 2 AS b")
    assert "There are 2 columns" in export(folder, "out.xlsx").err


def test_an_old_version_is_exported_only_on_request(births):
    births.write("2014-H2.csv", "births,note,region\n8,,01\n")
    births.project.update()
    old = ["-p", "2014-H2", "--version", 1]
    assert export(births, "out.xlsx", *old, dataset="births").code == 2
    assert export(births, "out.csv", *old, "--format", "sdmx-csv", dataset="births").code == 2
    assert export(births, "out.xlsx", *old, "--stale", dataset="births").code == 0
    assert values(births)[1] == [7, "a, b", "01"]
    assert sdmx(births, *old, "--stale", dataset="births")[1].endswith(',01,2014-S2,7,"a, b"')


def test_sdmx_takes_its_structure_from_the_dataset(births):
    assert sdmx(births, dataset="births") == [
        "STRUCTURE,STRUCTURE_ID,ACTION,region,TIME_PERIOD,OBS_VALUE,note",
        "dataflow,VITAL_STATS:BIRTHS(1.0),I,01,2014-S1,5,'=1+1",
        "dataflow,VITAL_STATS:BIRTHS(1.0),I,-15Y,2014-S1,NaN,",
        'dataflow,VITAL_STATS:BIRTHS(1.0),I,01,2014-S2,7,"a, b"',
    ]


def test_sdmx_options_settle_what_the_dataset_does_not(folder):
    built(folder, "SELECT 'PL' AS geo, '2014Q1' AS quarter, 123456789012345678.91 AS a, 2 AS b")
    options = ["--dataflow", "GUS:POP(2.1)", "--dimension", "GEO", "--time", "quarter", "--measure", "a"]
    assert sdmx(folder, *options, form="sdmx-csv-1") == [
        "DATAFLOW,geo,TIME_PERIOD,OBS_VALUE,b",
        "GUS:POP(2.1),PL,2014-Q1,123456789012345678.91,2",
    ]


@pytest.mark.parametrize(
    ("sql", "options", "message"),
    [
        ("SELECT 1 AS a, 2 AS b", [], "could be any of a, b. Name its column with --measure"),
        ("SELECT 'x' AS a", [], "--measure"),
        ("SELECT 'x' AS geo, range AS a FROM range(2)", [], "--dimension"),
        ("SELECT 'x' AS geo, range AS a FROM range(2)", ["--dimension", "geo"], "one observation (geo=x)"),
        ("SELECT NULL AS geo, 1 AS a", ["--dimension", "geo"], "geo is empty"),
        ("SELECT 'x' AS geo, 1 AS a", ["--dimension", "gep"], 'Did you mean "geo"'),
        ("SELECT 'x' AS płeć, 1 AS a", ["--dimension", "płeć"], "cannot name an SDMX dimension"),
        ("SELECT 'spring' AS t, 1 AS a", ["--time", "t"], '"spring", which is not an SDMX period'),
        ("SELECT 'D' AS action, 1 AS a", [], "its own use for the heading action"),
        ("SELECT 1 AS a", ["--dataflow", "POP"], "is not a dataflow"),
    ],
)
def test_sdmx_refuses_what_it_cannot_decide(folder, sql, options, message):
    built(folder, sql)
    result = export(folder, "out.csv", "--format", "sdmx-csv", *options)
    assert (result.code, (folder.root / "out.csv").exists()) == (2, False)
    assert message in result.err


def test_a_deletion_is_never_exported_as_an_observation(folder):
    built(folder, "SELECT 'dataflow' AS STRUCTURE, 'A:B(1.0)' AS STRUCTURE_ID, 'D' AS ACTION, 1 AS OBS_VALUE")
    assert sdmx(folder)[1] == "dataflow,A:B(1.0),D,1"
    assert "deletion" in export(folder, "out.csv", "--format", "sdmx-csv-1").err


def test_eurostats_sdmx_file_comes_back_field_for_field(folder):
    source = shared("data/formats/demo_gind_linear.csv")
    entry = f"{{file: '{source}', key: [freq, indic_de, geo, TIME_PERIOD], columns: {{LAST UPDATE: text}}}}"
    folder.model(f"datasets: {{t: {entry}}}").update()
    written = list(csv.DictReader(sdmx(folder, form="sdmx-csv-1")))
    assert written == list(csv.DictReader(source.read_text().splitlines()))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out.xls"], "must end in one of"),
        (["out.csv", "--format", "xlsx"], "End its name in .xlsx"),
        (["out.csv", "--format", "sdmxcsv"], 'Did you mean "sdmx-csv"'),
        (["out.csv", "--measure", "a"], "need --format sdmx-csv"),
    ],
)
def test_a_format_that_contradicts_the_other_arguments_is_refused(folder, arguments, message):
    built(folder, "SELECT 1 AS a")
    result = export(folder, *arguments)
    assert (result.code, message in result.err) == (2, True)


def test_every_missing_measure_is_nan_unless_its_row_is_a_deletion(folder):
    heading = "'dataflow' AS STRUCTURE, 'A:B(1.0)' AS STRUCTURE_ID, unnest(['M', 'D']) AS ACTION"
    empty = "NULL::INT AS OBS_VALUE, NULL::DOUBLE AS WEIGHT, NULL::INT AS UNIT_MULT"
    built(folder, f"SELECT {heading}, unnest([2014, 2015]) AS TIME_PERIOD, {empty}")
    assert sdmx(folder)[1:] == ["dataflow,A:B(1.0),M,2014,NaN,NaN,", "dataflow,A:B(1.0),D,2015,,,"]
