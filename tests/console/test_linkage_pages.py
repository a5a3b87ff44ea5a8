import json

import pytest

from mspp_dagster.errors import ModelError
from tests.console.clients import MARKUP
from tests.console.reading import read, rows, words
from tests.site import wait_until

MODEL = """
periods: {frequency: month, from: 2023-01, to: 2024-02}
concepts:
  lei: identifier
  country: {role: stratum, map: countries.geojson, map_key: code}
  amount: measure
datasets:
  loans:
    title: "%s"
    file: loans_{period}.csv
    columns: {debtor: {concept: lei}, country: {concept: country}, nominal: {type: integer, concept: amount}}
  entities: {periods: none, file: entities.csv, columns: {lei: {concept: lei}}}
"""
MONTHS = [*(f"2023-{month:02}" for month in range(1, 13)), "2024-01", "2024-02"]
COUNTRIES = {"DE": (40, 30), MARKUP: (25, 15), "constructor": (16, 8), "Tiny": (3, 2)}
"""The debtors of each, and how many of them are in the register."""
PAIR = "/linkage/pair?left=loans&right=entities"


def square(code, x):
    ring = [[x, 50], [x + 1, 50], [x + 1, 51], [x, 51], [x, 50]]
    return {"properties": {"code": code}, "geometry": {"type": "MultiPolygon", "coordinates": [[ring]]}}


def debtors(side):
    return [
        (f"LEI{n}x{k}", name) for n, (name, sizes) in enumerate(COUNTRIES.items()) for k in range(sizes[side])
    ]


@pytest.fixture
def bank(folder):
    folder.write("countries.geojson", json.dumps({"features": list(map(square, COUNTRIES, range(4)))}))
    folder.write("entities.csv", "lei\n" + "".join(f"{lei}\n" for lei, _ in debtors(1)))
    for month in MONTHS:
        rows = "".join(f"{lei},{country},100\n" for lei, country in debtors(0))
        folder.write(f"loans_{month}.csv", f"debtor,country,nominal\n{rows}")
    folder.model(MODEL % MARKUP)
    return folder


def drawn(main, chart):
    return set(main.xpath(f"//figure[starts-with(@aria-label, '{chart}')]//title/text()"))


def test_the_pages_show_the_stored_rates_and_say_when_they_are_old(bank, console):
    client = console(bank).client()
    assert "loans in entities: not computed" in words(read(client, "/linkage"))
    assert "have not been computed" in words(read(client, PAIR))
    bank.project.update()

    overview = read(client, "/linkage")
    assert overview.xpath("//a[@class='edge']/text/text()") == ["lei"]
    assert rows(overview, "//table") == [
        ["loans", "itself", "loans in entities: 65.5% 2024-02"],
        ["entities", "entities in loans: 100.0%", "itself"],
    ]
    assert "65.5% 2023-06" in words(read(client, "/linkage?period=2023-Q2"))
    assert MARKUP in words(read(client, "/linkage/dataset?name=loans"))

    pair = read(client, PAIR)
    rates = {"DE: 75.0%", f"{MARKUP}: 60.0%", "constructor: 50.0%", "Tiny: 66.7%"}
    assert drawn(pair, "The lowest rates") == drawn(pair, "The rates on a map") == rates
    assert drawn(pair, "The rate in each") == {f"{month}: 65.5%" for month in MONTHS[-12:]}
    weighted = read(client, f"{PAIR}&weight=sum of amount (nominal)&order=total&search=e")
    assert [row[:4] for row in rows(weighted, "//*[@id='cells']")] == [
        ["DE", "4,000", "3,000", "75.0%"],
        [MARKUP, "2,500", "1,500", "60.0%"],
    ]
    assert ".parquet" in words(read(client, "/linkage/sql?left=loans&right=entities"))

    bank.write("loans_2024-02.csv", "debtor,country,nominal\nLEI0x0,DE,1\n")
    bank.project.run("load_loans", "2024-02")
    assert "65.5% ✕ out of date" in words(read(client, "/linkage"))
    stale = read(client, PAIR)
    assert "DE: 75.0% (not current)" in drawn(stale, "The rates on a map")
    assert "2024-02: 65.5% (not current)" in drawn(stale, "The rate in each")
    client.post("/linkage/compute", data={"left": "loans", "right": "entities"})
    wait_until(lambda: "entities: 100.0% 2024-02" in words(read(client, "/linkage")))


