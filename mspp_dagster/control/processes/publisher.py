"""Writes queued publications to their tables, if they are still fit to leave."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.control.processes.publications import CANCELLED, PublicationOrder
from mspp_dagster.errors import RunError
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.periods.period import has_period, period_of, public_period
from mspp_dagster.storage.destinations import destination_of
from mspp_dagster.work.journal.ledger import Ledger
from mspp_dagster.work.notifications.outbox import CancelledError, Message, UndeliveredError, end_message
from mspp_dagster.work.running.reports import WaitingWork


class Publisher:
    """The outbox's channel to tables."""

    def __init__(self, plan: Plan, ledger: Callable[[], Ledger]) -> None:
        self._plan = plan
        self._ledger = ledger
        self._unreachable: dict[str, str] = {}
        self.cancelled: list[WaitingWork] = []
        """The publications that were no longer fit to leave."""

    @contextmanager
    def connect(self) -> Iterator[Callable[[Message], None]]:
        """Give the outbox the function that publishes one message. Each opens its own connection."""
        yield self._send

    def _send(self, message: Message) -> None:
        order = PublicationOrder.of(message)
        self._require_fit(message, order)
        if barred := self._plan.barred_from(order.connection):
            raise UndeliveredError(f"It stays here, since {barred}.")
        if order.connection in self._unreachable:
            raise UndeliveredError(self._unreachable[order.connection])
        self._write(order, before_commit=lambda: self._require_fit(message, order))

    def _require_fit(self, message: Message, order: PublicationOrder) -> None:
        """Cancel a message whose process could not run now as it did. The process is then due again."""
        ledger = self._ledger()
        ledger.catch_up()
        item = self._item(order)
        if (reason := self._unfitness(order, item, ledger)) is None:
            return
        with ledger.transaction() as changes:
            head = ledger.board.heads.get(item.build_keys[0]) if item else None
            is_latest = head is not None and head.sources.get(order.collection) == order.version
            end_message(changes, message.id, "cancelled", f"It was cancelled, since {reason}.")
            changes.note(
                None,
                CANCELLED,
                order.collection,
                version=order.version,
                to=message.recipient,
                reason=reason,
                build=head.run if head and is_latest and self._goes_where_it_did(order, item) else None,
            )
        text = f"{message.subject} was not published to {message.recipient}, since {reason}"
        self.cancelled.append(WaitingWork(order.process, public_period(order.run_period), text))
        raise CancelledError(text)

    def _item(self, order: PublicationOrder) -> ProcessItem | None:
        process = self._plan.model.processes.get(order.process)
        if process is None or process.publish is None:
            return None
        if has_period(process.periods, period := period_of(order.run_period)):
            return self._plan.item(process, period)
        return None

    def _unfitness(self, order: PublicationOrder, item: ProcessItem | None, ledger: Ledger) -> str | None:
        if item is None or order.collection not in item.inputs:
            return f"{order.process} no longer publishes it"
        if not self._goes_where_it_did(order, item):
            return f"{order.process} now publishes elsewhere"
        present = ledger.board.source_versions(item)[order.collection]
        if present != order.version:
            return f"version {present} has replaced it"
        return next((obstacle.reason for obstacle in item.conditions.unmet_after_run(ledger.board)), None)

    def _goes_where_it_did(self, order: PublicationOrder, item: ProcessItem | None) -> bool:
        where = item.process.publish if item else None
        if where is None:
            return False
        destination = order.destination or self._plan.first_destinations.get(order.connection)
        return (where.connection, where.table, where.period_column) == (
            order.connection,
            order.table,
            order.period_column,
        ) and destination in (None, "", destination_of(self._plan.model, where.connection))

    def _write(self, order: PublicationOrder, before_commit: Callable[[], None]) -> None:
        from mspp_dagster.engines.engine import Engine, Table, explained
        from mspp_dagster.engines.rows import Rows
        from mspp_dagster.formats.databases.connections import Database
        from mspp_dagster.formats.databases.publishing import Publication, publish

        model, history, store = self._plan.model, self._plan.history, self._ledger().store
        assert history is not None
        versions = history.versions(order.dataset)[order.collection]
        content, source = (
            versions[order.version - 1].content,
            f"{history.repository.identity} {order.dataset}",
        )
        what = Publication(
            order.table, order.period_column, order.period, source, order.version, len(versions)
        )
        if not store.is_intact(content):
            raise UndeliveredError(f"The stored file of {order.collection} no longer matches its checksum.")
        connected = False
        try:
            with (
                TemporaryDirectory(dir=store.folder) as scratch,
                closing(Engine(Path(scratch), share=share_of(model.settings))) as engine,
                explained(),
            ):
                rows = Rows(engine, engine.select(Table.of(store, [("", content)])))
                with Database.named(order.connection, model).connect() as connection:
                    connected = True
                    publish(connection, what, rows, Path(scratch))
                    before_commit()  # Writing a large table takes a while.
                    connection.commit()
        except RunError as error:
            if not connected:  # Waiting out the timeout once is enough.
                self._unreachable[order.connection] = str(error)
            raise
