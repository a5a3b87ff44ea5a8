import lxml.html
import pytest

from tests.site import wait_until

MODEL = """
periods: {frequency: quarter, from: 2014-Q1, to: 2014-Q1}
datasets:
  source: {file: "source_{period}.csv", key: [k], deadline: 1d}
  late: {file: "late_{period}.csv", deadline: 1d}
  total: {key: [k]}
processes:
  add_up: {reads: source, writes: total, sql: "SELECT k, n FROM source"}
  flash: {kind: virtual, reads: total, roles: [press], release: flash, sets: {total: {acceptance: accepted}}}
"""


@pytest.fixture
def running(folder, console):
    folder.write("source_2014-Q1.csv", "k,n\na,1\n")
    folder.model(MODEL, console={"aggregates": ["total"]}).update()
    return console(folder)


def text(answer):
    return " ".join(lxml.html.fromstring(answer.text).get_element_by_id("main").text_content().split())


def submit(running, client, answer, button, **changes):
    (form,) = lxml.html.fromstring(answer.text).xpath(f'//form[.//button[text()="{button}"]]')
    answer = client.post(form.action, data=dict(form.form_values()) | changes)
    wait_until(lambda: all(task.over.is_set() for task in running.server_state.tasks.all()))
    return client.get(answer.url) if answer.url.path.startswith("/tasks/") else answer


def redeliver(folder):
    folder.write("source_2014-Q1.csv", "k,n\na,2\n")


def test_home_lists_an_approval_for_those_who_can_give_it_until_it_is_given(folder, running):
    press, other = running.client("approver", "press"), running.client("operator")
    assert "Approvals 1 flash 2014-Q1" in text(press.get("/"))
    assert "1 step waits for people with other roles" in text(other.get("/"))
    assert "Overdue 1 late 2014-Q1" in text(other.get("/"))
    submit(running, press, press.get("/processes/flash"), "Confirm")
    assert "Approvals" not in text(press.get("/"))


def test_an_approval_of_data_that_has_changed_since_is_refused(folder, running):
    client = running.client("approver", "press")
    seen = client.get("/processes/flash")
    redeliver(folder)
    folder.project.update()
    assert "has changed since you saw it" in text(submit(running, client, seen, "Confirm"))
    assert (
        client.post("/processes/flash/approve", data={"period": "2014-Q1", "seen": "x/y/1"}).status_code
        == 400
    )
    assert folder.status("total").acceptance == "none"


def test_the_right_to_run_is_no_right_to_approve_nor_the_other_way(folder, running):
    assert running.client("operator", "press").post("/processes/flash/run").status_code == 400
    assert (
        running.client("approver").post("/processes/add_up/approve", data={"seen": "x/y/1"}).status_code
        == 400
    )


def test_data_that_turned_stale_after_it_was_seen_is_not_downloaded_as_current(folder, running):
    client = running.client("analyst")
    seen = client.get("/datasets/total/rows")
    assert submit(running, client, seen, "Download all rows", format="csv").text.split()[-1] == "a,1"
    redeliver(folder)
    assert "is not current" in text(submit(running, client, seen, "Download all rows"))
    stale = client.get("/datasets/total/rows")
    assert "Not current." in text(stale)
    answer = submit(running, client, stale, "Download all rows", stale="true")
    assert "NOT-CURRENT" in answer.headers["content-disposition"]
    assert running.client("operator").get(answer.url).status_code == 404


def test_a_viewer_sees_the_rows_of_aggregates_only(folder, running):
    folder.project.run("flash")
    client = running.client("viewer")
    for page in ("rows", "diff"):
        assert [client.get(f"/datasets/{name}/{page}").status_code for name in ("total", "source")] == [
            200,
            403,
        ]


def upload(running, content):
    """Tries a file on its page, and delivers it."""
    client = running.client("operator")
    tried = client.post(
        "/datasets/source/deliver", data={"period": "2014-Q1"}, files={"file": ("new.csv", content)}
    )
    wait_until(lambda: all(task.over.is_set() for task in running.server_state.tasks.all()))
    assert client.post(f"/deliveries/{tried.url.params['tried']}").status_code == 200
    wait_until(lambda: all(task.over.is_set() for task in running.server_state.tasks.all()))
    return running.server_state.tasks.all()[0].result


def test_an_upload_is_loaded_and_what_is_built_on_it_waits(folder, running):
    upload(running, b"k,n\na,2\n")
    assert folder.rows("source", "2014-Q1") == [("a", 2)]
    assert folder.status("total").timeliness != "current"


def test_an_upload_for_an_external_process_waits_until_that_is_finished(folder, running):
    folder.edit("processes:", "processes:\n  collect: {kind: external, writes: [source]}")
    assert "is loaded when collect is finished" in upload(running, b"k,n\na,2\n").sentence
    assert folder.rows("source", "2014-Q1") == [("a", 1)]


def test_a_release_leads_to_its_revisions(folder, running):
    folder.project.run("flash", comment="First estimate")
    redeliver(folder)
    folder.project.update()
    client = running.client("analyst")
    (link,) = lxml.html.fromstring(client.get("/releases").text).xpath('//a[text()="Revisions"]/@href')
    cells = lxml.html.fromstring(client.get(link).text).xpath("//section[last()]//td/text()")
    assert cells == ["2014-Q1", "a", "n", "1", "2", "1", "100.0"]
    assert "First estimate" in text(client.get("/report"))


@pytest.mark.parametrize(
    "link",
    [
        "/control?period=2099-Q1",
        "/control?period=x",
        "/board?page=x",
        "/datasets/none",
        "/datasets/total/rows?version=9",
    ],
)
def test_a_wrong_address_is_explained(running, link):
    answer = running.client().get(link)
    assert (answer.status_code, "That did not work" in text(answer)) == (400, True)


def test_a_broken_model_shows_nothing_as_current(folder, running):
    client = running.client()
    assert "current" in text(client.get("/board"))
    folder.edit("reads: source", "reads: sourse")
    assert 'Did you mean "source"' in text(client.get("/board"))


def test_home_does_not_offer_an_approval_to_the_one_who_built_the_data(folder, running):
    folder.edit("roles: [press]", "four_eyes: true")
    redeliver(folder)
    builder = running.client("operator", "approver")
    submit(running, builder, builder.get("/"), "Update everything")
    assert "Approvals" not in text(builder.get("/"))
    assert "Approvals 1" in text(running.client("approver").get("/"))
