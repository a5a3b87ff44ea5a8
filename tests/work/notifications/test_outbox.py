from datetime import UTC, datetime, timedelta

import time_machine

from tests.site import names

MODEL = """
name: census
datasets: {source: {file: source.csv}, inverse: {}}
processes:
  invert:
    title: "Odwróć\\nBcc: spy@example.org"
    reads: [source]
    writes: [inverse]
    sql: SELECT 1 / n AS x FROM source
    notify: [team@example.org]
"""


def test_a_finished_run_and_a_failed_one_are_each_mailed_once(site, mail_server):
    project = site.model(MODEL, mail=mail_server.start().settings)
    for number in (1, 1, 0):
        site.write("source.csv", f"n\n{number}\n")
        project.update()
    finished, failed = mail_server.received
    assert (finished["To"], finished["Subject"], finished["Bcc"]) == (
        "team@example.org",
        "[census] invert finished",
        None,
    )
    assert "Odwróć" in finished.get_content()
    assert "inverse: new version 1" in finished.get_content()
    assert (failed["Subject"], "column x holds ..." in failed.get_content()) == (
        "[census] invert failed",
        True,
    )
    assert project.outbox() == []


def test_mail_waits_for_settings_and_then_for_the_server(site, mail_server):
    site.write("source.csv", "n\n1\n")
    project = site.model(MODEL)
    assert names(project.update().ran) == ["invert", "load_source"]
    assert [message.attempts for message in project.outbox()] == [0]

    site.model(MODEL, mail=mail_server.settings)
    down = site.cli("update")
    assert (down.code, "could not be delivered: 1" in down.err) == (0, True)

    mail_server.start()
    project.update()
    project.update()
    assert (len(mail_server.received), project.outbox()) == (1, [])


def test_a_refused_address_does_not_hold_up_the_others(site, mail_server):
    site.write("source.csv", "n\n1\n")
    project = site.model(
        MODEL.replace("[team@", "[unknown@example.org, team@"), mail=mail_server.start().settings
    )
    project.update()
    assert [mail["To"] for mail in mail_server.received] == ["team@example.org"]
    assert "No such mailbox" in project.outbox()[0].error


def test_a_password_is_not_sent_to_a_server_without_encryption(folder, mail_server):
    folder.write("source.csv", "n\n1\n")
    project = folder.model(MODEL, mail=mail_server.start().settings | {"user": "mspp", "password": "secret"})
    project.update()
    assert ("STARTTLS" in project.outbox()[0].error, mail_server.received) == (True, [])


def test_commands_that_send_at_the_same_time_send_each_mail_once(site, mail_server):
    model = """
        periods: {frequency: month, from: 2020-01, to: 2021-12}
        datasets: {one: {}}
        processes: {make: {writes: [one], sql: SELECT 1 AS n, notify: team@example.org}}
    """
    site.model(model).update()
    site.model(model, mail=mail_server.start().settings)
    for sender in [site.spawn("outbox", "--send") for _ in range(2)]:
        sender.communicate()
    assert len({mail["Subject"] for mail in mail_server.received}) == len(mail_server.received) == 24


def notifying(site, mail_server, recipients, **mail):
    site.write("source.csv", "n\n1\n")
    model = MODEL.replace("team@example.org]", ", ".join(f"{name}@example.org" for name in recipients) + "]")
    return site.model(model, mail=mail_server.start().settings | mail)


def test_a_final_refusal_is_not_repeated_unless_a_person_asks(site, mail_server):
    project = notifying(site, mail_server, ["unknown"])
    for _ in range(3):
        project.update()
    (message,) = project.outbox()
    assert (message.state, message.attempts, project.outbox(send=True)[0].attempts) == ("refused", 1, 2)
    assert project.outbox(drop=[message.id, message.id]) == []
    assert [event.event for event in project.history(last=1)] == ["message dropped"]


def test_dropping_what_is_not_waiting_is_an_error_and_drops_nothing(folder, mail_server):
    project = notifying(folder, mail_server, ["team", "unknown"])
    project.update()
    for wrong, cause in (("1", "delivered already"), ("3", "no message 3"), ("9" * 30, "no message")):
        result = folder.cli("outbox", "--drop", "2", "--drop", wrong)
        assert (result.code, cause in result.err, len(project.outbox())) == (2, True, 1)


def test_mail_that_is_put_off_or_breaks_the_connection_holds_up_no_other(folder, mail_server):
    project = notifying(folder, mail_server, ["later", "hangup", "team"])
    project.update()
    assert [mail["To"] for mail in mail_server.received] == ["team@example.org"]
    assert [(message.state, bool(message.retry_at)) for message in project.outbox()] == [
        ("waiting", True)
    ] * 2


def test_a_refused_login_is_not_repeated_until_time_has_passed_or_the_settings_change(folder, mail_server):
    login = {"security": "none", "user": "mspp", "password": "wrong"}
    project = notifying(folder, mail_server, ["team"], **login)
    project.update()
    tries = mail_server.logins
    folder.write("source.csv", "n\n2\n")
    project.update()
    assert (tries > 0, mail_server.logins, "535" in project.outbox()[0].error) == (True, tries, True)
    with time_machine.travel(datetime.now(UTC) + timedelta(minutes=16)):
        project.update()
    assert mail_server.logins == 2 * tries
    folder.edit("wrong", mail_server.password)
    project.update()
    assert (len(mail_server.received), project.outbox()) == (2, [])
