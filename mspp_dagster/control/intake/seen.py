"""Makes sure that the delivery which a person accepts is the one that they saw."""

import hashlib
from collections.abc import Sequence

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.errors import RefusedError


def delivery_mark(items: Sequence[ProcessItem]) -> str:
    """A short text for a form to carry, which changes whenever anything is delivered for these loads."""
    stamps = "\n".join(item.expected.stamp() for item in items)
    return hashlib.sha256(stamps.encode(errors="backslashreplace")).hexdigest()[:24]


def require_same_delivery(items: Sequence[ProcessItem], mark: str | None) -> None:
    """Raise RefusedError if anything has been delivered since `mark` was made. Without a mark, all passes."""
    if mark is not None and mark != delivery_mark(items):
        raise RefusedError("Another delivery has arrived since the page was shown. Look at it first.")
