"""Users and their tokens, managed in the console."""

import pytest
from lxml import html

from tests.console.clients import PASSWORD
from tests.console.reading import read, words


@pytest.fixture
def served(folder, console):
    folder.model("datasets: {people: {file: people.csv}}")
    return console(folder)


def logged_in(served, name, role):
    served.site.project.users.add(name, [role], PASSWORD)
    browser = served.stranger(Origin=served.url)
    assert browser.post("/login", data={"name": name, "password": PASSWORD}).status_code == 200
    return browser


def secret_on(answer):
    return html.fromstring(answer.text).get_element_by_id("secret").text


def changes(folder):
    entries = [entry for entry in folder.project.history() if entry.event == "user"]
    return [(entry.actor, entry.detail["user"], entry.detail["change"]) for entry in entries]


def test_the_first_user_stays_logged_in_and_makes_a_token_that_is_shown_once(folder, served, page):
    other = served.stranger()
    other.get(served.gate.authenticator.login_path)
    page.goto(served.url + served.gate.authenticator.login_path)
    page.get_by_role("link", name="Users").click()
    page.get_by_label("Your name").fill("Chief")
    page.get_by_label("Password, of").fill(PASSWORD)
    page.get_by_label("The password again").fill("something else")
    page.get_by_role("button", name="Create my user").click()
    page.get_by_text("The two passwords differ").wait_for()
    assert page.get_by_label("Your name").input_value() == "Chief"
    for label in ("Password, of", "The password again"):
        page.get_by_label(label).fill(PASSWORD)
    page.get_by_role("button", name="Create my user").dblclick()
    page.get_by_text("You are now chief, an admin").wait_for()
    assert [(user.name, user.roles) for user in folder.project.users.all()] == [("chief", ["admin"])]
    assert other.get("/users").status_code == 401

    page.goto(f"{served.url}/account")
    page.get_by_label("Label").fill("nightly")
    page.get_by_role("button", name="Make the token").dblclick()
    secret = page.locator("#secret").inner_text()
    program = served.stranger(Authorization=f"Bearer {secret}")
    assert program.get("/api/me").json()["name"] == "chief"
    page.get_by_role("link", name="Continue").click()
    page.get_by_role("button", name="Revoke nightly").click()
    page.get_by_text("is revoked").wait_for()
    assert program.get("/api/me").status_code == 401


def test_the_first_users_form_sent_again_says_the_same(folder, served):
    browser = served.stranger(Origin=served.url)
    browser.get(served.gate.authenticator.login_path)
    assert browser.post("/users/add", data={"name": "clerk", "roles": "viewer"}).status_code == 409
    (form,) = read(browser, "/users").xpath(".//form")
    sent = dict(form.fields) | {"name": "chief", "password": PASSWORD, "password_again": PASSWORD}
    for _ in range(2):
        assert "You are now chief" in browser.post("/users/first", data=sent).text
    assert browser.post("/users/first", data=sent | {"name": "second"}).status_code == 409
    assert [user.name for user in folder.project.users.all()] == ["chief"]


def test_a_user_has_only_their_own_tokens_and_a_token_changes_no_account(folder, served):
    chief, clerk = logged_in(served, "chief", "admin"), logged_in(served, "clerk", "viewer")
    made = clerk.post("/tokens/make", data={"name": "clerk", "label": "mine", "days": ""})
    for address in (str(made.url), "/account"):
        assert secret_on(made) not in words(read(clerk, address))
    for wrong in ({"label": "mine"}, {"label": " "}, {"label": "new", "days": 10**12}):
        assert clerk.post("/tokens/make", data={"name": "clerk", **wrong}).status_code == 400

    secret = secret_on(chief.post("/tokens/make", data={"name": "chief", "label": "mine"}))
    before = changes(folder)
    program = served.stranger(Authorization=f"Bearer {secret}")
    form = {"name": "chief", "label": "mine", "roles": "admin", "password": PASSWORD}
    for client in (program, clerk):
        for path in (
            "tokens/make",
            "tokens/revoke",
            "users/add",
            "users/roles",
            "users/password",
            "users/remove",
        ):
            assert client.post(f"/{path}", data=form).status_code == 403, path
    assert [clerk.get(path).status_code for path in ("/users", "/users/user?name=chief")] == [403, 403]
    as_cookie = served.stranger(Cookie=f"{served.gate.authenticator.cookie}={secret}")
    assert as_cookie.get("/account").status_code == 401
    assert changes(folder) == before


def test_an_admin_manages_a_user_on_the_record(folder, served):
    chief = logged_in(served, "chief", "admin")
    for path, form in (
        ("/users/add", {"roles": ["viewer"]}),
        ("/users/roles", {"roles": ["operator", "approver"]}),
        ("/users/password", {"password": PASSWORD}),
        ("/tokens/make", {"label": "nightly"}),
        ("/tokens/revoke", {"label": "nightly"}),
    ):
        assert chief.post(path, data={"name": "clerk", **form}).status_code == 200, path
    assert folder.project.users.find("clerk").roles == ["approver", "operator"]
    assert folder.project.users.log_in("clerk", PASSWORD)

    (form,) = read(chief, "/users/user?name=clerk").xpath(".//form[@action='/users/roles']")
    folder.project.users.change("clerk", roles=["viewer"])
    refused = chief.post("/users/roles", data=dict(form.form_values()))
    assert (refused.status_code, "and is now viewer" in refused.text) == (409, True)

    assert "clerk is removed" in chief.post("/users/remove", data={"name": "clerk"}).text
    assert [change for actor, user, change in changes(folder) if (actor, user) == ("chief", "clerk")] == [
        *("added", "given roles", "given a password", "given a token", "token revoked", "removed")
    ]
    assert "token revoked" in words(read(chief, "/journal"))


def test_the_last_admin_who_can_log_in_stays_one(folder, served):
    chief = logged_in(served, "chief", "admin")
    folder.project.users.add("script", ["admin"])
    for path in ("/users/roles", "/users/remove"):
        refused = chief.post(path, data={"name": "Chief", "roles": "engineer"})
        assert (refused.status_code, "the last admin" in refused.text) == (409, True)
    assert (
        chief.post("/users/roles", data={"name": "chief", "roles": ["admin", "approver"]}).status_code == 200
    )
    folder.project.users.change("script", password=PASSWORD)
    assert (
        "chief is now engineer"
        in chief.post("/users/roles", data={"name": "chief", "roles": "engineer"}).text
    )
    assert chief.get("/users").status_code == 403
