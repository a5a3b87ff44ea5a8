from playwright.sync_api import expect

from mspp_dagster.console.rendering import duration, percent


def test_a_linkage_pair_and_a_slow_instance_are_found_by_clicks(demo, console, page):
    faults = console(demo).log_in(page, "analyst", "microdata")

    def follow(name, exact=True):
        with page.expect_navigation():
            page.get_by_role("link", name=name, exact=exact).first.click()

    follow("Linkage")
    expect(page.locator("svg.integrability .edge text")).to_have_text(["person"] * 3)
    with page.expect_navigation():
        page.locator("svg.integrability .dataset", has_text="deaths").click()
    follow("deaths in persons:", exact=False)
    rates = demo.project.linkage.report("deaths", "persons", "2015-Q4")
    shown = {rate.stratum_value: percent(rate.rate) for rate in rates if rate.measure is None}
    expect(page.locator(".stat strong").first).to_have_text(shown[None])
    expect(page.locator("figure svg:visible")).to_have_count(3)
    expect(page.locator("figure").last.get_by_label(f"14 mazowieckie: {shown['14']}")).to_be_visible()
    follow("14 over time")
    expect(page.locator("#series figure")).to_contain_text("only 14")
    follow("SQL")
    expect(page.get_by_label("The query")).to_contain_text("SELECT")

    follow("Workflows")
    follow("Purchase orders")
    page.locator("svg.process a", has_text="ShipGoods").focus()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator(".chips")).to_contain_text("task is ShipGoods")
    follow("Slowest")
    (slowest,) = demo.project.events.slowest("ordering", limit=1)
    expect(page.locator("tbody tr")).to_have_count(10)
    follow(slowest["instance"])
    expect(page.locator(".stat strong").first).to_have_text(duration(slowest["seconds"]))
    widths = {
        row.locator("th").inner_text(): row.locator("rect").first.bounding_box()["width"]
        for row in page.locator("section tbody tr").all()
    }
    assert max(widths, key=widths.get) == "ShipGoods"
    assert faults == []
