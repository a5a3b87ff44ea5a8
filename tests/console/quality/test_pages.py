import json
from fractions import Fraction
from itertools import pairwise

import pytest

from mspp_dagster.console.pages.quality.trends import zones
from mspp_dagster.model.quality.bands import Bands
from mspp_dagster.model.quality.entries import BandsEntry
from tests.console.clients import MARKUP
from tests.console.quality.reading import Page, visit
from tests.dq.sites import deliver, states, survey
from tests.site import REPOSITORY, wait_until

SALES = "Sales records"


def sales(console, role="operator", **parameters):
    return visit(console, role, "/quality/subject", name=SALES, **parameters)


def test_the_overview_filters_and_never_shows_an_old_figure_as_current(shop):
    def listed(**filters):
        return visit(shop, "viewer", "/quality", **filters).text("subjects").partition("Latest periods")[2]

    assert listed().startswith(" Sales records sales 2024-02 ✕ critical ✕ accuracy 0.4")
    assert "accuracy 1" in listed(period="2024-01")
    for filters in (
        {"category": "Field work"},
        {"state": "undefined"},
        {"dimension": "courtesy"},
        {"q": "VISI"},
    ):
        assert listed(**filters).startswith(" visits")
        assert SALES not in listed(**filters)
    assert not listed(state="stale")
    deliver(shop.site, "2024-02", 1)
    assert "accuracy 0.4 , critical ? out of date" in listed(state="stale")
    assert "0.4 ? out of date" in sales(shop).text()
    shop.site.project.update()
    shop.site.edit("[0.97, 1]", "[0.995, 1]")
    page = sales(shop)
    assert "These figures are out of date" in page.text()
    assert "accuracy ✓ normal 0.99" in page.text()
    assert "accuracy ! warning 0.99 normal 0.995" in page.press("Assess now").text()


def test_the_link_of_an_alert_leads_down_to_records_for_those_who_may_see_them(shop):
    [alert] = shop.site.project.dq.alerts()
    link = next(line for line in alert.text.splitlines() if "://" in line).removeprefix(
        "http://127.0.0.1:8000"
    )
    for role in ("viewer", "analyst"):
        client = shop.client(role)
        page = Page(client, client.get(link)).follow("code known").follow("south")
        assert "code known code IN (SELECT code FROM codes) 10 50 20.0%" in page.text("rules")
        assert "2024-02 0.8 ✕ critical 2024-01 1 ✓ normal" in page.text("trend")
        assert ("Open 50 south X Open 51" in page.text("records")) == (role == "analyst")
    assert "Save the correction" not in page.follow("Open 50").text()
    assert sales(shop, q="SOU").text("scopes").endswith("State south 0.8 ✕ critical")
    assert "0.4" in sales(shop, period="2024-Q1").text()
    assert "no data to judge" in sales(shop, period="2024-03").text()
    assert sales(shop, **{"in.town": "x"}).status == 400


def test_records_are_paged_and_those_not_kept_are_found(shop):
    shop.site.edit("scopes: [shop]", "scopes: [shop]\n    samples: 5")
    shop.site.project.update()
    page = sales(shop, rule="code known")
    assert "kept 5 of these 60 records" in page.text("records")
    last = page.follow("Find them all in the data").follow("Next").follow("Next")
    assert "Correct 59 south X 41–60 of 60" in last.text("records")  # noqa: RUF001


