"""What the console and the API hand out: only approved data to a viewer, and nothing condemned unasked."""

import pytest

from tests.control.approvals.test_way_out import MODEL, add_rule, build
from tests.project.test_copy_files import copy_of

OPEN = {"aggregates": ["total", "by_shop"]}


@pytest.fixture
def office(folder):
    """January's total was released as 5001 and is now 7777, unapproved. February's, 4444, never was."""
    build(folder).model(MODEL, console=OPEN).run("release", "2024-01")
    folder.write("sales_2024-01.csv", "shop,amount\na,7777\n")
    folder.write("sales_2024-02.csv", "shop,amount\na,4444\n")
    folder.project.update()
    return folder


def downloaded(client, form):
    """The file of unapproved data that a download gives. None if it is refused."""
    answer = client.post("/datasets/total/download", data=form)
    if "content-disposition" not in answer.headers:
        return None
    assert "NOT-APPROVED" in answer.headers["content-disposition"]
    return answer.text


def test_a_viewer_finds_no_unapproved_figure_anywhere(office, console):
    server = console(office)
    viewer, analyst = server.client("viewer"), server.client("analyst")
    addresses = [
        f"{path}{'&' if '?' in path else '?'}{more}"
        for period, version in (("2024-01", 2), ("2024-02", 2))
        for path, more in [
            ("/api/show?dataset=total", "stale=true&draft=true"),
            ("/api/show?dataset=total", "stale=true&draft=true&format=sdmx-csv"),
            ("/api/show?dataset=total", "as_of=2999-01-01&stale=true"),
            ("/api/show?dataset=total", f"period={period}&version={version}&stale=true&format=csv"),
            ("/api/diff?dataset=total", f"period={period}"),
            ("/api/diff?dataset=total", f"period={period}&from=1&to={version}"),
            ("/api/revisions?dataset=total", "from=first&stale=true"),
            ("/datasets/total/rows", f"period={period}"),
            ("/datasets/total/diff", f"period={period}"),
            ("/releases/total", "old=first"),
            ("/processes/accept", f"period={period}"),
        ]
    ]

    def showing(client):
        texts = {address: client.get(address).text.replace(",", "") for address in addresses}
        return [address for address, text in texts.items() if "7777" in text or "4444" in text]

    assert showing(viewer) == []
    assert sorted(set(addresses) - set(showing(analyst))) == []
    form = {"period": "2024-01", "version": 2, "format": "csv", "stale": True}
    assert (downloaded(viewer, form), "7777" in downloaded(analyst, form)) == (None, True)


def test_a_viewer_gets_the_last_approved_version_and_is_told_what_is_left_out(office, console):
    viewer = console(office).client("viewer")
    assert viewer.get("/api/show?dataset=total").status_code == 409
    answer = viewer.get("/api/show?dataset=total&stale=true")
    assert ([row["n"] for row in answer.json()], "2024-02 is not approved" in str(answer.headers)) == (
        [5001],
        True,
    )
    assert viewer.get("/api/show?dataset=by_shop&period=2024-02").json() == [{"shop": "a", "amount": 4444}]
    office.project.run("accept", "2024-01..2024-02")
    assert [row["n"] for row in viewer.get("/api/show?dataset=total").json()] == [7777, 4444]
    assert viewer.get("/api/diff?dataset=total&period=2024-01").json()[0]["to"] == 2


def test_condemned_data_shows_on_the_board_and_takes_stale(folder, console):
    add_rule(build(folder))
    folder.project.update()
    admin = console(folder).client()
    assert "total 2024-01: current, quality none, built on a condemned source" in admin.get("/board").text
    assert admin.get("/api/show?dataset=total&format=csv").status_code == 409
    assert admin.post("/api/update?wait=60", json={"strict": True}).status_code == 409
    form = {"period": "2024-01", "version": 1, "format": "csv"}
    assert downloaded(admin, form) is None
    assert "5001" in downloaded(admin, form | {"stale": True})
    assert "built on a condemned source" in admin.get("/datasets/total?period=2024-01").text


def test_home_lists_undelivered_messages_until_they_are_given_up(folder, console, mail_server):
    model = MODEL.replace("sql: FROM sales", "sql: FROM sales, notify: unknown@example.org")
    build(folder, model=model).model(model, mail=mail_server.start().settings).update()
    server = console(folder)
    operator = server.client("operator")
    assert operator.get("/").text.count("No such mailbox") == 2
    assert "No such mailbox" not in server.client("viewer").get("/").text
    assert "2 messages could not be delivered" in operator.post("/outbox/send").text
    for _ in range(2):  # A second click.
        assert operator.post("/outbox/drop", data={"id": 1}).text.count("No such mailbox") == 1
    assert operator.post("/api/outbox/drop", json={"ids": [2]}).json() == []


def test_the_approval_page_names_a_condemned_source_once(folder, console):
    add_rule(build(folder))
    folder.project.update()
    page = console(folder).client().get("/processes/accept?period=2024-01").text
    assert page.count("total 2024-01 is built from sales 2024-01") == 1


def test_home_does_not_call_a_cancelled_publication_sent(folder, console):
    model = MODEL + "  publish: {reads: [total], publish: {connection: web, table: total}}\n"
    build(folder).model(model, connections={"web": "sqlite:///web/web.db"}).update()
    (folder.root / "web").mkdir()
    folder.write("sales_2024-01.csv", "shop,amount\na,7\n")
    page = console(folder).client("operator").post("/outbox/send").text
    assert ("1 publication had to be cancelled" in page, "Everything has been sent" in page) == (True, False)


def test_a_copy_keeps_no_uploaded_file_in_a_folder_that_it_shares(folder, console, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (build(folder).root / "deliveries").symlink_to(shared)
    upload = {"data": {"name": "prices"}, "files": {"file": ("prices.csv", b"p\n3\n")}}
    with copy_of(folder) as copy:
        answer = console(copy).client().post("/api/add?wait=60", **upload)
        assert (answer.status_code, list(shared.iterdir())) == (409, [])


def test_the_data_tab_tells_a_viewer_that_a_period_is_not_approved_yet(office, console):
    viewer = console(office).client("viewer")
    answer = viewer.get("/datasets/total/rows?period=2024-02")
    assert (answer.status_code, "is not approved" in answer.text) == (200, True)
    assert viewer.get("/datasets/total/diff?period=2024-02").status_code == 200
