"""Uploads and approvals when two people are at work, and what the pages say of them."""

import shutil

import pytest
from playwright.sync_api import expect

from mspp_dagster.control.intake import uploads
from mspp_dagster.model.definitions import Collection
from mspp_dagster.project.verbs.for_console.uploads import try_upload
from mspp_dagster.work.confirming import ChangedError
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.journal.ledger import Ledger
from tests.console.test_control_pages import submit, text
from tests.site import wait_until

Q1 = "2014-Q1"
MODEL = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q1}
datasets:
  sales: {file: "sales_{period}.csv", key: [shop], columns: {shop: text, n: integer, note: text}}
  net: {key: [shop]}
  balance: {}
processes:
  subtract: {reads: sales, writes: net, sql: "SELECT shop, n FROM sales"}
  add_up: {reads: net, writes: balance, sql: "SELECT sum(n) AS n FROM net"}
  accept_net: {kind: virtual, four_eyes: true, sets: {net: {acceptance: accepted}}}
  accept: {kind: virtual, sets: {balance: {acceptance: accepted}}}
quality:
  notes:
    reads: sales
    rules: {noted: "note = 'ok'"}
    dimensions:
      completeness:
        metric: 1 - noted.failed / noted.total
        assess: {normal: [0.9, 1], warning: [0.4, 0.9], critical: [0, 0.4]}
