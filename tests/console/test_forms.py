"""What every form does: it acts once, outlives a login, and comes back after a mistake."""

import html
import random
import re
from concurrent.futures import ThreadPoolExecutor

import lxml.html
import pytest
from playwright.sync_api import expect

from mspp_dagster.console.forms.fields import SentForm, is_password
from mspp_dagster.console.forms.refilling import PageForms
from mspp_dagster.work.confirming import ChangedError, refuse_if_changed
from tests.console.clients import MARKUP, PASSWORD
from tests.console.quality.reading import Page, visit
from tests.dq.sites import deliver, survey
from tests.site import REPOSITORY

RECORD = "/quality/record?dataset=sales&period=2024-02&key.id="
SAVE = "Save the correction"
TYPED = {"new.code": "A", "reason": "Asked the shop"}


@pytest.fixture
def shop(folder, console):
    """The console of a survey with an alert in each of its two months."""
    survey(folder, bad=(60, 60), actions=["{end: critical, type: alert}"]).update()
    return console(folder)


def opened(client, address):
    return Page(client, client.get(address))


def browser_of(console, role):
    """A client that is known by its cookie, and that says where its forms come from."""
    console.client(role)
    console.site.project.users.change(role, password=PASSWORD)
    client = console.stranger(Origin=console.url, Accept="text/html")
    client.post("/login", data={"name": role, "password": PASSWORD})
    return client


def post_forms():
    for path in (REPOSITORY / "mspp_dagster/console").rglob("*.html"):
        for form in re.findall(r"<form\b.*?</form>", path.read_text(), re.DOTALL | re.IGNORECASE):
            if re.search(r"method=[\"']?post", form, re.IGNORECASE):
                yield path.name, form


def test_every_post_form_carries_an_id():
    forms = list(post_forms())
    lacking = [name for name, form in forms if "{{ form_id(" not in form and "data-carried" not in form]
    assert (len(forms) > 10, lacking) == (True, [])


def test_every_password_field_is_known_as_one():
    fields = [
        (re.search(r'action="(.*?)"', form)[1], re.search(r'name="(.*?)"', field)[1])
        for _, form in post_forms()
        for field in re.findall(r'<input[^>]*type="password"[^>]*>', form)
    ]
    assert fields
    assert [field for field in fields if not is_password(*field)] == []


def test_a_form_sent_twice_acts_once_and_both_answers_say_so(shop):
    form = opened(shop.client("operator"), RECORD + "3")
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: form.press(SAVE, TYPED), range(2)))
    answers.append(form.press(SAVE, TYPED))
    assert ['code from "X" to "A"' in answer.text() for answer in answers] == [True] * 3
    assert len(shop.site.project.corrections(everything=True)) == 1


def test_the_editors_save_sent_twice_says_twice_that_it_saved(shop):
    form = visit(shop, "engineer", "/editor/file", name="mspp.yaml")
    checked = form.press("Check", {"text": form.field("text").removeprefix("\n") + "# A remark\n"})
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: checked.press("Save"), range(2)))
    assert [(answer.status, "Saved" in answer.text()) for answer in answers] == [(200, True)] * 2
    assert (shop.site.root / "mspp.yaml").read_text().count("# A remark") == 1


def test_a_form_can_be_sent_again_once_it_is_changed_or_its_obstacle_is_gone(shop):
    form = visit(shop, "operator", "/quality/alerts")
    form.press("Acknowledge alert 1")
    form.press("Acknowledge alert 2")
    assert shop.site.project.dq.alerts() == []
    form = opened(shop.client("operator"), RECORD + "3")
    deliver(shop.site, "2024-02", 61)
    assert form.press(SAVE, TYPED).status == 409
    shop.site.project.update()
    assert 'code from "X" to "A"' in form.press(SAVE, TYPED).text()


def test_a_correction_is_refused_with_a_colleagues_change_to_that_record_only(shop):
    same, other = (opened(shop.client("operator"), RECORD + key) for key in "34")
    opened(shop.client("engineer"), RECORD + "3").press(SAVE, {"new.code": "B", "reason": "First"})
    refused = same.press(SAVE, TYPED)
    assert (refused.status, refused.field("new.code")) == (409, "A")
    assert 'code was "X", and is now "B".' in refused.text()
    assert "Corrected id=4" in other.press(SAVE, TYPED).text()