def test_a_correction_is_refused_when_the_data_has_changed_and_keeps_what_was_typed(shop):
    form = sales(shop, rule="code known").follow("Correct 3")
    typed = {"new.code": "A", "reason": "Asked the shop"}
    for wrong, words in (
        ({"reason": " "}, "Give a reason"),
        ({"new.code": ""}, "Type a new"),
        ({"empty.code": "on"}, "not both"),
    ):
        refused = form.press("Save the correction", typed | wrong)
        assert (refused.status, words in refused.text()) == (400, True)
    path = shop.site.root / "sales_2024-02.csv"
    path.write_text(path.read_text().replace("\n3,north,X", "\n3,north,Y"))
    assert "due to be rebuilt" in form.press("Save the correction", typed).text()
    shop.site.project.update()
    refused = form.press("Save the correction", typed)
    assert (refused.status, refused.field("new.code"), shop.site.project.corrections()) == (409, "A", [])
    assert 'changed since you saw it. code was "X", and is now "Y".' in refused.text()
    assert 'code from "Y" to "A"' in refused.press("Save the correction").text()
    [made] = shop.site.project.corrections()
    assert (made.actor, made.key, made.reason) == ("operator", {"id": "3"}, "Asked the shop")
    record = visit(shop, "operator", "/quality/record", dataset="sales", period="2024-02", **{"key.id": 3})
    record.press("Withdraw", {"reason": "The wrong shop"})
    wait_until(lambda: shop.site.rows("sales", "2024-02")[3] == (3, "north", "Y"))


def test_only_an_approver_waives_and_only_what_was_seen(shop):
    assert "Waive" not in sales(shop).text()
    page = sales(shop, "approver")
    deliver(shop.site, "2024-02", 70)
    shop.site.project.update()
    assert page.press("Waive", {"reason": "Known"}).status == 409
    page = sales(shop, "approver").press("Waive", {"reason": "New codes"})
    assert "approver waived version 2 for accuracy: New codes" in page.text()
    assert "version 2 accuracy approver New codes" in visit(shop, "analyst", "/quality/waivers").text()
    page.press("Withdraw", {"reason": "Not after all"})
    assert shop.site.project.dq.waivers() == []


def test_the_reason_of_a_waiver_takes_the_right_to_records(shop):
    shop.site.project.dq.waive(SALES, "2024-02", reason="Kowalski confirmed it")
    quoting = [
        "/quality/waivers",
        f"/quality/subject?name={SALES}&period=2024-02",
        "/api/versions?dataset=sales",
        "/journal",
        "/report?period=2024-02",
    ]
    analyst, viewer = shop.client("analyst"), shop.client("viewer")
    assert [link for link in quoting if "Kowalski" not in analyst.get(link).text] == []
    for link in [*quoting, "/", "/datasets/sales?period=2024-02", "/api/status", "/api/dq/report"]:
        answer = viewer.get(link)
        assert (link, answer.status_code, "Kowalski" in answer.text) == (link, 200, False)
    assert "It takes the right records" in visit(shop, "viewer", "/quality/waivers").text()
    assert "No waiver matches" in visit(shop, "viewer", "/quality/waivers", q="Kowalski").text()
    versions = viewer.get("/api/versions?dataset=sales&period=2024-02").json()
    [terms] = [text for name, text in versions[-1]["statuses"].items() if name.startswith("waiver of")]
    assert json.loads(terms)["values"] == {}


def test_an_alert_is_acknowledged_in_the_users_name(shop):
    assert "Acknowledge alert" not in visit(shop, "viewer", "/quality/alerts").source
    page = visit(shop, "operator", "/quality/alerts").press("Acknowledge", {"note": "Rang them"})
    assert "No alert is open" in page.text()
    assert "Acknowledged by operator" in visit(shop, "viewer", "/quality/alerts", show="all").text()
    assert shop.site.project.history()[-1].detail["note"] == "Rang them"


def test_an_audit_decides_the_quality_of_its_version(shop):
    form = visit(shop, "operator", "/quality/audit", name="visits", period="2024-01")
    assert states(shop.site)[0] == "undefined"
    refused = form.press("Store the audit", {"total.signed": "40", "value.courtesy": "0.9"})
    assert (refused.status, "two whole numbers" in refused.text()) == (400, True)
    page = refused.press("Store the audit", {"failed.signed": "2"})
    assert "paperwork ✓ normal 0.95" in page.text()
    assert states(shop.site)[0] == "normal"


