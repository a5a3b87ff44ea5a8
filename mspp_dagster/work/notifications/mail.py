"""The outbox's mail channel."""

import hashlib
import smtplib
import ssl
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from email.message import EmailMessage
from email.utils import format_datetime
from functools import partial

from mspp_dagster.model.schema.model_file import MailEntry
from mspp_dagster.work.notifications.outbox import (
    Channel,
    ChannelDownError,
    DeferredError,
    LoginRefusedError,
    Message,
    RejectedError,
)

_TIMEOUT = 15
_MOST_BREAKS = 3
"""A server that breaks off over so many messages in a row is taken to be down."""
_TOO_LARGE = 552
_GO_ON, _LOGGED_IN = 334, 235


def mail_channel(settings: MailEntry, repository_identity: str) -> Channel:
    """The channel that sends through the mail server of the settings. It connects at the first message."""
    return Channel(
        partial(_sending, settings, repository_identity), partial(_short_hash, settings, repository_identity)
    )


@contextmanager
def _sending(settings: MailEntry, repository_identity: str) -> Iterator[Callable[[Message], None]]:
    server: smtplib.SMTP | None = None
    breaks = 0

    def send(message: Message) -> None:
        nonlocal server, breaks
        if breaks >= _MOST_BREAKS:
            raise ChannelDownError(_failure(settings, "it keeps closing the connection"))
        if server is None or server.sock is None:
            server = _connect(settings)
        try:
            server.send_message(_compose(message, settings.sender, repository_identity))
            breaks = 0
        except smtplib.SMTPRecipientsRefused as error:
            raise _refusal(*next(iter(error.recipients.values()))) from error
        except smtplib.SMTPResponseException as error:
            is_final = error.smtp_code >= 500 and error.smtp_code != _TOO_LARGE
            if isinstance(error, smtplib.SMTPSenderRefused) and is_final:  # That holds for every message.
                raise LoginRefusedError(_failure(settings, error)) from error
            raise _refusal(error.smtp_code, error.smtp_error) from error
        except (smtplib.SMTPNotSupportedError, ValueError) as error:
            raise RejectedError(f"It cannot be sent as mail: {error}") from error
        except OSError as error:
            server.close()
            breaks += 1
            raise DeferredError(_failure(settings, error)) from error

    try:
        yield send
    finally:
        if server is not None:
            with suppress(OSError):
                server.quit()
            server.close()


def _connect(settings: MailEntry) -> smtplib.SMTP:
    security = settings.security or (
        "tls" if settings.port == 465 else "starttls" if settings.user else "none"
    )
    # The name is given because looking it up can take seconds on a closed network.
    address = settings.host, settings.port, settings.sender.partition("@")[2]
    server: smtplib.SMTP | None = None
    try:
        if security == "tls":
            server = smtplib.SMTP_SSL(*address, timeout=_TIMEOUT, context=ssl.create_default_context())
        else:
            server = smtplib.SMTP(*address, timeout=_TIMEOUT)
        if security == "starttls":
            server.starttls(context=ssl.create_default_context())
        if settings.user:
            _log_in(server, settings.user, settings.password)
    except (OSError, UnicodeError) as error:
        if server is not None:
            server.close()
        is_refusal = isinstance(error, smtplib.SMTPAuthenticationError) or (
            isinstance(error, smtplib.SMTPResponseException) and error.smtp_code >= 500
        )
        raise (LoginRefusedError if is_refusal else ChannelDownError)(_failure(settings, error)) from error
    return server


def _log_in(server: smtplib.SMTP, user: str, password: str) -> None:
    """Log in, with UTF-8 where the name or the password needs it. smtplib itself sends only ASCII."""
    if (user + password).isascii():
        server.login(user, password)
        return
    server.ehlo_or_helo_if_needed()
    offered = server.esmtp_features.get("auth", "").upper().split()
    if "PLAIN" in offered:
        mechanism, answers = "PLAIN", [f"\0{user}\0{password}"]
    elif "LOGIN" in offered:
        mechanism, answers = "LOGIN", [user, password]
    else:
        raise smtplib.SMTPNotSupportedError("it offers no login that takes letters outside ASCII.")
    code, reply = server.docmd("AUTH", mechanism)
    for answer in answers:
        if code == _GO_ON:
            code, reply = server.docmd(b64encode(answer.encode()).decode())
    if code != _LOGGED_IN:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _failure(settings: MailEntry, cause: Exception | str) -> str:
    if isinstance(cause, smtplib.SMTPResponseException):
        cause = _reply(cause.smtp_code, cause.smtp_error)
    elif isinstance(cause, ssl.SSLCertVerificationError):
        cause = (
            f"its certificate is not trusted ({cause.verify_message.rstrip('.')}). Check settings.mail.host. "
            "For an authority of your own, name its certificate's file in the variable SSL_CERT_FILE."
        )
    return f"The mail server {settings.host}:{settings.port} failed: {cause}"


def _refusal(code: int, text: bytes | str) -> Exception:
    if code >= 500:
        return RejectedError(f"The mail server refused it: {_reply(code, text)}")
    return DeferredError(f"The mail server put it off: {_reply(code, text)}")


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


def _short_hash(settings: MailEntry, salt: str) -> str:
    """A hash that is enough to notice an edit of the settings, and too little to find the password from."""
    return hashlib.pbkdf2_hmac("sha256", settings.model_dump_json().encode(), salt.encode(), 10_000, 2).hex()


def _compose(message: Message, sender: str, repository_identity: str) -> EmailMessage:
    mail = EmailMessage()
    mail["From"] = sender
    mail["To"] = message.recipient
    mail["Subject"] = " ".join(message.subject.split())
    mail["Date"] = format_datetime(message.created)
    # With the time, since a repository that went back to a backup gives out its numbers again.
    mail["Message-ID"] = (
        f"<{message.id}.{message.created:%Y%m%d%H%M%S}.{repository_identity}@{sender.partition('@')[2]}>"
    )
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content(message.body, cte="quoted-printable")
    return mail
