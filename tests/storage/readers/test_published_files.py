import json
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
