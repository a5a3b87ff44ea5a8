"""Every route, with every role."""

import re
from urllib.parse import parse_qsl, urlsplit

import lxml.html
import pytest

from mspp_dagster.console import rights
from mspp_dagster.console.app import DECLARED
from mspp_dagster.model.schema.access import ROLES, Right
from tests.console.clients import MARKUP
from tests.site import wait_until

EXAMPLES = {"verb": "run", "workflow": "ordering", "process": "prepare_balance", "subject": "birth_records"}


def address(declared):
    name = "prepare_balance" if declared.path.startswith("/processes") else "births"
    return re.sub(r"\{(\w+)[^}]*\}", lambda match: EXAMPLES.get(match[1], name), declared.path)


def crawl(client, *first):
    """One page of each shape that links lead to from Home: by its path and the names of its parameters."""
    pages, shapes, pending = {}, set(), [*first, "/"]
    for link in pending:
        parts = urlsplit(link)
        shape = (
            re.sub(r"^/(datasets|processes)/\w+", r"\1", parts.path),
            frozenset(dict(parse_qsl(parts.query))),
        )
        if (
            link.startswith("/")
            and not link.startswith(("/dagster", "/api/"))
            and (shape not in shapes or (link in first and link not in pages))
        ):
            shapes.add(shape)
            pages[link] = answer = client.get(link)
            if "html" in answer.headers["content-type"]:
                links = lxml.html.fromstring(answer.text).xpath("//a/@href")
                pending += [href for href in links if len(parse_qsl(urlsplit(href).query)) <= 4]
    return pages


def test_nothing_but_login_and_health_answers_a_stranger(demo, console):
    stranger = console(demo).stranger()
    asked = [(route.method, address(route)) for route in DECLARED if route.path != "/api/health"]
    asked += [
        (method, path) for method in ("GET", "POST") for path in ("/dagster/graphql", "/nowhere", "/logout")
    ]
    assert {
        request: status for request in asked if (status := stranger.request(*request).status_code) != 401
    } == {}
    assert [stranger.get(path).status_code for path in ("/login", "/health", "/api/health")] == [200] * 3


@pytest.mark.parametrize("role", ROLES)
def test_each_route_asks_for_its_right(demo, console, role):
    running = console(demo)
    client, wrong = running.client(role), {}
    for route in sorted(DECLARED, key=lambda declared: declared.method != "GET"):
        status = client.request(route.method, address(route)).status_code
        # Some ask for more once they know what is wanted, but never of an administrator.
        is_fine = status < 500 and status != 401 and (status != 403 or role != "admin")
        if not (is_fine if set(route.needs.all) <= set(ROLES[role]) else status == 403):
            wrong[route.method, route.path] = status
        wait_until(lambda: all(task.over.is_set() for task in running.server_state.tasks.all()))
    assert wrong == {}
    assert client.get("/dagster/graphql").status_code == (200 if Right.DAGSTER in ROLES[role] else 403)


def test_pages_and_calls_share_the_rights_of_each_operation():
    shared = {
        name: needs for name, needs in vars(rights).items() if isinstance(needs, rights.OperationRights)
    }
    calls = [route for route in DECLARED if route.path.startswith("/api")]
    pages = [route for route in DECLARED if route not in calls]
    for routes in (calls, pages):
        used = {route.needs for route in routes}
        assert [name for name, needs in shared.items() if needs not in used] == []
    # Only the editors and the accounts have no call.
    alone = {route.path for route in pages if route.method == "POST" and route.needs not in shared.values()}
    assert {path for path in alone if not path.startswith(("/editor/", "/quality/wizard"))} == {
        "/account/password",
        *(f"/tokens/{verb}" for verb in ("make", "revoke")),
        *(f"/users/{verb}" for verb in ("first", "add", "roles", "password", "remove")),
    }


def test_withdrawing_a_correction_takes_records_on_its_page_as_in_the_api(folder, console):
    folder.write("people.csv", "k,n\na,1\n")
    roles = {"roles": {"runner": ["view", "run"]}}
    folder.model("datasets: {people: {file: people.csv, key: [k]}}", console=roles).update()
    [made] = folder.project.correct("people", key={"k": "a"}, values={"n": 2}, reason="A test").corrections
    running, form = console(folder), {"correction": made.id, "reason": "Wrong"}
    runner = running.client("runner")
    assert runner.post("/api/withdraw", json={"corrections": [made.id], "reason": "Wrong"}).status_code == 403
    assert runner.post("/quality/record/withdraw", data=form).status_code == 403
    assert len(folder.project.corrections()) == 1
    assert running.client("operator").post("/quality/record/withdraw", data=form).status_code == 200
    wait_until(lambda: folder.project.corrections() == [])


def test_a_viewer_changes_nothing_and_is_led_to_no_record(demo, console):
    record = demo.rows("births", "2015-Q4")[0][0]
    demo.project.correct("births", "2015-Q4", key={"record": record}, values={"sex": "X"}, reason="A test")
    demo.write(
        "deliveries/deaths_2015-Q4.csv", "record,date,region,sex,age,person\nSYN-1,SYN-2,02,M,1,SYN-3\n"
    )
    assert "SYN-2" in demo.project.update().failed[0].error
    client = console(demo).client("viewer")
    last = demo.project.history(last=1)
    pages = crawl(client, "/datasets/deaths", "/processes/load_deaths", "/processes/archive_balance")
    assert [link for link, answer in pages.items() if answer.status_code != 200] == []
    pages |= {
        address(declared): client.get(address(declared)) for declared in DECLARED if declared.method == "GET"
    }
    assert len(pages) > 40
    assert [link for link, answer in pages.items() if "SYN-" in answer.text] == []
    assert demo.project.history(last=1) == last


def test_markup_stays_text_on_every_page(demo, console):
    demo.edit("title: Births\n", f'title: "{MARKUP}"\n')
    demo.edit("title: Accept the population balance", f'title: "{MARKUP}"')
    demo.edit("name: population", f'name: "{MARKUP}"')
    births = (demo.root / "deliveries/births_2015-Q4.csv").read_text().splitlines()
    lines = [f"{births[0]},{MARKUP}", f"{MARKUP},2015-10-01,{MARKUP},{MARKUP},{MARKUP}"]
    demo.write("deliveries/births_2015-Q4.csv", "\n".join(lines + [f"{line},x" for line in births[1:]]))
    demo.write("deliveries/deaths_2015-Q4.csv", f"record,date,region,sex,age,person\n1,{MARKUP},02,M,1,1\n")
    demo.project.update()
    demo.project.run("archive_balance", "2015-Q1", comment=MARKUP)
    quoting = "/datasets/births/rows", "/datasets/births/diff", "/processes/load_deaths", "/journal"
    pages = crawl(console(demo).client(), *quoting, "/processes/accept_balance")
    assert [link for link, answer in pages.items() if answer.status_code != 200] == []
    pages = {link: answer.text for link, answer in pages.items() if "html" in answer.headers["content-type"]}
    assert [link for link, text in pages.items() if lxml.html.fromstring(text).xpath("//*[@onerror]")] == []
    for link in quoting:
        assert MARKUP in lxml.html.fromstring(pages[link]).get_element_by_id("page").text_content()
    # The content security policy would refuse these.
    assert [
        link for link, text in pages.items() if lxml.html.fromstring(text).xpath("//@style | //style")
    ] == []
