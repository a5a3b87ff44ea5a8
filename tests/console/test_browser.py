import re

import dagster as dg
from playwright.sync_api import expect

from tests.platform import QUARTERS, build_chain, shown_checks
from tests.site import wait_until

STOCK = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q4}
datasets: {stock: {periods: {from: 2013-Q4}}}
processes:
  open: {periods: {to: 2013-Q4}, writes: stock, sql: SELECT 1 AS n, auto: false}
  carry:
    periods: {from: 2014-Q1}
    reads: stock@-1 as before
    writes: stock
    sql: SELECT 2 * n AS n FROM before
    auto: false
"""


def launch(page, server, dataset, partitions, button):
    page.goto(f"{server.url}/dagster/assets/{dataset}")
    page.get_by_role("button", name="Materialize").first.click()
    dialog = page.get_by_role("dialog")
    field = dialog.get_by_role("textbox").first
    field.fill(partitions)
    field.press("Enter")
    dialog.get_by_role("button", name=button).click()


def test_a_stale_period_is_marked_three_hops_away_and_materialized_by_a_click(folder, serve, page):
    build_chain(folder, quiet="1h")
    folder.write("flow_2014-Q2.csv", "n\n2\n")
    server, elsewhere = serve(folder), []
    page.on(
        "request",
        lambda request: (
            request.url.startswith((server.url, "data:", "blob:")) or elsewhere.append(request.url)
        ),
    )
    page.goto(server.links()[0])

    wait_until(lambda: len(shown_checks(server.instance, "report", "timeliness")) == len(QUARTERS), 120)
    page.goto(f"{server.url}/dagster/assets/report?view=checks&checkDetail=timeliness")
    expect(page.get_by_text("because flow 2014-Q2 is out of date: the file").first).to_be_visible(
        timeout=60_000
    )

    launch(page, server, "flow", "2014-04", "Launch 1 run")
    (run,) = wait_until(
        lambda: server.instance.get_runs(
            dg.RunsFilter(tags={"dagster/partition": "2014-04"}, statuses=[dg.DagsterRunStatus.SUCCESS])
        )[-1:],
        120,
    )
    page.goto(f"{server.url}/dagster/runs/{run.run_id}")
    expect(page.get_by_text("Success", exact=True).first).to_be_visible(timeout=60_000)
    assert (folder.rows("flow", "2014-Q2"), elsewhere) == ([(2,)], [])


def test_a_self_dependent_year_is_backfilled_in_order(folder, serve, page):
    project = folder.model(STOCK)
    project.run("open")
    server = serve(folder)
    page.goto(server.links()[0])
    wait_until(lambda: server.instance.get_latest_materialization_event(dg.AssetKey("stock")))

    launch(page, server, "stock", "[2014-01...2014-10]", re.compile("Launch backfill"))
    wait_until(
        lambda: any(
            backfill.status.value.startswith("COMPLETED") for backfill in server.instance.get_backfills()
        ),
        240,
    )
    assert [backfill.status.value for backfill in server.instance.get_backfills()] == ["COMPLETED_SUCCESS"]
    assert [event.period for event in project.history("carry") if event.event == "started"] == list(QUARTERS)
    assert folder.rows("stock", "2014-Q4") == [(16,)]
