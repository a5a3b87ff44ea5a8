"""Two people in the Editor and the wizard, each in a tab that was opened before the other saved."""

import pytest
from playwright.sync_api import expect

from tests.dq.sites import survey


@pytest.fixture
def tabs(folder, console, page):
    """Opens an address as two users, and returns their pages."""
    survey(folder, bad=(0,)).update()
    served = console(folder)
    pages = page, page.context.browser.new_page()
    for tab, role in zip(pages, ("engineer", "admin"), strict=True):
        served.log_in(tab, role)

    def open_both(address):
        for tab in pages:
            tab.goto(served.url + address)
        return pages

    return open_both


def press(tab, *names):
    for name in names:
        with tab.expect_event("load"):
            tab.get_by_role("button", name=name, exact=True).click()


def save_twice(tab):
    """A double click whose first request has left before the second click."""
    tab.get_by_role("button", name="Save", exact=True).evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 20); }"
    )


def edits(folder):
    return [entry.actor for entry in folder.project.history() if entry.event == "edited"]


def test_in_the_editor_both_changes_stay_and_a_clash_is_refused_with_the_difference(folder, tabs):
    first, second = tabs("/editor/dataset?name=sales")
    for tab, column in ((first, "vat"), (second, "till")):
        tab.locator("[name='columns.1']").last.fill("text")
        tab.locator("[name='columns.0']").nth(3).fill(column)
        tab.get_by_label("Title").fill(f"Sales with {column}")
    press(first, "Check")
    save_twice(first)
    expect(first.get_by_text("Saved dataset sales")).to_be_visible(timeout=30_000)
    press(second, "Check")
    expect(second.get_by_label("Impact").locator("dd")).to_have_text(
        ["nothing", "Sales with vat", "Sales with till"]
    )
    expect(second.get_by_label("Title")).to_have_value("Sales with till")
    expect(second.get_by_role("button", name="Save")).to_have_count(0)
    press(second, "Check with mine instead", "Save")
    entry = folder.project.editor.outline.entry("datasets", "sales").value
    assert (list(entry["columns"])[3:], entry["title"]) == (["vat", "till"], "Sales with till")

    before = (folder.root / "mspp.yaml").read_text()
    changes = ("to: 2024-03", "to: 2024-04"), ("[0.97, 1]", "[0.98, 1]")
    for tab, change in zip(tabs("/editor/file?name=mspp.yaml"), changes, strict=True):
        tab.get_by_label("Text of mspp.yaml").fill(before.replace(*change))
        press(tab, "Check", "Save")
    assert (folder.root / "mspp.yaml").read_text() == before.replace(*changes[0]).replace(*changes[1])
    assert edits(folder) == ["engineer", "admin"] * 2


def test_in_the_wizard_back_keeps_the_draft_and_it_is_applied_to_the_present_subject(folder, tabs):
    first, second = tabs("/quality/wizard?name=Sales records")
    for tab, name in ((first, "non-negative"), (second, "small")):
        tab.get_by_label("Description").fill(f"With {name}")
        press(tab, "Next: Rules", "Add a rule")
        tab.get_by_label("Rule 2", exact=True).get_by_label("Name").fill(name)
        tab.get_by_label("What a good record meets").last.fill("id >= 0")
        press(tab, "Next: Dimensions")
    first.go_back()
    expect(first.get_by_label("Name").last).to_have_value("non-negative")
    while "step=data" not in first.url:
        first.go_back()
    expect(first.get_by_label("Description")).to_have_value("With non-negative")
    press(first, "4 Review")
    save_twice(first)
    expect(first.get_by_text("Sales records is saved")).to_be_visible(timeout=30_000)
    first.go_back()
    expect(first.get_by_text("Nothing differs from what is saved")).to_be_visible()

    press(second, "Next: Review")
    expect(second.locator("dd")).to_have_text(["nothing", "With non-negative", "With small"])
    press(second, "Check with mine instead", "Save")
    entry = folder.project.dq.subject("Sales records").entry
    assert (list(entry.rules), entry.description) == (["code known", "non-negative", "small"], "With small")
    assert edits(folder) == ["engineer", "admin"]