"""
FILE = "sales_2014-Q1.csv"


def sales(n=-13, notes=("ok", "ok")):
    return f"shop,n,note\na,{n},{notes[0]}\nb,5,{notes[1]}\n"


@pytest.fixture
def site(folder):
    folder.write(FILE, sales())
    folder.model(MODEL).update()
    return folder


@pytest.fixture
def running(site, console):
    return console(site)


def settled(running, client, answer):
    """The page once all tasks are over, if it was one that follows a task."""
    wait_until(lambda: all(task.over.is_set() for task in running.server_state.tasks.all()))
    return client.get(answer.url) if 'data-live="0.5"' in answer.text else answer


def preview(running, client, content):
    answer = client.post(
        "/datasets/sales/deliver", data={"period": Q1}, files={"file": ("mine.csv", content)}
    )
    return settled(running, client, answer)


def deliver(running, client, shown):
    return settled(running, client, submit(running, client, shown, "Deliver it"))


def deliveries(site):
    return [event.actor for event in site.project.history("sales", Q1) if event.event == "delivered"]


def test_an_overtaken_upload_gets_a_new_preview_and_a_double_click_delivers_it_once(site, running, page):
    faults = running.log_in(page, "operator")
    page.goto(f"{running.url}/board")
    page.get_by_role("link", name=f"Upload sales {Q1}").click()
    file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": sales(-14).encode()}
    page.get_by_label("The file").set_input_files(file)
    page.get_by_role("button", name="Check it").click()
    expect(page.locator("del")).to_have_text("-13", timeout=30_000)
    expect(page.locator("del")).to_have_css("text-decoration-line", "none")
    first_preview = page.url

    colleague = running.client("admin")
    deliver(running, colleague, preview(running, colleague, sales(-20)))
    page.get_by_role("button", name="Deliver it").click()
    expect(page.get_by_role("alert")).to_contain_text("mine.csv was refused, because", timeout=30_000)
    expect(page.locator("del")).to_have_text("-20")
    assert site.rows("sales", Q1)[0] == ("a", -20, "ok")

    page.get_by_role("button", name="Deliver it").dblclick()
    expect(page.get_by_text(f"mine.csv is delivered as the sales for {Q1}.")).to_be_visible(timeout=30_000)
    assert site.rows("sales", Q1)[0] == ("a", -14, "ok")
    assert deliveries(site) == ["admin", "operator"]

    page.goto(first_preview)
    expect(page.get_by_role("heading", name="mine.csv was delivered")).to_be_visible()
    expect(page.get_by_role("button", name="Deliver it")).to_have_count(0)
    page.goto(f"{running.url}/control")
    expect(page.locator(".node").get_by_role("link", name="Upload")).to_have_count(1)
    assert faults == []


def test_a_file_put_into_the_folder_overtakes_a_preview_unless_it_is_the_same_file(site, running):
    client = running.client("operator")
    shown = preview(running, client, sales(-14))
    site.write(FILE, sales(-20))
    shown = deliver(running, client, shown)
    assert f"The file {FILE} was one with the checksum" in text(shown)
    assert ((site.root / FILE).read_text(), deliveries(site)) == (sales(-20), [])
    other_tab = client.get(shown.url)
    site.write(FILE, sales(-20))
    for form in (shown, other_tab):
        assert "mine.csv is delivered" in text(deliver(running, client, form))
    assert deliveries(site) == ["operator"]


def test_a_file_that_arrives_while_an_upload_is_being_copied_is_not_replaced(site, monkeypatch):
    mine = site.root / "mine.csv"
    mine.write_text(sales(-14))
    tried = try_upload(site.project, Collection("sales", Q1), mine, "mine.csv")

    def copy_and_be_overtaken(source, target):
        shutil.copyfile(source, target)
        site.write(FILE, sales(-200))

    monkeypatch.setattr(uploads, "_copy", copy_and_be_overtaken)
    with pytest.raises(ChangedError):
        site.project.deliver("sales", Q1, file=mine, replacing=tried.in_place)
    assert ((site.root / FILE).read_text(), deliveries(site)) == (sales(-200), [])


def test_the_journal_takes_back_a_delivery_that_is_overtaken_while_it_is_noted(site, monkeypatch):
    mine = site.root / "mine.csv"
    mine.write_text(sales(-14))
    tried = try_upload(site.project, Collection("sales", Q1), mine, "mine.csv")
    note = Changes.note

    def note_and_be_overtaken(changes, run, event, *about, **detail):
        note(changes, run, event, *about, **detail)
        if event == "delivered":
            site.write(FILE, sales(-200))

    monkeypatch.setattr(Changes, "note", note_and_be_overtaken)
    with pytest.raises(ChangedError):
        site.project.deliver("sales", Q1, file=mine, replacing=tried.in_place)
    assert (site.root / FILE).read_text() == sales(-200)
    events = [entry.event for entry in site.project.history("sales", Q1)]
    assert events[-2:] == ["delivered", "delivery refused after all"]


def test_a_preview_tells_of_critical_quality_an_ended_waiver_no_rows_and_the_file_at_fault(site, running):
    client = running.client("admin")
    said = text(preview(running, client, sales(-14)))
    assert not any(words in said for words in ("critical", "waiver", "no rows"))
    site.write(FILE, sales(notes=("x", "y")))
    site.project.update()
    before_the_waiver = preview(running, client, sales(-14, ("x", "y")))
    site.project.dq.waive("notes", Q1, reason="Known")
    said = text(deliver(running, client, before_the_waiver))
    assert "mine.csv was refused, because" in said
    assert "its quality would be critical" in said
    assert "It would end the waiver" in said
    assert f"mine.csv has no rows for sales {Q1}" in text(preview(running, client, "shop,n,note\n"))
    refused = text(preview(running, client, sales("many"))).partition("Upload a delivery")[0]
    assert "The file mine.csv was refused, because: mine.csv" in refused
    assert FILE not in refused


def test_an_approval_is_refused_for_a_warning_that_came_after_the_review_was_opened(site, running, page):
    running.log_in(page, "approver")
    page.goto(f"{running.url}/processes/accept_net")
    expect(page.get_by_role("row", name=f"notes {Q1} completeness")).to_be_visible()
    page.get_by_label("Comment").fill("Looks right")
    site.write(FILE, sales(notes=("ok", "x")))
    site.project.update()
    assert site.status("net").version == 1
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("alert")).to_contain_text(
        f"The completeness of sales {Q1} (notes) was normal at 1, and is now warning at 0.5.", timeout=30_000
    )
    assert site.status("net").acceptance == "none"
    expect(page.get_by_label("Comment")).to_have_value("Looks right")
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_text(f"The net for {Q1} is approved.")).to_be_visible(timeout=30_000)


def test_an_approval_rests_on_distant_warnings_and_waivers_but_not_on_a_repeated_assessment(site, running):
    client = running.client("approver")
    shown = client.get("/processes/accept")
    site.write(FILE, sales(notes=("ok", "x")))
    site.project.update()
    shown = submit(running, client, shown, "Confirm")
    assert "is new: warning at 0.5" in text(shown)
    site.project.dq.waive("notes", Q1, reason="Known")
    shown = submit(running, client, shown, "Confirm")
    assert "is now warning at 0.5 and waived" in text(shown)
    site.project.dq.assess("notes", Q1, force=True)
    assert f"The balance for {Q1} is approved." in text(submit(running, client, shown, "Confirm"))


def test_a_waiver_just_before_the_approving_transaction_refuses_the_approval(site, running, monkeypatch):
    site.write(FILE, sales(notes=("ok", "x")))
    site.project.update()
    client = running.client("approver")
    shown = client.get("/processes/accept_net")
    prepare = Ledger.prepare

    def prepare_and_be_overtaken(ledger, items):
        monkeypatch.undo()
        prepare(ledger, items)
        site.project.dq.waive("notes", Q1, reason="Known")

    monkeypatch.setattr(Ledger, "prepare", prepare_and_be_overtaken)
    assert "and waived" in text(submit(running, client, shown, "Confirm"))
    assert site.status("net").acceptance == "none"


def test_the_uploader_is_offered_no_review_that_takes_four_eyes(running):
    uploader = running.client("operator", "approver")
    deliver(running, uploader, preview(running, uploader, sales(-14)))
    running.site.project.update()
    assert "Review: accept_net" not in uploader.get("/control").text
    assert "Someone else must approve it" in text(uploader.get("/control"))
    assert f"Review: accept {Q1}" in uploader.get("/control").text
    colleague = running.client("approver").get("/control")
    assert "Review: accept_net" in colleague.text
    assert "Upload" not in text(colleague)


def test_the_outcome_of_a_button_is_a_sentence_about_what_was_asked(site, running):
    client = running.client("operator")

    def press(address):
        answer = client.post(address, data={"period": Q1})
        return text(settled(running, client, answer))

    assert "was not needed, because nothing was out of date." in press("/update")
    site.write(FILE, sales(-14))
    assert f'Running "add_up" for {Q1} was refused, because net {Q1} is' in press("/processes/add_up/run")
    assert f"Everything for {Q1} is up to date." in press("/update")
    site.write(FILE, sales(-15, ("x", "y")))
    said = press("/update")
    assert "and could not do the rest" in said
    assert f"subtract for {Q1} could not run, because the quality of sales {Q1} is critical" in said
