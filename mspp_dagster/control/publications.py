"""Publishing a collection to a table.

It goes through the outbox, since that write cannot be rolled back with ours.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.errors import RunError, StorageError
from mspp_dagster.model.definitions import Collection, Model, Process
from mspp_dagster.model.memory import share_of
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.work.history import History
from mspp_dagster.work.items import Notice
from mspp_dagster.work.jobs import Ending
from mspp_dagster.work.outbox import Message, UndeliveredError
from mspp_dagster.work.reports import Waiting

CHANNEL = "table"


def publication_notices(process: Process, ending: Ending) -> list[Notice]:
    if process.publish is None or ending.state != "done":
        return []
    where = process.publish
    return [
        Notice(
            f"{where.connection}: {where.table}",
            f"{source}, version {version}",
            json.dumps(
                {**where.model_dump(), **source._asdict(), "version": version, "process": process.name}
            ),
            CHANNEL,
        )
        for source, version in ending.run.sources.items()
    ]


def waiting_publications(messages: Iterable[Message]) -> Iterator[Waiting]:
    for message in (one for one in messages if one.channel == CHANNEL):
        order = json.loads(message.body)
        reason = (
            f"{message.subject} has not reached {message.recipient}: {message.error or 'it is on its way'}"
        )
        yield Waiting(order["process"], order["period"] or None, reason.rstrip("."), "mspp outbox --send")


@contextmanager
def table_channel(model: Model, repository: Repository) -> Iterator[Callable[[Message], None]]:
    from mspp_dagster.storage.databases.connections import Database
    from mspp_dagster.storage.databases.publishing import Publication, publish
    from mspp_dagster.storage.engine import Engine, Table, explained
    from mspp_dagster.storage.rows import Rows

    store, down = Store.of(model), dict[str, str]()

    def send(message: Message) -> None:
        order = json.loads(message.body)
        name, collection = order["connection"], Collection(order["dataset"], order["period"])
        if name not in model.settings.connections or name in down:
            raise UndeliveredError(down.get(name, f"The connection {name} is no longer in the settings."))
        versions = History(repository).versions(collection.dataset)[collection]
        content, source = (
            versions[order["version"] - 1].content,
            f"{repository.identity} {collection.dataset}",
        )
        what = Publication(
            order["table"], order["period_column"], collection.period, source, order["version"], len(versions)
        )
        database, connected = Database.named(name, model), False
        try:
            is_intact = store.is_intact(content)
        except StorageError as error:
            raise UndeliveredError(str(error)) from error
        if not is_intact:
            raise UndeliveredError(f"The stored file of {collection} no longer matches its checksum.")
        try:
            with (
                TemporaryDirectory(dir=store.folder) as scratch,
                closing(Engine(Path(scratch), share=share_of(model.settings))) as engine,
                explained(),
            ):
                rows = Rows(engine, engine.select(Table.of(store, [("", content)])))
                with database.connect() as connection:
                    connected = True
                    publish(connection, what, rows, Path(scratch))
                    connection.commit()
        except RunError as error:
            if not connected:  # Waiting out the timeout once is enough.
                down[name] = str(error)
            raise UndeliveredError(str(error)) from error

    yield send