def test_results_from_elsewhere_have_a_trend_and_say_how_old_they_are(folder, console):
    folder.model("name: fleet")
    files = (REPOSITORY / "examples/aircraft").glob("[de]*.xml")
    folder.project.dq.import_files(*sorted(files))
    overview = visit(console(folder), "admin", "/quality")
    assert "2009-01-07" in overview.text("subjects")
    page = overview.follow("G081 TO REMIS AIRCRAFT STATUS COMPARISON")
    assert "0.9 ✕ critical 2009-01-06 01:00:00 0.965 ! warning" in page.text("trend")
    assert "rec2 0000000202" in page.follow("Valid Organizations").follow("MTC").text("records")
    page = page.follow("Enter an audit").press("Store the audit", {"value.timeliness": "0.99"})
    assert "timeliness ✓ normal 0.99 normal" in page.text()
    assert "0.65 ? as of 2009-01-07" in page.text()
    page = page.follow("Enter an audit").press(
        "Store the audit", {"value.timeliness": "0.1", "period": "2024"}
    )
    assert "timeliness ✕ critical 0.1" in page.text()
    without = page.client.get("/quality/subject", params={"name": page.field("name"), "period": "none"})
    assert "timeliness ✓ normal 0.99" in Page(page.client, without).text()


def test_the_error_of_a_rule_needs_the_right_to_records(shop):
    shop.site.edit("code IN (SELECT code FROM codes)", "shop::INTEGER > 0")
    shop.site.project.update()
    for role in ("viewer", "analyst"):
        text = sales(shop, role).text()
        assert "the last assessment of Sales records 2024-02 failed" in text
        assert ("north" in text) == (role == "analyst")


def test_markup_stays_text_and_odd_values_find_their_records(folder, console):
    odd = json.dumps(MARKUP)
    survey(folder, bad=(), actions=["{end: critical, type: alert}"])
    folder.edit("Sales records:", f"{odd}:\n    categories: [{odd}]\n    description: {odd}")
    folder.edit("accuracy:", f"{odd}:")
    folder.edit("      code known:", f"      {odd}: {{english: {odd}}}\n      code known:")
    folder.edit("id: integer", "id: text")
    folder.write("sales_2024-01.csv", f"id,shop,code\n{MARKUP},{MARKUP},{MARKUP}\na&b=#c,,X\n")
    folder.project.update()
    folder.project.dq.waive(MARKUP, "2024-01", reason=MARKUP)
    served = console(folder)
    pages = [visit(served, "admin", f"/quality{path}") for path in ("", "/alerts", "/waivers", "/audits")]
    rule = pages[0].follow(MARKUP).follow("code known")
    record = rule.follow(MARKUP).follow("code known").follow(f"Correct {MARKUP}")
    wizard = rule.follow("Edit the subject").press("2 Rules").press("Try rule 2")
    pages += [rule, record, rule.follow("Enter an audit"), wizard, wizard.press("3 Dimensions")]
    assert "id text a&b=#c" in rule.follow("empty").follow("Correct a&b=#c").text()
    pages.append(record.press("Save the correction", {"new.shop": "<b>", "reason": MARKUP}))
    for page in pages:
        assert (page.status, MARKUP in page.text(), page.tree.xpath("//main//img | //b")) == (200, True, [])


@pytest.mark.parametrize(
    "written",
    [
        {"normal": ["0.97", "1"], "warning": ["0.93", "0.96"], "critical": ["0", "0.92"]},
        {"normal": ["1", "1"], "critical": ["0", "1"]},
        {"normal": ["0.95", "1.05"], "warning": [["0.9", "0.95"], ["1.05", "1.1"]], "critical": ["0", "2"]},
        {"normal": ["0", "0"]},
    ],
)
def test_every_stretch_of_a_chart_has_the_state_of_the_values_in_it(written):
    bands = Bands.of(BandsEntry.model_validate(written))
    found = zones(bands, [0.5, 0.98])
    assert found[0][0] < 0.5 < 0.98 < found[-1][1]
    assert all(below[1] == above[0] for below, above in pairwise(found))
    for low, high, state in found:
        assert {bands.assess(Fraction(low + (high - low) * step / 10)) for step in range(1, 10)} == {state}
