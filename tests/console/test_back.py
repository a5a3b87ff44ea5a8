"""The browser's own Back button, after forms."""

from playwright.sync_api import expect

from tests.console.clients import PASSWORD
from tests.console.test_editing_together import press
from tests.console.test_forms import RECORD, SAVE
from tests.dq.sites import survey


def test_back_shows_the_present_page_after_a_save_a_mistake_and_an_ended_login(folder, console, page):
    survey(folder, bad=(60, 60)).update()
    served = console(folder)
    assert served.log_in(page) == []

    page.goto(f"{served.url}/editor/dataset?name=sales")
    page.get_by_label("Title").fill("Monthly sales")
    press(page, "Check", "Save")
    page.go_back()
    expect(page.get_by_label("Title")).to_have_value("Monthly sales")

    page.goto(served.url + RECORD + "3")
    page.get_by_label("Reason").fill("Asked the shop")
    press(page, SAVE)
    expect(page.get_by_role("alert")).to_contain_text("Type a new value")
    page.get_by_label("New code").fill("A")
    page.context.clear_cookies()
    press(page, SAVE)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    expect(page.get_by_text("Corrected id=3")).to_be_visible(timeout=30_000)
    page.go_back()
    expect(page.get_by_role("heading", name="Corrections of this record")).to_be_visible()
    assert len(folder.project.corrections(everything=True)) == 1


def test_after_back_no_choice_tick_or_note_belongs_to_another_page(folder, console, page):
    survey(folder, bad=(60, 60), actions=["{end: critical, type: alert}"]).update()
    served = console(folder)
    served.log_in(page)

    page.goto(f"{served.url}/quality/alerts")
    page.get_by_role("combobox").select_option("acknowledged")
    press(page, "Show")
    page.go_back()
    expect(page.get_by_role("combobox")).to_have_value("open")

    page.get_by_label("Note on alert 2").fill("About the second")
    press(page, "Acknowledge alert 2")
    page.go_back()
    expect(page.get_by_label("Note on alert 1")).to_have_value("")

    page.goto(f"{served.url}/users/user?name=admin")
    page.get_by_label("approver").check()
    page.goto(served.url)
    page.go_back()
    expect(page.get_by_label("approver")).not_to_be_checked()
