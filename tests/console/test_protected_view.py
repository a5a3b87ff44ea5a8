"""What the pages and the API show to a user who may only view, beside one who sees records."""

from tests.console.reading import read, words
from tests.console.test_rights import crawl
from tests.differencing import as_viewer, derivable, linked_cells

MODEL = """
concepts: {person: identifier}
datasets:
  pay: {file: pay.csv, columns: {person: {type: integer, concept: person}, firm: text, wage: integer}}
  register: {file: register.csv, columns: {person: {type: integer, concept: person}}}
  total: {}
processes:
  add_up: {reads: pay, writes: total, sql: SELECT count(*) AS n FROM pay}
quality:
  wages:
    reads: [pay]
    scopes: [firm]
    rules: {modest: wage < 500}
    dimensions:
      accuracy:
        metric: modest.passed / modest.total
        assess: {normal: [1, 1], warning: [0, 1]}
        actions: [{end: warning, type: alert}]
      coverage: {linkage: register, assess: {normal: [1, 1], critical: [0, 1]}}
"""
ADDRESSES = [
    *("/quality", "/quality/alerts", "/control", "/report", "/datasets/pay", "/processes/add_up"),
    "/quality/subject?name=wages&dimension=coverage",
    "/quality/subject?name=wages&dimension=accuracy&rule=modest",
    *("/api/dq/report", "/api/dq/report?subject=wages&by=firm", "/api/dq/rules?subject=wages&by=firm"),
    *("/api/dq/alerts", "/api/dq/actions", "/api/dq/export?subject=wages&message=measurements&by=firm"),
]


def payroll(site, unregistered):
    rows = ["ACME,900"] + ["MIDDLE,100"] * 9 + ["LARGE,100"] * 54
    site.write("pay.csv", "person,firm,wage\n" + "".join(f"{n},{row}\n" for n, row in enumerate(rows[:-1])))
    site.write("register.csv", "person\n" + "".join(f"{n}\n" for n in range(unregistered, 100)))
    site.model(MODEL).update()


def showing(pages, text):
    return {address for address, answer in pages.items() if text in answer.text}


def test_a_viewer_finds_neither_a_small_scope_nor_a_withheld_rate_anywhere(folder, console):
    payroll(folder, unregistered=2)  # The rate is 61 of 63.
    server = console(folder)
    analyst, viewer = server.client("analyst", "microdata"), server.client("viewer", "microdata")
    # The analyst asks first, so that a kept answer would reach the viewer.
    whole = {address: analyst.get(address) for address in ADDRESSES}
    seen = crawl(viewer) | {address: viewer.get(address) for address in ADDRESSES}
    assert {answer.status_code for answer in seen.values()} == {200}
    assert showing(whole, "0.968") >= {
        "/quality",
        "/control",
        "/report",
        "/processes/add_up",
        "/api/dq/report",
    }
    assert len(showing(whole, "ACME")) == 7
    assert showing(seen, "0.968") | showing(seen, "ACME") | showing(seen, "MIDDLE") == set()
    assert len(showing(seen, "LARGE") & whole.keys()) >= 4
    rules = "/api/dq/rules?subject=wages&by=firm"
    assert "protected view" in seen[rules].headers["Mspp-Warning"]
    assert "Mspp-Warning" not in whole[rules].headers
    assert "coverage withheld" in words(read(viewer, "/report"))
    assert "0.968" in analyst.get("/processes/add_up").text


def test_a_viewer_sees_a_dimension_whose_rate_is_not_withheld(folder, console):
    payroll(folder, unregistered=9)
    viewer = console(folder).client("viewer")
    assert all("0.857" in viewer.get(address).text for address in ("/quality", "/report", "/api/dq/report"))


def test_a_viewer_does_not_get_the_workflow_figures_that_were_kept_for_an_analyst(demo, console):
    server, address = console(demo), "/workflows/drill?workflow=ordering&by=month"
    assert "Longest" in words(read(server.client("analyst"), address))
    seen = words(read(server.client("viewer"), address))
    assert ("Longest" in seen, "2015-10 106" in seen) == (False, True)


def test_no_withheld_cell_of_the_demo_follows_from_the_other_direction_and_periods(demo):
    members = {}
    for member, parent in demo.rows("macroregions"):
        members.setdefault(parent, set()).add(member)
    with as_viewer(demo) as viewer:
        rates = [
            [*project.linkage.report("deaths", "persons"), *project.linkage.report("persons", "deaths")]
            for project in (demo.project, viewer)
        ]
    shown, withheld = linked_cells(rates, lambda value: members.get(value, {value}))
    assert {("2015-Q3", region) for region in members["wschodni"]} in withheld
    assert len(shown) > 50
    assert derivable(shown, withheld) == []
