import json
from datetime import date
from pathlib import Path

import pytest

DATA = Path(__file__).parents[3].parent / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the publishers' files are not in ../shared/data")


@pytest.mark.parametrize(("vintage", "total"), [(2023, 334_914_895), (2024, 336_806_231)])
def test_census_counties_add_up(load, vintage, total):
    table = load(DATA / f"demography/co-est{vintage}-alldata.csv", encoding="latin-1")
    people = [n for level, n in zip(table["SUMLEV"], table["POPESTIMATE2023"], strict=True) if level == "050"]
    assert (len(people), sum(people)) == (3_144, total)
    assert "Doña Ana County" in table["CTYNAME"]


def test_decimal_commas_and_a_trailing_separator_need_no_options(load):
    table = load(DATA / "formats/WYNA_2497_CREL_20250113223353.csv")
    assert (len(table.rows), len(table.types), table["Kod"][0]) == (352, 7, "0200000")
    assert round(sum(filter(None, table["Wartosc"])), 2) == 1_324_938.52


def test_territorial_codes_keep_their_zeros(load):
    table = load(DATA / "formats/TERC_Urzedowy_2026-03-24.csv")
    assert (len(table.rows), table["WOJ"][0], table.types["STAN_NA"]) == (4_360, "02", "DATE")


def test_windows_1250_is_read_once_it_is_declared(load, refusal):
    path = DATA / "formats/unemp2018.csv"
    assert "line 2: the text is not utf-8" in refusal(path)
    table = load(path, encoding="windows-1250")
    assert (len(table.rows), len(table.types), table["poviat"][0]) == (380, 101, "Powiat niżański")
    assert round(sum(table["dist"]), 2) == 20_434.26


def test_sdmx_csv_is_read(load):
    table = load(DATA / "formats/demo_gind_linear.csv")
    assert (len(table.rows), table["OBS_VALUE"][0]) == (20, 45_785)


def test_utf_16_registers_are_read(load):
    old, new = (set(load(DATA / f"linkage/mfi_csv_{day}.csv")["RIAD_CODE"]) for day in ["201001", "240613"])
    assert (len(old), len(new), len(old & new)) == (6_197, 5_577, 5_264)


@pytest.mark.parametrize("path", sorted(DATA.glob("formats/csv_spectrum/*.csv")), ids=lambda path: path.stem)
def test_csv_spectrum_gives_its_expected_values(load, path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    table = load(path, dict.fromkeys(expected[0], "text"))
    assert table.rows == [tuple(value or None for value in row.values()) for row in expected]


def test_the_census_vintages_differ_as_published(load):
    def counties(vintage):
        table = load(DATA / f"demography/co-est{vintage}-alldata.csv", encoding="latin-1")
        rows = (dict(zip(table.types, row, strict=True)) for row in table.rows)
        return {row["STATE"] + row["COUNTY"]: row for row in rows if row["SUMLEV"] == "050"}

    def totals(rows, *years):
        return [sum(row[f"POPESTIMATE{year}"] for row in rows.values()) for year in years]

    old, new = counties(2023), counties(2024)
    assert old["35013"]["CTYNAME"] == "Doña Ana County"
    assert totals(old, 2021, 2022) == [332_048_977, 333_271_411]
    assert totals(new, 2021, 2022, 2024) == [332_099_760, 334_017_321, 340_110_988]
    assert sum(old[code]["POPESTIMATE2023"] != new[code]["POPESTIMATE2023"] for code in old) == 3_121


def test_a_yearbook_table_with_merged_headings_adds_up(load):
    columns = {
        "name": "text",
        "code": "text",
        "people": "integer",
        "marriages": "integer",
        "births": "integer",
    }
    table = load(DATA / "demography/Tabela_III_2023.xls", columns, header=0, skip=7, missing=("-",))
    coded = [row for row in table.rows if row[1]]
    assert (len(coded), coded[0][1]) == (380, "0201")
    assert (sum(row[2] for row in coded), sum(row[4] for row in coded)) == (37_636_508, 272_451)
    assert list(table.types.values()).count("VARCHAR") == 2


def test_a_declared_series_finds_its_header_row(load, refusal):
    path = DATA / "demography/310102.xlsx"
    assert '"Index", "Data1", "Enquiries". Set `sheet`' in refusal(path)
    table = load(path, {"A2060788C": "integer"}, sheet="Data1")
    assert (len(table.rows), table["Series ID"][0], table["A2060788C"][0]) == (179, date(1981, 6, 1), 11_516)


def test_an_old_workbook_gives_dates_and_numbers(load):
    table = load(DATA / "formats/6202021.xls", sheet="Data1", header=10)
    assert (len(table.rows), list(table.types.values())) == (136, ["DATE"] + ["DOUBLE"] * 7)
    assert table.rows[0][:2] == (date(1984, 12, 1), 2_939_234.1866)


def test_eurostat_keeps_every_cell(load):
    table = load(DATA / "demography/demo_gind.tsv")
    assert (len(table.rows), table["OBS_VALUE"].count(None)) == (70_224, 18_616)
    assert [row[3] for row in table.rows if row[:3] == ("JAN", "PL", 2014)] == [38_017_856]


@pytest.mark.parametrize(("name", "rows"), [("TERC_Urzedowy_2025-11-18", 4_348), ("TERC_2015", 4_133)])
def test_xml_registers_need_no_options(load, name, rows):
    table = load(DATA / f"formats/{name}.xml")
    assert (len(table.rows), len(table.types)) == (rows, 7)
    assert (table["WOJ"][0], table["NAZWA"][0], table.types["STAN_NA"]) == ("02", "DOLNOŚLĄSKIE", "DATE")


def test_dbf_files_give_their_live_rows(load):
    names = load(DATA / "formats/cp1251.dbf")["NAME"]
    assert (len(names), names[0]) == (4, "амбулаторно-поликлиническое")
    products = load(DATA / "formats/dbase_31.dbf")
    assert (len(products.rows), products["UNITPRICE"][0]) == (77, 18)
    assert load(DATA / "formats/memotest.dbf")["MEMO"] == ["Alice memo", "Bob memo"]


def test_a_dbf_whose_fields_would_shift_is_refused(refusal):
    assert "a record 5,294 bytes, but its fields add up to" in refusal(DATA / "formats/powiaty.dbf")
