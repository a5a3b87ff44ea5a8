import re
import subprocess
import sys

import pytest

from mspp_dagster import DataError
from tests.console.clients import running_console

MODEL = """
periods: {frequency: quarter, from: 2015-Q2, to: 2015-Q3}
datasets: {deaths: {file: "deaths_{period}.csv", columns: {n: integer}}}
"""
WHOLE = "region,n\n" + "".join(f"r{number},{100 + number}\n" for number in range(10))
ACCIDENTS = [
    pytest.param("new.csv", WHOLE[:-2], "cut off inside this record", id="cut off"),
    pytest.param("new.csv", WHOLE + "Total,1045\n", "is the sum of the 10 rows", id="a total"),
    pytest.param("deaths_2015-Q2.csv", "region,n\nx,1\n", "name of another period", id="misnamed"),
]
WAIT = {"wait": 60}


@pytest.fixture
def project(folder):
    folder.write("deaths_2015-Q3.csv", WHOLE)
    folder.model(MODEL, quiet="0s").update()
    return folder.project


@pytest.fixture
def console(folder, project):
    with running_console(folder) as running:
        yield running


def is_untouched(folder):
    return (folder.root / "deaths_2015-Q3.csv").read_text() == WHOLE


def version(folder):
    return folder.status("deaths", "2015-Q3").version


def press(client, page, button, **changed):
    """Sends the form that has this button."""
    (form,) = (form for form in re.findall(r"<form.*?</form>", page.text, re.DOTALL) if f">{button}<" in form)
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', form))
    answer = client.post(re.search(r'action="(.*?)"', form)[1], data=fields | changed)
    for task in client.get("/api/tasks").json():
        client.get(task["result"], params=WAIT)
    return answer


def preview(client, name, content):
    page = client.post(
        "/datasets/deaths/deliver", data={"period": "2015-Q3"}, files={"file": (name, content)}
    )
    client.get(f"/api/tasks/{page.url.params['tried']}/result", params=WAIT)
    return client.get(page.url)


@pytest.mark.parametrize(("name", "content", "cause"), ACCIDENTS)
def test_the_command_line_refuses_and_what_it_forces_is_loaded(folder, project, name, content, cause):
    command = ("deliver", "deaths", folder.write(f"sent/{name}", content), "-p", "2015-Q3")
    refused = folder.cli(*command)
    assert (refused.code, cause in refused.err, "--force" in refused.err) == (1, True, True)
    assert ".mspp" not in refused.err
    assert is_untouched(folder)
    assert cause in folder.cli(*command, "--force", "--json").json["accepted"][0]
    assert (project.update().failed, version(folder)) == ([], 2)


def test_a_forced_dry_run_accepts_nothing(folder, project, send):
    file = folder.write("sent/new.csv", WHOLE[:-2])
    assert project.deliver("deaths", "2015-Q3", file=file, dry_run=True, force=True).accepted
    assert "cut off" in send("deaths_2015-Q3.csv", WHOLE[:-2])


def test_force_accepts_only_what_was_seen(folder, project):
    file = folder.write("sent/new.csv", WHOLE[:-2])
    with pytest.raises(DataError, match="cut off"):
        project.deliver("deaths", "2015-Q3", file=file, force=True, seen=[])


def test_force_does_not_deliver_a_file_that_cannot_be_read(folder, project):
    with pytest.raises(DataError, match="not an integer"):
        project.deliver("deaths", "2015-Q3", file=folder.write("sent/new.csv", "n\n1o\n"), force=True)


@pytest.mark.parametrize(
    "name",
    ["DEATHS_2015-q2.CSV", "deaths_2015-Q2 (1).csv", "Copy of deaths_2015-Q2.csv", "deaths_2014-Q3.csv"],
)
def test_the_name_of_another_period_is_refused_in_any_form(folder, project, name):
    with pytest.raises(DataError, match=r"that of deaths 2015-Q3 is deaths_2015-Q3\.csv"):
        project.deliver("deaths", "2015-Q3", file=folder.write("sent/x.csv", WHOLE), sent_as=name)


@pytest.mark.parametrize(
    "name", ["deaths_2015-Q3.csv", "deaths_2015-Q3 (2).csv", "deaths_final.csv", "deaths_2015-10-20.csv"]
)
def test_any_other_name_is_taken(folder, project, name):
    done = project.deliver("deaths", "2015-Q3", file=folder.write(f"sent/{name}", "region,n\nx,1\n"))
    assert (done.accepted, done.changed) == ([], [("deaths", "2015-Q3")])


def test_a_name_is_judged_even_where_the_file_cannot_be_tried(folder):
    project = folder.model("""
        periods: {frequency: year, from: 2023, to: 2024}
        datasets: {a: {file: "a_{period}.csv"}, b: {file: "b_{period}.csv"}}
        processes: {collect: {kind: external, writes: [a, b]}}
    """)
    with pytest.raises(DataError, match="name of another period"):
        project.deliver("a", 2024, file=folder.write("sent/a_2023.csv", "n\n1\n"))


