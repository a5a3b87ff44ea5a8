"""The MSPP paper's usage example in Chromium, by an operator and an approver."""

from playwright.sync_api import expect

from tests.test_paper import EVENTS, MODEL, Q1, RATES


def settle(page):
    """Slow work is followed on a page of its own."""
    page.wait_for_load_state()
    if (
        "/tasks/" in page.url
        or page.get_by_text("is being delivered").or_(page.get_by_text("was delivered,")).count()
    ):
        page.get_by_role("link", name="Continue").click()
        page.wait_for_load_state()


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.click()
    settle(page)


def box(page, name):
    return page.locator(".node", has=page.locator(f'a[title="{name}"][href$="{Q1}"]'))


def test_the_papers_walkthrough_by_clicks_alone(folder, console, page):
    folder.model(MODEL.replace("accept_balance: {", "accept_balance: {four_eyes: true, "))
    folder.write("opening.csv", "n\n1000\n")
    running, other = console(folder), page.context.browser.new_page()
    faults = running.log_in(page, "operator"), running.log_in(other, "approver")

    def collect(events, count):
        press(page, f"Start: collect_{events}")
        press(page, f"Upload {events}", "link")
        file = {"name": "from the office.csv", "mimeType": "text/csv", "buffer": f"n\n{count}\n".encode()}
        page.get_by_label("The file").set_input_files(file)
        press(page, "Check it")
        expect(page.get_by_text("Nothing has changed yet")).to_be_visible(timeout=60_000)
        said = page.locator("main").inner_text()
        press(page, "Deliver it")
        press(page, f"Finish: collect_{events}")
        return said

    def approve(process):
        press(other, "Home", "link")
        press(other, f"Review: {process} {Q1}", "link")
        said = other.locator("main").inner_text()
        other.get_by_label("Comment").fill("Checked")
        press(other, "Confirm")
        page.reload()
        return said

    def red():
        return sorted(page.locator(".node.out_of_date > a").all_inner_texts())

    press(page, "Update everything")
    press(page, "Process control", "link")
    assert red() == sorted([*EVENTS, "balance", *RATES])
    expect(page.get_by_role("button", name="Run:")).to_have_count(0)

    collect("births", 30)
    collect("deaths", 20)
    expect(box(page, "prepare_balance")).to_contain_text("migrations 2014-Q1 is not built")
    press(page, "Start: collect_migrations")
    press(page, "Cancel: collect_migrations")
    collect("migrations", 5)
    press(page, "Run: prepare_balance")
    expect(box(page, "prepare_birth_rates")).to_contain_text("balance 2014-Q1 is not accepted")
    expect(page.get_by_role("link", name="Review")).to_have_count(0)

    assert "1015" in approve("accept_balance")
    for rates in RATES:
        press(page, f"Run: prepare_{rates}")
    assert red() == []

    assert "1 approval may be lost" in collect("deaths", 22)
    assert red() == ["balance", *RATES]
    press(page, "Run: prepare_balance")
    assert "Since version 1, the last approved" in approve("accept_balance")
    approve("archive_balance")
    press(page, f"Update {Q1}")
    expect(box(page, "balance")).to_contain_text("archival")

    collect("migrations", 9)
    assert red() == ["migration_rates"]
    expect(box(page, "balance")).to_contain_text("held back")
    assert folder.rows("balance", Q1) == [(1013,)]
    assert {
        (event.event, event.actor) for event in folder.project.history("balance", Q1) if event.dataset
    } == {
        ("version", "operator"),
        ("status", "approver"),
    }
    assert faults == ([], [])


def test_an_approval_and_a_download_by_keyboard_alone(demo, console, page):
    def go_to(name):
        for _ in range(200):
            page.keyboard.press("Tab")
            focused = page.evaluate("document.activeElement.ariaLabel || document.activeElement.textContent")
            if focused.startswith(name):
                return
        raise AssertionError(f"The keyboard does not reach {name}.")

    def enter(name):
        go_to(name)
        with page.expect_navigation():
            page.keyboard.press("Enter")

    faults = console(demo).log_in(page, "approver")
    enter("Process control")
    enter("Review: Archive")
    enter("Confirm")
    settle(page)
    assert demo.status("balance", "2015-Q4").acceptance == "archival"
    enter("Deaths")
    enter("Data")
    go_to("Download all rows")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert (download.value.suggested_filename, faults) == ("deaths_2015-Q4_v1.xlsx", [])


def test_an_open_page_turns_red_by_itself_and_a_run_is_followed_and_stopped(folder, console, page):
    folder.write("a.csv", "n\n1\n")
    folder.write("slow.py", "import time\ndef work(ctx):\n    ctx.log('<b>begun</b>')\n    time.sleep(600)\n")
    folder.model("datasets: {a: {file: a.csv}}\nprocesses: {slow: {reads: a, python: 'slow:work'}}")
    folder.project.run("load_a")
    faults = console(folder).log_in(page, "operator")
    press(page, "Process control", "link")
    folder.write("a.csv", "n\n2\n")
    expect(page.locator(".node.out_of_date")).to_have_count(1, timeout=30_000)
    page.get_by_role("button", name="Update everything").click()
    expect(page.locator(".log")).to_contain_text("slow: <b>begun</b>", timeout=60_000)
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("stopped. What had finished is kept.")).to_be_visible(timeout=30_000)
    assert ([run.state for run in folder.project.log("slow")], faults) == (["cancelled"], [])