def test_a_waiver_is_refused_with_the_difference_and_keeps_its_reason(shop):
    def subject(role):
        return visit(shop, role, "/quality/subject", name="Sales records")

    form = subject("approver")
    deliver(shop.site, "2024-02", 70)
    shop.site.project.update()
    refused = form.press("Waive", {"reason": "Known"})
    assert "was critical at 0.4, and is now critical at 0.3." in refused.text()
    assert (refused.field("reason"), len(refused.tree.xpath("//details[@open]//form"))) == ("Known", 1)
    subject("admin").press("Waive", {"reason": "New codes"})
    overtaken = refused.press("Waive")
    assert "is new: by admin (New codes)" in overtaken.text()
    assert "reason: Known" in overtaken.text()


def test_a_mistake_comes_back_on_its_form_without_passwords(shop):
    client = browser_of(shop, "operator")
    journal = opened(client, "/journal?name=sales&period=last+spring")
    assert (journal.status, journal.field("name"), journal.field("period")) == (400, "sales", "last spring")
    typed = {"old": "not the password", "new": "another long password"}
    account = opened(client, "/account").press("Change it and log in again", typed)
    assert (account.status, "The present password is wrong." in account.text()) == (400, True)
    assert [text for text in typed.values() if text in account.source] == []
    assert not account.field("old")
    record = opened(client, RECORD + "3").press(
        SAVE, {"new.code": MARKUP, "empty.code": "on", "reason": "Why"}
    )
    assert (record.status, record.field("new.code"), record.field("empty.code")) == (400, MARKUP, "on")
    assert record.tree.xpath("//main//img") == []


def test_a_new_password_sent_twice_is_told_twice(shop):
    form = opened(browser_of(shop, "operator"), "/account")
    for _ in range(2):
        answer = form.press("Change it and log in again", {"old": PASSWORD, "new": "another long password"})
        assert "Log in with your new password." in answer.source


def test_a_form_that_outlived_its_login_goes_on_for_its_own_user_only(shop):
    client = browser_of(shop, "operator")
    browser_of(shop, "engineer")
    form = opened(client, RECORD + "3")
    client.cookies.clear()
    other = form.press(SAVE, TYPED).press("Log in", {"name": "engineer", "password": PASSWORD})
    assert "not sent in your name" in other.text()
    assert TYPED["reason"] not in other.source
    assert form.press(SAVE, TYPED).status == 409
    assert shop.site.project.corrections() == []


def test_an_ended_login_keeps_no_password_or_file_and_admits_no_other_page(shop):
    client = browser_of(shop, "operator")
    account = opened(client, "/account")
    client.cookies.clear()
    login = account.press("Change it and log in again", {"old": PASSWORD, "new": "another long password"})
    assert (login.status, "long" in login.source) == (401, False)
    back = login.press("Log in", {"password": PASSWORD})
    assert "nothing was done" in back.text()
    assert "Change your password" in back.text()
    client.cookies.clear()
    page = {"Referer": f"{shop.url}/datasets/sales/deliver?period=2024-02"}
    sent = client.post("/datasets/sales/deliver", files={"file": b"x" * 3_000_000}, headers=page)
    back = Page(client, sent).press("Log in", {"name": "operator", "password": PASSWORD})
    assert "Upload a delivery" in back.text()
    foreign = shop.stranger(Origin="http://other.example").post(RECORD + "3", data=TYPED)
    assert (foreign.status_code, "<form" in foreign.text) == (401, False)