def test_small_cells_take_both_the_right_to_records_and_the_role(bank, console):
    bank.project.update()
    served = console(bank)
    assert "Tiny" in words(read(served.client("operator", "microdata"), PAIR))
    for client in (served.client("viewer", "microdata"), served.client("analyst")):
        pair = read(client, PAIR)
        assert "Protected view" in words(pair)
        assert [row[0] for row in rows(pair, "//*[@id='cells']")] == [MARKUP, "DE"]
        assert drawn(pair, "The lowest rates") == {"DE: 75.0%", f"{MARKUP}: 60.0%"}
        assert {"Tiny: no figure", "constructor: no figure"} < drawn(pair, "The rates on a map")
        for more in ("&value=Tiny", "&search=Tiny", "&weight=sum of amount (nominal)"):
            assert "66.7%" not in words(read(client, PAIR + more))
        assert ".parquet" not in words(read(client, "/linkage/sql?left=loans&right=entities"))

    bank.write("loans_2024-02.csv", "debtor,country,nominal\nLEI0x0,DE,1\nother,DE,1\n")
    viewer = served.client("viewer")
    for step in (lambda: bank.project.run("load_loans", "2024-02"), bank.project.update):
        step()
        for address in ("/linkage", "/linkage/dataset?name=loans"):
            assert "loans in entities: withheld" in words(read(viewer, address))
        assert "2 rows" not in words(read(viewer, "/linkage/dataset?name=loans"))
        assert "2024-02" not in "".join(text for text in drawn(read(viewer, PAIR), "The") if "%" in text)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("[1]", "is not a GeoJSON FeatureCollection with polygons."),
        ('{"features": [{"geometry": {"type": "Point", "coordinates": [1, 2]}}]}', "with polygons."),
        (json.dumps({"features": [square("DE", 1)]}).replace("code", "codes"), 'Did you mean "codes"?'),
    ],
)
def test_a_bad_map_is_a_warning(bank, content, fault):
    bank.write("countries.geojson", content)
    found = bank.project.validate()
    assert not found.errors
    assert [(warning.line, warning.message.endswith(fault)) for warning in found.warnings] == [(4, True)]


def test_only_a_stratum_has_a_map(bank):
    bank.edit("amount: measure", "amount: {role: measure, map: countries.geojson}")
    with pytest.raises(ModelError, match="map is for the role stratum"):
        bank.project.model()


def test_many_datasets_come_in_pages_around_their_identifier(folder, console):
    folder.model("datasets: {lone: {periods: none, file: lone.csv}}")
    client = console(folder).client()
    assert "No dataset has an identifier yet" in words(read(client, "/linkage"))
    entry = "{periods: none, file: a.csv, columns: {id: {concept: id}}}"
    folder.model("concepts: {id: identifier}\ndatasets:\n" + "".join(f"  d{n}: {entry}\n" for n in range(25)))
    overview = read(client, "/linkage?page=3&across=2")
    assert overview.xpath("//a[@class='identifier']/text/text()") == ["id"]
    assert [(row[0], len(row)) for row in rows(overview, "//table")] == [(f"d{n}", 11) for n in range(20, 25)]
    for wrong in ("dataset?name=none", "pair?left=d1&right=d1", "pair?left=d1&right=d2&way=x", "sql?left=d1"):
        assert client.get(f"/linkage/{wrong}").status_code == 400
