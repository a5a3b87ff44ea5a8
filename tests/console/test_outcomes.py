"""What the pages say after a skip, an audit, a correction and an export."""

import pytest

from tests.console.test_control_pages import submit, text
from tests.site import wait_until

MODEL = """
periods: {frequency: year, from: 2020, to: 2021}
datasets:
  pay: {file: "pay_{period}.csv", columns: {person: text, wage: integer}, key: person}
quality:
  visits:
    reads: pay
    dimensions:
      accuracy: {assess: {normal: [0.9, 1], critical: [0, 0.9]}}
"""
RECORD = "/quality/record?dataset=pay&period=2020&key.person=a"


@pytest.fixture
def running(folder, console):
    folder.write("pay_2020.csv", "person,wage\na,1\nb,2\n")
    folder.model(MODEL).update()
    return console(folder)


def test_a_skip_says_that_nothing_will_come_or_why_it_is_refused(running):
    client = running.client("operator")
    form = client.get("/datasets/pay/deliver?period=2021")
    refused = submit(running, client, form, "Skip it", period="2020", reason="The firm closed")
    assert (refused.status_code >= 400, "It is recorded" in text(refused)) == (True, False)
    said = text(submit(running, client, form, "Skip it", reason="The firm closed"))
    assert "It is recorded that nothing will come as the pay for 2021." in said


def test_an_audit_says_that_it_is_stored(running):
    client = running.client("operator")
    form = client.get("/quality/audit?name=visits&period=2020")
    said = text(submit(running, client, form, "Store the audit", **{"value.accuracy": "0.95"}))
    assert "The audit is stored" in said


def test_a_correction_and_its_withdrawal_each_say_what_was_done(running):
    client = running.client("operator")
    typed = {"new.wage": "5", "reason": "Mistyped"}
    said = text(submit(running, client, client.get(RECORD), "Save the correction", **typed))
    assert 'Corrected person=a: wage from "1" to "5".' in said
    said = text(submit(running, client, client.get(RECORD), "Withdraw", reason="It was right"))
    assert "The correction is withdrawn." in said


def test_an_export_of_data_that_went_out_of_date_says_why_it_is_refused(folder, running):
    client, asked = running.client("analyst"), {"period": "2020", "version": "1", "format": "csv"}
    folder.write("pay_2020.csv", "person,wage\na,1\nb,30\n")
    answer = client.post("/datasets/pay/download", data=asked)
    wait_until(lambda: all(task.over.is_set() for task in running.server_state.tasks.all()))
    assert "The export of pay for 2020 was refused, because:" in text(client.get(answer.url))