def test_a_clerk_logs_in_again_and_goes_on_and_a_double_click_acts_once(shop, page):
    shop.log_in(page, "operator")
    for key in "34":
        page.goto(shop.url + RECORD + key)
        page.get_by_label("New code").fill("A")
        page.get_by_label("Reason").fill(f'Asked "{key}" & co')
        if key == "3":
            page.context.clear_cookies()
            page.get_by_role("button", name=SAVE).click()
            for password in ("a slip", PASSWORD):
                page.get_by_label("Password").fill(password)
                with page.expect_event("load"):
                    page.keyboard.press("Enter")
        else:
            page.get_by_role("button", name=SAVE).dblclick(delay=30)
        expect(page.get_by_text(f"Corrected id={key}")).to_be_visible(timeout=60_000)
    made = [(made.actor, made.reason) for made in shop.site.project.corrections(everything=True)]
    assert made == [("operator", 'Asked "3" & co'), ("operator", 'Asked "4" & co')]


def test_notes_beside_alerts_are_kept_after_a_colleague_and_hidden_from_viewers(shop, page):
    faults = shop.log_in(page, "operator")
    page.goto(f"{shop.url}/quality/alerts?show=all")
    page.get_by_label("Note on alert 1").fill("Rang Kowalski")
    page.get_by_label("Note on alert 2").fill("Wrote to Nowak")
    shop.client("engineer").post("/quality/acknowledge", data={"alert": 1, "note": "Seen first"})
    page.get_by_role("button", name="Acknowledge these 2").click()
    expect(page.get_by_text("Acknowledged 1 alert. engineer had already acknowledged")).to_be_visible()
    expect(page.locator(".alert-note > span")).to_have_text(["Wrote to Nowak", "Seen first", "Rang Kowalski"])
    for link in ("/quality/alerts?show=all", "/journal", "/api/dq/actions", "/"):
        answer = shop.client("viewer").get(link)
        assert (link, answer.status_code, re.findall("Kowalski|Nowak", answer.text)) == (link, 200, [])
    assert faults == []


def test_enter_in_a_note_acknowledges_that_alert(shop, page):
    shop.log_in(page, "operator")
    page.goto(f"{shop.url}/quality/alerts")
    page.get_by_label("Note on alert 1").fill("Rang them")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert [alert.id for alert in shop.site.project.dq.alerts()] == [2]


def test_an_alert_says_when_it_has_recovered_and_keeps_a_note_while_it_is_open(shop):
    form = visit(shop, "operator", "/quality/alerts")
    assert "recovered" not in form.text()
    deliver(shop.site, "2024-02", 0)
    shop.site.project.update()
    assert [alert.recovered for alert in shop.site.project.dq.alerts()] == [False, True]
    text = form.press("Acknowledge alert 1", {"note": ["They will resend", ""]}).text()
    assert "It has recovered" in text
    assert "They will resend operator" in text


def test_any_text_is_put_back_as_it_was_typed():
    chance = random.Random(17)
    for _ in range(100):
        first, second, third = ("".join(chance.choices("a <>&\"'/ż;#", k=8)) + "x" for _ in range(3))
        page = f"""<p>ż\u2028</p><form method="post" action="/a"><input type="hidden" name="n" value="1">
            <input name="t"></form><form method="post" action="/a"><input type="hidden" name="n" value="2">
            <input name="t" value="old"><textarea name="u">old</textarea>
            <input type="checkbox" name="c" checked><select name="s"><option selected>a</option>
            <option value="{html.escape(third)}">b</option></select>
            </form>"""
        typed = [("n", "2"), ("t", first), ("u", second), ("s", third)]
        filled, left_over = PageForms(page, "/").refill(SentForm.of("/a", typed), "post")
        untouched, form = lxml.html.fromstring(filled).forms
        assert [(name, text.removeprefix("\n")) for name, text in form.form_values()] == typed
        assert (untouched.fields["t"], left_over) == (None, [])


def test_a_change_is_refused_with_each_difference():
    shown = {"same": "1", "value": "1", "old": "1", "text": "a\nb\nc"}
    refuse_if_changed("It", shown, dict(shown))
    refuse_if_changed("It", None, shown)
    with pytest.raises(ChangedError) as refusal:
        refuse_if_changed("It", shown, {"same": "1", "value": "2", "text": "a\nB\nc", "fresh": "3"})
    assert refusal.value.differences == [
        "value was 1, and is now 2.",
        "old is gone.",
        "text:",
        "-b",
        "+B",
        "fresh is new: 3.",
    ]
