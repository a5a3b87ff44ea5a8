"""Every kind of page of the demo passes axe-core, is legible on a phone and works by keyboard."""

from collections import Counter, deque
from functools import cache
from pathlib import Path
from urllib.parse import urldefrag, urljoin, urlsplit

from axe_playwright_python.sync_playwright import Axe
from lxml import html
from starlette.routing import compile_path

from mspp_dagster.console.app import DECLARED
from mspp_dagster.work.items import Actor

LEGIBILITY = Path(__file__).with_name("legibility.js").read_text()
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1500, "height": 900}
FILES = {"/downloads/{task}"}
PAGES = {
    route.path: compile_path(route.path)[0]
    for route in DECLARED
    if route.method == "GET" and not route.path.startswith(("/api/", "/metrics")) and route.path not in FILES
}
STARTS = [
    "/",
    "/datasets/births?period=2015-Q4",
    "/datasets/balance/chart",
    "/processes/accept_balance",
    "/releases/balance?old=first",
    "/quality/subject?name=birth_records&period=2015-Q4",
    "/quality/record?dataset=balance&period=2015-Q3&key.region=02",
    "/linkage/pair?left=deaths&right=persons",
    "/editor/dataset?name=births",
    "/editor/process?name=prepare_balance",
    "/tokens/new/seen",
]
"""Where the search begins. The first address of each kind is the one that is checked."""
RELEASE = "  release_balance: {kind: virtual, release: first, sets: {balance: {acceptance: accepted}}}\n"
AUDITED = "  archive: {dimensions: {order: {assess: {normal: [1, 1], critical: [0, 0.9]}}}}\n"
MOST_VISITS = 2
"""Of one path, in the search for links to the others."""


@cache
def kind_of(address):
    path = urlsplit(address).path
    return path if path in PAGES else next((kind for kind in PAGES if PAGES[kind].match(path)), None)


def find_pages(client, starts):
    """An address for each declared page, found by following links from these addresses."""
    found, seen, visits = {}, set(), Counter()
    pending, plain = deque(starts), deque(kind for kind in PAGES if "{" not in kind)
    while (pending or plain) and len(found) < len(PAGES):
        # A page that has not been seen comes first, and the bare addresses, which show least, come last.
        address = next((link for link in pending if kind_of(link) not in found), None)
        address = address or (pending or plain)[0]
        (pending if address in pending else plain).remove(address)
        kind, path = kind_of(address), urlsplit(address).path
        if kind in found and visits[path] >= MOST_VISITS:
            continue
        visits[path] += 1
        answer = client.get(address)
        assert answer.status_code < 500, address
        if answer.status_code != 200:
            continue
        found.setdefault(kind, address)
        if answer.headers["content-type"].startswith("text/html"):
            for target in html.fromstring(answer.text).xpath("//a/@href"):
                link = urldefrag(urljoin(address, target)).url
                if link.startswith("/") and link not in seen and kind_of(link):
                    seen.add(link)
                    pending.append(link)
    return found


def press(page, button):
    with page.expect_event("load"):
        button.press("Enter")


def faults_of(page):
    """What is wrong with the open page. Axe looks at it on a phone, where most can go wrong."""
    page.keyboard.press("Tab")  # From now on the browser shows the focus.
    page.set_viewport_size(DESKTOP)
    faults = [f"on a desktop, {fault}" for fault in page.evaluate(LEGIBILITY)]
    page.set_viewport_size(PHONE)
    page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
    faults += page.evaluate(LEGIBILITY)
    # Axe cannot judge the contrast of text on the shadows that mark a scrolling box.
    page.locator(".scroll").evaluate_all(
        "(all) => all.forEach((box) => (box.style.backgroundImage = 'none'))"
    )
    for violation in Axe().run(page).response["violations"]:
        faults.append(f"{violation['id']}: {[node['html'][:120] for node in violation['nodes'][:3]]}")
    return faults


def test_every_page_passes_axe_and_is_legible_on_a_phone_and_works_by_keyboard(demo, console, page):
    # The demo has neither a release nor an audit, and each has a page.
    for file, section, entry in (("mspp.yaml", "processes", RELEASE), ("quality.yaml", "quality", AUDITED)):
        text = "\n" + (demo.root / file).read_text()
        demo.write(file, text.replace(f"\n{section}:\n", f"\n{section}:\n{entry}"))
    demo.project.run("release_balance", "2015-Q3")
    server = console(demo)
    client, faults = server.client(), {}
    page.goto(server.url)
    faults["the login"] = faults_of(page)
    server.log_in(page)

    # A faulty delivery gives the pages an alert, failing records and stale data to show.
    page.goto(f"{server.url}/datasets/births/deliver?period=2015-Q4")
    page.locator("input[type=file]").set_input_files(demo.root / "faulty/births_2015-Q4.csv")
    press(page, page.locator("form:has(input[type=file]) button").first)
    faults["an upload's preview"] = faults_of(page)
    demo.write("deliveries/births_2015-Q4.csv", (demo.root / "faulty/births_2015-Q4.csv").read_text())
    task = server.server_state.tasks.start("Update", Actor("admin"), lambda project: project.update())
    assert task.over.wait(60)

    found = find_pages(client, [*STARTS, f"/tasks/{task.id}"])
    faults |= {kind: ["no link leads here: add an address to STARTS"] for kind in PAGES.keys() - found.keys()}
    for address in [*found.values(), "/datasets/unknown"]:
        page.goto(server.url + address)
        assert urlsplit(page.url).path != "/login"
        faults[address] = faults_of(page)

    # These pages answer a form, and so have no address.
    page.goto(f"{server.url}/editor/dataset?name=births")
    page.get_by_label("Title").fill("Live births")
    press(page, page.get_by_role("button", name="Check", exact=True))
    faults["the impact of an edit"] = faults_of(page)
    page.goto(f"{server.url}/quality/wizard?name=birth_records")
    for step in range(1, page.locator(".steps button").count()):
        press(page, page.locator(".steps button").nth(step))
        faults[f"step {step + 1} of the wizard"] = faults_of(page)
    report = [f"{address}: {fault}" for address in faults for fault in faults[address]]
    assert not report, "\n".join(report)
