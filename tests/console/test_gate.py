from datetime import timedelta

import pytest
import time_machine
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from mspp_dagster.work.running.leases import now
from tests.console.clients import PASSWORD

MODEL = "datasets: {a: {file: a.csv}}"
SECRET = "what only the proxy knows"


@pytest.fixture
def running(folder, console):
    folder.model(MODEL, url="https://mspp.example.org", console={"upload_megabytes": 3})
    folder.project.users.add("Clerk", ["operator"], PASSWORD)
    return console(folder)


def log_in(client, name="clerk", password=PASSWORD, **more):
    return client.post("/login", data={"name": name, "password": password, **more})


def test_a_login_leads_to_the_page_that_was_wanted_and_ends_with_logging_out(site, console):
    site.model(MODEL).users.add("clerk", ["operator"], PASSWORD)
    running = console(site)
    browser = running.stranger(Accept="text/html", Origin=running.url)
    assert browser.get("/board?show=stale").url.params["next"] == "/board?show=stale"
    assert log_in(browser, "CLERK", next="/board?show=stale").url == f"{running.url}/board?show=stale"
    cookies = dict(browser.cookies)
    assert browser.post("/logout").url.path == "/login"
    browser.cookies.update(cookies)
    assert browser.get("/").url.path == "/login"


@pytest.mark.parametrize(
    "wanted", ["//example.org", "/\\example.org", "/\t/example.org", "https://example.org"]
)
def test_a_login_never_leads_off_the_server(running, wanted):
    data = {"name": "clerk", "password": PASSWORD, "next": wanted}
    assert running.stranger().post("/login", data=data, follow_redirects=False).headers["location"] == "/"


def test_guessing_is_slowed_and_does_not_tell_who_has_an_account(running):
    client = running.stranger()
    for name in ("clerk", "nobody"):
        assert [log_in(client, name, "wrong").status_code for _ in range(5)] == [401] * 5
        assert log_in(client, name).status_code == 429


def test_a_login_ends_with_time_a_new_password_or_its_user(running, folder):
    users, clients = folder.project.users, [running.stranger() for _ in range(2)]
    log_in(clients[0])
    with time_machine.travel(now() + timedelta(hours=13)):
        assert clients[0].get("/").status_code == 401
    users.change("clerk", password="another long password")
    assert clients[0].get("/").status_code == 401
    assert log_in(clients[1], password="another long password").status_code == 200
    users.remove("clerk")
    assert clients[1].get("/").status_code == 401


def test_tokens_expire_are_revoked_and_follow_their_users_roles(running, folder):
    users = folder.project.users
    client = running.stranger(Authorization=f"Bearer {users.new_token('clerk', days=1)}")
    assert client.post("/update").status_code == 200
    users.change("clerk", roles=["viewer"])
    assert client.post("/update").status_code == 403
    with time_machine.travel(now() + timedelta(days=2)):
        assert client.get("/").status_code == 401
    users.revoke("clerk")
    assert client.get("/").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [{}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_a_form_from_another_page_is_refused(running, headers):
    browser = running.stranger()
    log_in(browser)
    assert browser.post("/update", headers=headers).status_code == 403
    assert browser.post("/update", headers={"Origin": running.url}).status_code == 200


def test_only_the_servers_own_names_are_answered(running):
    client = running.client()
    hosts = ["mspp.example.org", "localhost:1", "[::1]:8000", "elsewhere.example.org", "[", "a.localhost"]
    assert [client.get("/", headers={"Host": host}).status_code for host in hosts] == [200] * 3 + [400] * 3


def test_pages_forbid_inline_script_frames_and_caching(running):
    headers = running.client().get("/").headers
    assert "default-src 'none'; script-src 'self';" in headers["content-security-policy"]
    assert (headers["x-frame-options"], headers["cache-control"]) == ("DENY", "no-store")


def test_bodies_have_limits_even_without_a_length(running):
    client, form = running.client(), {"Content-Type": "application/x-www-form-urlencoded"}
    chunks = (b"a=b&" * 10 + b"c" * 100_000 + b"&" for _ in range(21))
    assert client.post("/update", content=chunks, headers=form).status_code == 413
    for size, status in ((2_500_000, 200), (3_100_000, 413)):
        assert (
            client.post(
                "/datasets/a/deliver", files={"file": ("a.csv", b"n\n" + b"1\n" * (size // 2))}
            ).status_code
            == status
        )


def test_dagsters_websocket_needs_the_right_for_as_long_as_it_is_open(running, folder):
    def socket(role=None, **options):
        headers = {"Authorization": running.client(role).headers["authorization"]} if role else {}
        return connect(
            f"ws{running.url[4:]}/dagster/graphql", additional_headers=headers, proxy=None, **options
        )

    for role, origin in ((None, None), ("operator", None), ("engineer", "http://127.0.0.1:1")):
        with pytest.raises(InvalidStatus):
            socket(role, origin=origin)
    with socket("engineer") as open_one:
        open_one.send("first")
        assert open_one.recv() == "first"
        folder.project.users.change("engineer", roles=["viewer"])
        open_one.send("second")
        with pytest.raises(ConnectionClosed):
            open_one.recv()


def test_a_proxy_is_believed_only_with_its_secret(folder, console):
    folder.model(MODEL, console={"proxy": {"secret": SECRET}}).users.add("clerk", ["viewer"])
    client = console(folder).stranger()

    def status(*headers):
        return client.get("/account", headers=list(headers)).status_code

    user, secret = ("X-Remote-User", "Clerk"), ("X-Proxy-Secret", SECRET)
    assert status(user, secret) == 200
    assert [status(user), status(user, ("X-Proxy-Secret", "")), status(secret)] == [401] * 3
    assert [status(("X-Remote-User", "other"), secret), status(user, user, secret)] == [401] * 2


def test_the_login_link_ends_with_the_first_user(folder, console):
    folder.model(MODEL)
    running = console(folder)
    browser = running.stranger()
    assert browser.get(running.gate.authenticator.login_path).status_code == 200
    folder.project.users.add("clerk", ["viewer"])
    assert (
        browser.get("/").status_code == browser.get(running.gate.authenticator.login_path).status_code == 401
    )


def test_a_user_changes_their_own_password(running):
    browser = running.stranger(Origin=running.url)
    log_in(browser)
    assert browser.post("/account/password", data={"old": "wrong", "new": "x" * 10}).status_code == 400
    browser.post("/account/password", data={"old": PASSWORD, "new": "x" * 10})
    assert [log_in(browser).status_code, log_in(browser, password="x" * 10).status_code] == [401, 200]
