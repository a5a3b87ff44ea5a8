"""The pages on models that are unlike the demo."""

import tempfile

import pytest

from mspp_dagster.console.rendering import number, percent
from mspp_dagster.project.last_good_model import working_model
from tests.console.test_rights import crawl

MIXED = """
datasets:
  weekly:
    {file: "w_{period}.csv", optional: true, columns: {n: integer}, periods: {from: 2020-W01, to: 2020-W03}}
  timeless: {file: t.csv, periods: none}
  yearly: {periods: {from: 2020, to: 2021}}
  later: {file: "l_{period}.csv", periods: {frequency: month, from: 2090-01}}
processes:
  make: {reads: timeless, writes: yearly, sql: "SELECT 1e-20 AS v, [1, 2] AS l FROM timeless"}
  accept: {kind: virtual, sets: {yearly: {acceptance: accepted}}}
quality:
  sane: {reads: [weekly], rules: {positive: n > 0}}
"""


@pytest.fixture
def mixed(folder, console):
    for name in ("w_2020-W01.csv", "t.csv"):
        folder.write(name, "n\n1\n")
    assert folder.model(MIXED).update().failed == []
    return console(folder).client()


def test_mixed_frequencies_and_periods_that_have_not_come(mixed):
    pages = ["/", "/processes/accept", "/datasets/yearly/rows", "/datasets/timeless", "/datasets/weekly"]
    pages += [
        f"/{page}?period={period}"
        for page in ("control", "board", "report")
        for period in ("2020", "2020-W02")
    ]
    assert [link for link in pages if mixed.get(link).status_code != 200] == []
    for link in ("/datasets/later", "/datasets/later/deliver", "/processes/load_later"):
        assert "Its first is 2090-01" in mixed.get(link).text


def test_an_empty_project_has_every_page(folder, console):
    folder.model("name: empty")
    assert [link for link, page in crawl(console(folder).client()).items() if page.status_code != 200] == []


def test_a_page_that_reloads_itself_leaves_the_outcome_for_the_one_that_shows_it(folder, console):
    folder.model("name: empty")
    client = (running := console(folder)).client()
    running.server_state.messages["admin", "/board"] = "It was refused."
    assert "It was refused." not in client.get("/board", headers={"Mspp-Refresh": "1"}).text
    assert "It was refused." in client.get("/board").text


def test_an_error_does_not_say_where_the_server_kept_an_upload(demo, console):
    upload = {"files": {"file": ("other.csv", "a\n1\n")}, "params": {"wait": 60}}
    error = console(demo).client().post("/api/linkage/import-smcube", **upload).json()["error"]
    assert ("not an SMCube export" in error, tempfile.gettempdir() in error) == (True, False)


def test_odd_numbers_are_shown_as_what_they_are():
    assert [number(value) for value in (float("nan"), float("-inf"), 1e-20)] == [
        "not a number",
        "-∞",
        "1e-20",
    ]
    assert percent(float("inf")) == "∞"


def test_a_user_can_be_locked_out_while_the_model_is_broken(folder, console):
    folder.model("name: empty")
    working_model(folder.root)  # As a server does when it starts.
    client = console(folder).client("viewer")
    folder.write("mspp.yaml", "[")
    assert folder.cli("user", "remove", "viewer").code == 0
    assert client.get("/api/me").status_code == 401
