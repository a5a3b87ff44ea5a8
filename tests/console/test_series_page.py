"""A dataset's chart: its figures across periods, beside the year before and the latest release."""

import pytest

from mspp_dagster.control.versions import series
from mspp_dagster.model.periods.period import parse_period
from tests.console.clients import MARKUP, running_console
from tests.console.reading import read, rows, words
from tests.site import Site

MODEL = """
periods: {frequency: half, from: 2023-H1, to: 2024-H2}
concepts: {turnover: {role: measure, aggregates: [sum]}}
datasets:
  sales:
    file: "sales_{period}.csv"
    columns: {shop: text, amount: {type: integer, concept: turnover}, price: integer}
    key: [shop]
  prices: {key: [shop]}
processes:
  copy: {reads: [sales], writes: [prices], sql: "SELECT shop, price FROM sales"}
  accept: {kind: virtual, sets: {prices: {acceptance: accepted}}}
  first: {kind: virtual, release: first, sets: {prices: {acceptance: accepted}}}
  second: {kind: virtual, release: second, sets: {prices: {acceptance: accepted}}}
"""


def deliver(site, period, *lines):
    site.write(f"sales_{period}.csv", "\n".join(["shop,amount,price", *lines, ""]))


def table(client, address):
    return {period: cells for period, *cells in rows(read(client, address), ".//table")}


def figures(client, address):
    return [cells[0] for _, cells in sorted(table(client, address).items())]


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    """Shop a's price in 2024-H1 was released as 11, then as 12, and is now 7777, unapproved.

    2024-H2 was never approved, and 2023-H2 has a delivery that is not loaded yet.
    """
    site = Site(tmp_path_factory.mktemp("office"))
    deliver(site, "2023-H1", "a,1,10", "b,2,20")
    deliver(site, "2023-H2", "a,3,30", "b,4,40", "Total,7,35")
    deliver(site, "2024-H2", "a,10,4444", "b,25,1", f"{MARKUP},35,1")
    for price, release in ((11, "first"), (12, "second"), (7777, None)):
        deliver(site, "2024-H1", f"a,5,{price}", "c,,60")
        site.model(MODEL, console={"aggregates": ["prices"]}).update()
        if release:
            site.project.run(release, "2024-H1")
    site.project.run("accept", "2023")
    deliver(site, "2023-H2", "a,3,31", "b,4,40", "Total,7,35")
    with running_console(site) as server:
        yield server
    site.close()


def test_a_figure_stands_beside_the_year_before_and_the_latest_release(office):
    assert table(office.client(), "/datasets/prices/chart?column=price&key.shop=a")["2024-H1"] == [
        "7,777 not approved",
        "10",
        "+77,670.00%",
        "12 second ! revised since",
    ]


def test_a_figure_that_is_not_current_is_marked_wherever_it_shows(office):
    address = "/datasets/prices/chart?key.shop=a"
    found = table(office.client(), address)
    assert (found["2023-H2"][0], found["2024-H2"][1]) == ("30 ✕ not current", "30 ✕ not current")
    drawn = read(office.client(), address).xpath(".//figure/svg[1]//title/text()")
    assert {"2023-H2, figure: 30, not current", "2023-H1, figure: 10"} <= set(drawn)


def test_a_sum_counts_no_total_twice_and_says_what_it_lacks(office):
    assert figures(office.client(), "/datasets/sales/chart") == [
        "3",
        "7 ✕ not current",
        "5 1 row without a number",
        "– not summed: a row may be the total of others",  # noqa: RUF001
    ]


def test_a_column_that_the_model_does_not_call_summable_is_not_summed(office):
    address = "/datasets/sales/chart?column=price&key.shop="
    assert all("cannot be summed" in figure for figure in figures(office.client(), address))
    assert "pick the values that leave one row" in words(read(office.client(), address))


def test_a_period_without_the_row_has_no_figure(office):
    found = figures(office.client(), "/datasets/sales/chart?column=amount&key.shop=b")
    assert (found[0], found[2][2:], found[3]) == ("2", "no such row", "25")


def test_the_rows_can_be_counted(office):
    found = figures(office.client(), "/datasets/sales/chart?column=*")
    assert [figure[0] for figure in found] == ["2", "3", "2", "3"]


def test_a_viewer_gets_only_approved_versions_of_aggregates(office):
    office.client().get(address := "/datasets/prices/chart")
    viewer = office.client("viewer")
    found = table(viewer, address)
    assert (found["2024-H1"][0], found["2024-H2"][0][2:]) == ("12 ✕ not current", "not approved")
    text = viewer.get(address).text.replace(",", "")
    assert [secret for secret in (" 7777", " 4444", "onerror") if secret in text] == []
    assert viewer.get("/datasets/sales/chart").status_code == 403
    assert "/chart" not in viewer.get("/datasets/sales").text


def test_a_keys_value_stays_text(office):
    client = office.client()
    assert figures(client, f"/datasets/sales/chart?key.shop={MARKUP}")[-1] == "35"
    assert "no such row" in figures(client, "/datasets/sales/chart?key.shop=o'clock")[-1]


def test_an_unknown_column_is_refused_with_a_suggestion(office):
    answer = office.client().get("/datasets/sales/chart?column=amont")
    assert (answer.status_code, "amount" in answer.text) == (400, True)


def test_only_the_periods_near_the_chosen_one_are_read(office, monkeypatch):
    monkeypatch.setattr(series, "MOST_ROWS_READ", 5)
    address = "/datasets/sales/chart?column=price&period=2023-H2"
    assert list(table(office.client(), address)) == ["2023-H2", "2023-H1"]
    assert "2 of 4 periods, since each has so many rows" in words(read(office.client(), address))


def test_the_choice_stays_when_another_period_is_picked(office, page):
    faults = office.log_in(page)
    page.goto(f"{office.url}/datasets/sales")
    page.get_by_role("link", name="Chart").click()
    page.get_by_label("shop").select_option("b")
    with page.expect_navigation():
        page.get_by_role("search").get_by_role("button", name="Show").click()
    page.get_by_label("Period", exact=True).click()
    with page.expect_navigation():
        page.get_by_label("Period", exact=True).select_option("2023-H1")
    assert (page.locator("h2").inner_text(), faults) == ("amount, shop b", [])


@pytest.mark.parametrize(
    ("period", "before"),
    [
        ("2024", "2023"),
        ("2024-Q1", "2023-Q1"),
        ("2021-W01", "2020-W01"),
        ("2024-03-01", "2023-03-01"),
        ("2020-W53", "None"),
        ("2024-02-29", "None"),
    ],
)
def test_the_year_before_is_the_period_of_the_same_name(period, before):
    assert str(series.year_before(parse_period(period))) == before
