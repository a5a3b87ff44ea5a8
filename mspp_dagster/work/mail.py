"""The outbox's mail channel."""

import smtplib
import ssl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from email.message import EmailMessage
from email.utils import format_datetime

from mspp_dagster.model.schema import MailEntry
from mspp_dagster.work.outbox import ChannelDownError, Message, UndeliveredError

_TIMEOUT = 15


@contextmanager
def mail_channel(settings: MailEntry, repository_identity: str) -> Iterator[Callable[[Message], None]]:
    def down(error: Exception) -> ChannelDownError:
        return ChannelDownError(f"The mail server {settings.host}:{settings.port} failed: {error}")

    def send(message: Message) -> None:
        try:
            server.send_message(_compose(message, settings.sender, repository_identity))
        except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError) as error:
            raise UndeliveredError(f"The mail server refused it: {error}") from error
        except OSError as error:
            raise down(error) from error

    security = settings.security or (
        "tls" if settings.port == 465 else "starttls" if settings.user else "none"
    )
    with ExitStack() as closing:
        try:
            # The name is given because looking it up can take seconds on a closed network.
            address = settings.host, settings.port, settings.sender.partition("@")[2]
            server = (
                smtplib.SMTP_SSL(*address, timeout=_TIMEOUT, context=ssl.create_default_context())
                if security == "tls"
                else smtplib.SMTP(*address, timeout=_TIMEOUT)
            )
            closing.callback(server.close)
            if security == "starttls":
                server.starttls(context=ssl.create_default_context())
            if settings.user:
                server.login(settings.user, settings.password)
        except (OSError, UnicodeError) as error:
            raise down(error) from error
        yield send
        with suppress(OSError):
            server.quit()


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
