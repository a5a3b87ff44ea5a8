"""Makes sure that the delivery which a person accepts is the one that they saw."""

import hashlib
from collections.abc import Sequence

from mspp_dagster.control.feeds.files import FileFeed
from mspp_dagster.control.intake.uploads import Destination
from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.errors import RefusedError
from mspp_dagster.model.statuses import WAIVER
from mspp_dagster.work.confirming import Facts
from mspp_dagster.work.due.board import Board


def delivery_mark(items: Sequence[ProcessItem]) -> str:
    """A short text for a form to carry, which changes whenever anything is delivered for these loads."""
    stamps = "\n".join(item.expected.stamp() for item in items)
    return hashlib.sha256(stamps.encode(errors="backslashreplace")).hexdigest()[:24]


def require_same_delivery(items: Sequence[ProcessItem], mark: str | None) -> None:
    """Raise RefusedError if anything has been delivered since `mark` was made. Without a mark, all passes."""
    if mark is not None and mark != delivery_mark(items):
        raise RefusedError("Another delivery has arrived since the page was shown. Look at it first.")


def delivered_facts(plan: Plan, board: Board, goal: Destination) -> Facts:
    """What an upload would replace or join: the versions in place, their waivers, and the files there."""
    facts = {f"The version of {target}": str(board.version(target) or "none") for target in goal.collections}
    for target in goal.collections:
        if waivers := sum(status.startswith(WAIVER) for status in board.statuses(target)):
            facts[f"The number of waivers on {target}"] = str(waivers)
    for target in goal.collections[:1]:  # They all have the same files.
        loader = plan.writer(target)
        feed = loader.expected.feeds().get(target) if loader else None
        if isinstance(feed, FileFeed):
            for name, digest in feed.members(target).items():
                facts[f"The file {name}"] = f"one with the checksum {digest[:12]}"
    return facts