@pytest.mark.skipif(sys.platform != "linux", reason="Open files are seen only on Linux")
def test_a_file_that_another_program_is_writing_is_not_delivered(folder, project):
    file = folder.write("sent/new.csv", "region,n\nx,1\n")
    with file.open("a") as opened:
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=opened):
            assert folder.cli("deliver", "deaths", file, "-p", "2015-Q3").code == 3
        assert folder.cli("deliver", "deaths", file, "-p", "2015-Q3").code == 0


def test_a_trial_refuses_a_candidate_and_names_the_command_that_accepts_it(folder, project):
    tried = project.trial(period="2015-Q3", files={"deaths": folder.write("sent/new.csv", WHOLE[:-2])})
    assert "mspp deliver deaths -p 2015-Q3 FILE --force" in tried.report.failed[0].error


@pytest.mark.parametrize(("name", "content", "cause"), ACCIDENTS)
def test_the_api_refuses_and_what_it_forces_is_loaded(folder, console, name, content, cause):
    client, fields = console.client(), {"dataset": "deaths", "period": "2015-Q3"}
    upload = {"files": {"file": (name, content)}, "params": WAIT}
    refused = client.post("/api/deliver", data=fields, **upload)
    assert (refused.status_code, cause in refused.json()["error"], is_untouched(folder)) == (422, True, True)
    assert client.post("/api/deliver", data=fields | {"force": "true"}, **upload).status_code == 200
    assert (client.post("/api/update", params=WAIT).json()["failed"], version(folder)) == ([], 2)


@pytest.mark.parametrize(("name", "content", "cause"), ACCIDENTS)
def test_the_preview_shows_the_cause_and_only_its_button_accepts(folder, console, name, content, cause):
    client = console.client()
    page = preview(client, name, content)
    assert ("looks like an accident" in page.text, cause in page.text) == (True, True)
    press(client, page, "Accept and deliver it", force="false")
    assert is_untouched(folder)
    press(client, page, "Accept and deliver it")
    assert version(folder) == 2


def test_an_ordinary_upload_needs_no_acceptance(folder, console):
    client = console.client()
    press(client, preview(client, "new.csv", "region,n\nx,1\n"), "Deliver it")
    assert version(folder) == 2


def test_the_console_accepts_only_the_refused_delivery_that_it_showed(folder, console, send):
    client, address = console.client(), "/processes/load_deaths?period=2015-Q3"
    send("deaths_2015-Q3.csv", WHOLE[:-2])
    page = client.get(address)
    assert "cut off inside this record" in page.text
    send("deaths_2015-Q3.csv", WHOLE[:-9])
    press(client, page, "Accept this delivery")
    assert version(folder) == 1
    press(client, client.get(address), "Accept this delivery")
    assert version(folder) == 2


def test_the_sensor_refuses_once_and_loads_the_next_whole_file(folder, project, platform):
    folder.write("deaths_2015-Q3.csv", WHOLE[:-2])
    (run,) = platform.tick("mspp_deliveries")
    assert (run.success, version(folder), platform.tick("mspp_deliveries")) == (False, 1, [])
    folder.write("deaths_2015-Q3.csv", WHOLE + "x,1\n")
    (run,) = platform.tick("mspp_deliveries")
    assert (run.success, version(folder)) == (True, 2)


@pytest.mark.parametrize(
    ("entry", "name", "first", "second"),
    [
        ("file: in/m.csv, period_column: year", "m.csv", "year,n\n2023,1\n2024,2\n", "year,n\n2023,5\n"),
        (
            "file: in/m.csv, period_column: year",
            "m.csv",
            "year,n\n2023,1\n",
            "year,n\n2023,1\n0024-01-01,2\n",
        ),
        (
            "periods: none, file: 'in/*.csv', key: [id], resubmitted: last",
            "a.csv",
            "id,n\nA,1\n",
            "id,n\nA,2\n",
        ),
        ("periods: none, file: in/m.csv", "m.csv", "id,n\nA,1\n", "id,n\nA,n/a\nB,2\n"),
    ],
    ids=["a lost period", "a stray date", "a late file that loses", "a stray value"],
)
def test_what_a_delivery_forces_is_not_refused_by_its_load(folder, send, entry, name, first, second):
    project = folder.model(
        f"periods: {{frequency: year, from: 2023, to: 2024}}\ndatasets: {{s: {{{entry}}}}}"
    )
    send("in/m.csv", first)
    file = folder.write(f"sent/{name}", second)
    with pytest.raises(DataError, match="--force"):
        project.deliver("s", file=file)
    project.deliver("s", file=file, force=True)
    assert project.update().failed == []
