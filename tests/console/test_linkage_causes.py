"""The pages that say why a pair's rows do not link, and what its SQL needs."""

import threading

import duckdb
import pytest

from mspp_dagster.console.pages.linkage import explanation
from tests.console.clients import MARKUP
from tests.console.reading import read, rows, words
from tests.site import wait_until

MODEL = """
periods: {frequency: year, from: 2024, to: 2024}
concepts: {lei: identifier}
datasets:
  loans: {file: "loans_{period}.csv", columns: {debtor: {type: text, concept: lei}}}
  entities: {periods: none, file: entities.csv, columns: {lei: {type: text, concept: lei}}}
"""
PAIR = {"left": "loans", "right": "entities"}
SQL = "/linkage/sql?left=loans&right=entities"


@pytest.fixture
def served(folder, console):
    folder.write("loans_2024.csv", f"debtor\nAB\ncd\n7\n{MARKUP}\n")
    folder.write("entities.csv", "lei\nAB\nCD\n007\n")
    folder.model(MODEL).update()
    return console(folder)


def causes(client, address):
    return wait_until(lambda: rows(read(client, address), "//*[contains(@class, 'causes')]"), 20)


def test_the_causes_are_shown_to_their_asker_until_the_data_changes(folder, served):
    client = served.client("analyst", "microdata")
    address = str(client.post("/linkage/explain", data=PAIR).url)
    found = causes(client, address)
    assert [row[:3] for row in found] == [
        [cause, "1", "1"] for cause in ("Letter case or spaces", "Lost leading zeros", "Not there")
    ]
    assert (found[0][3], found[2][4]) == ("25.0%", MARKUP)

    assert MARKUP not in words(read(served.client("admin"), address))
    assert served.client("viewer").get(address).status_code == 403
    without_the_role = served.client("operator")
    assert "onerror" not in without_the_role.post("/linkage/explain", data=PAIR).text
    assert "/linkage/explain" not in without_the_role.get("/linkage/pair", params=PAIR).text
    assert causes(client, address) == found

    folder.write("entities.csv", "lei\nAB\ncd\n")
    for step in (lambda: None, folder.project.update):
        step()
        outdated = words(read(client, address))
        assert ("has changed since" in outdated, "25.0%" in outdated) == (True, False)


def test_a_slow_explanation_appears_when_it_is_ready(served, page, monkeypatch):
    may_go_on, explain_pair = threading.Event(), explanation.explain_pair
    monkeypatch.setattr(
        explanation, "explain_pair", lambda *asked: may_go_on.wait(30) and explain_pair(*asked)
    )
    faults = served.log_in(page)
    page.goto(f"{served.url}/linkage/pair?left=loans&right=entities")
    page.get_by_role("link", name="Why the rest do not link").click()
    page.get_by_role("button", name="Find the causes").click()
    page.get_by_text("The answer will appear here").wait_for()
    may_go_on.set()
    page.get_by_text("1 of 4 identifiers link").wait_for()
    assert faults == []


def test_the_sql_runs_as_copied_with_what_its_page_says_that_it_needs(folder, served):
    def rates(database, main):
        return database.sql(main.xpath("//pre")[0].text).select("total, linked").fetchall()

    client = served.client()
    of_files, of_tables = read(client, SQL), read(client, f"{SQL}&reads=tables")
    assert "on the machine that has the files" in words(of_files.get_element_by_id("needs"))
    assert of_tables.xpath("//*[@id='needs']/li/text()") == [
        "It needs a table loans with that dataset's rows of 2024, and a text column _period that holds the "
        "period, like '2024'.",
        "It needs a table entities with that dataset's rows.",
    ]
    with duckdb.connect() as database:
        assert rates(database, of_files) == [(4, 1)]
        for name, columns, file in (
            ("loans", "*, '2024' AS _period", "loans_2024"),
            ("entities", "*", "entities"),
        ):
            rows_of_file = f"read_csv('{folder.root / file}.csv', header = true, all_varchar = true)"
            database.execute(f"CREATE TABLE {name} AS SELECT {columns} FROM {rows_of_file}")
        assert rates(database, of_tables) == [(4, 1)]
