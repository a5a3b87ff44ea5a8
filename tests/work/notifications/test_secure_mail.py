"""Mail to a real SMTP server that wants encryption and a login."""

import json

import pytest

from tests.servers import make_certificate

pytestmark = [
    pytest.mark.parametrize("security", ["starttls", "tls"]),
    # aiosmtpd does not count implicit TLS as encryption, and warns of a login without it.
    pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS"),
]

MODEL = """
datasets: {one: {}}
processes: {make: {writes: one, sql: SELECT 1 AS n, notify: team@example.org}}
"""


@pytest.fixture
def send(folder, mail_server, security, tmp_path, monkeypatch):
    """Starts the server, runs a process that notifies, and returns the messages that are still waiting."""

    def sending(password=mail_server.password, is_trusted=True, name="IP:127.0.0.1", **options):
        certificate, context = make_certificate(tmp_path, name)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate if is_trusted else make_certificate(tmp_path)[0]))
        settings = mail_server.settings | {"user": "mspp", "password": password}
        if security == "tls":
            mail_server.start(ssl_context=context, auth_required=True, **options)
            settings["security"] = "tls"
        else:  # With a user, that is the default.
            mail_server.start(tls_context=context, require_starttls=True, auth_required=True, **options)
        assert folder.model(MODEL, mail=settings).update().failed == []
        return folder.project.outbox()

    return sending


@pytest.mark.parametrize("not_offered", ["PLAIN", "LOGIN"])
def test_mail_is_sent_with_the_right_password(send, mail_server, not_offered):
    assert send(auth_exclude_mechanism=[not_offered]) == []
    assert [mail["Subject"] for mail in mail_server.received] == ["[project] make finished"]
    assert mail_server.logins == 1


@pytest.mark.parametrize("not_offered", ["PLAIN", "LOGIN"])
def test_a_password_may_have_letters_outside_ascii(send, mail_server, not_offered):
    mail_server.password = "zażółć gęślą"
    assert send(mail_server.password, auth_exclude_mechanism=[not_offered]) == []
    assert len(mail_server.received) == 1


@pytest.mark.parametrize("wrong", ["mistyped", "mistypedż"])
def test_a_wrong_password_keeps_the_mail_until_it_is_mended(send, folder, mail_server, wrong):
    (waiting,) = send(wrong)
    assert ("535" in waiting.error, "mistyped" in waiting.error, mail_server.received) == (True, False, [])
    folder.edit(json.dumps(wrong), mail_server.password)
    folder.project.update()
    assert (len(mail_server.received), folder.project.outbox()) == (1, [])


@pytest.mark.parametrize("fault", [{"is_trusted": False}, {"name": "DNS:mail.example.org"}], ids=str)
def test_a_server_with_a_wrong_certificate_gets_neither_password_nor_mail(send, mail_server, fault):
    (waiting,) = send(**fault)
    assert (mail_server.logins, mail_server.received) == (0, [])
    assert "its certificate is not trusted" in waiting.error
    assert "SSL_CERT_FILE" in waiting.error
