"""Collections that are late, and the one mail about each."""

from datetime import datetime

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.periods.period import period_of
from mspp_dagster.model.selection import select_collections
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import Notice, command
from mspp_dagster.work.journal.builds import read_noted
from mspp_dagster.work.journal.ledger import Ledger
from mspp_dagster.work.running.leases import now

_LISTED = 100


def due_time(model: Model, collection: Collection) -> datetime | None:
    """When a collection's deadline falls. None if its dataset has no deadline."""
    return model.due_time(model.datasets[collection.dataset], period_of(collection.period))


def is_overdue(model: Model, board: Board, collection: Collection, moment: datetime) -> bool:
    """Whether a collection is still awaited after its deadline.

    A correction to a period that was delivered does not make it late again.
    """
    if model.datasets[collection.dataset].deadline is None:
        return False
    head, writer = board.heads.get(collection), board.writer(collection)
    if isinstance(writer, ProcessItem) and writer.expected.excuse(collection) is not None:
        return False
    is_awaited = head is None or (isinstance(writer, ProcessItem) and writer.expected.is_awaited_again(head))
    return is_awaited and (due := due_time(model, collection)) is not None and due <= moment


def remind(model: Model, ledger: Ledger) -> list[Collection]:
    """Queue a mail for the collections that have become overdue, one per recipient. Returns them."""
    dated = [name for name, dataset in model.datasets.items() if dataset.deadline is not None]
    moment = now()
    late = {
        collection: recipients
        for collection in (select_collections(model, dated, None) if dated else ())
        if is_overdue(model, ledger.board, collection, moment)
        and (recipients := _recipients(model, collection))
    }
    with ledger.repository.reading() as connection:
        if not late or late.keys() <= read_noted(connection, "overdue"):
            return []
    with ledger.transaction() as changes:
        told = changes.noted("overdue")
        new = [
            collection
            for collection in late
            if collection not in told and is_overdue(model, ledger.board, collection, moment)
        ]
        for collection in new:
            changes.note(None, "overdue", collection)
        for recipient in dict.fromkeys(address for collection in new for address in late[collection]):
            changes.queue(
                _notice(model, recipient, [overdue for overdue in new if recipient in late[overdue]])
            )
    return new


def _recipients(model: Model, collection: Collection) -> list[str]:
    writer = model.writer(collection.dataset, period_of(collection.period))
    return [*model.datasets[collection.dataset].owners, *(writer.notify if writer else ())]


def _notice(model: Model, recipient: str, late: list[Collection]) -> Notice:
    subject = f"{late[0]} is overdue" if len(late) == 1 else f"{len(late):,} collections are overdue"
    lines = [
        f"{collection} was due on {due_time(model, collection):%Y-%m-%d at %H:%M %Z}."
        for collection in late[:_LISTED]
    ]
    if len(late) > _LISTED:
        lines.append("mspp status shows the rest.")
    lines += ["", f"For the cause: {command('why', *late[0])}"]
    return Notice(recipient, f"[{model.name}] {subject}", "\n".join(lines))
