"""The outbox's channel for chat and webhooks. A message's recipient is a name under `settings.channels`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from mspp_dagster.work.notifications.outbox import Message, UndeliveredError

CHAT, URGENT_CHAT = CHANNELS = ("chat", "urgent chat")


@contextmanager
def chat_channel(urls: Mapping[str, str]) -> Iterator[Callable[[Message], None]]:
    """A function that sends a message to the URL of its recipient, for the length of the block.

    A recipient that fails once is not tried again within it.
    """
    import apprise

    down: set[str] = set()

    def send(message: Message) -> None:
        # A URL holds a token, so no message repeats it.
        name, services = message.recipient, apprise.Apprise()
        if name not in urls:
            raise UndeliveredError(f"The channel {name} is no longer in the settings.")
        if not services.add(urls[name]):
            raise UndeliveredError(f"settings.channels.{name} is not a URL that Apprise knows.")
        tone = apprise.NotifyType.FAILURE if message.channel == URGENT_CHAT else apprise.NotifyType.WARNING
        if name in down or not services.notify(
            message.body, message.subject, tone, apprise.NotifyFormat.TEXT
        ):
            down.add(name)  # Waiting out the timeout once is enough.
            raise UndeliveredError(f"The channel {name} did not take it.")

    yield send
