from playwright.sync_api import expect

from tests.dq.sites import states, survey


def test_a_clerk_drills_down_to_a_bad_record_and_corrects_it(folder, console, page):
    survey(folder, bad=(0, 4)).update()
    faults = console(folder).log_in(page, "engineer")

    def click(role, name):
        page.get_by_role(role, name=name).first.click()

    click("link", "Quality")
    click("link", "accuracy 0.96")
    expect(page.get_by_role("img", name="The accuracy over its bands")).to_be_visible()
    click("link", "code known")
    click("link", "north")
    expect(
        page.get_by_role("heading", name="Records that fail code known where shop is north")
    ).to_be_visible()
    page.get_by_role("link", name="Correct 2").press("Enter")
    expect(page.get_by_role("row", name="code text X")).to_be_visible()
    page.get_by_label("New code").fill("A")
    page.get_by_label("Reason").fill("Asked the shop")
    page.keyboard.press("Enter")
    expect(page.get_by_text('Corrected id=2: code from "X" to "A"')).to_be_in_viewport(timeout=60_000)
    expect(page.get_by_role("link", name="Correct")).to_have_text(["Correct"] * 3)
    assert states(folder)[1] == "normal"

    click("link", "Edit the subject")
    click("button", "Next: Rules")
    page.wait_for_load_state()
    page.get_by_label("What a good record meets").fill("id >= 25")
    expect(page.get_by_text("25 of 100 fail")).to_be_visible(timeout=60_000)
    assert faults == []
