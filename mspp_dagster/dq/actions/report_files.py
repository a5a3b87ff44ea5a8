"""The outbox's channel for `report` actions. A message's recipient is the file's name."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from mspp_dagster.dq.assessment.details import Details
from mspp_dagster.dq.assessment.stored import read_assessment
from mspp_dagster.dq.catalogue import as_defined
from mspp_dagster.dq.reports.report_page import report_page
from mspp_dagster.dq.reports.reporting import Assessed
from mspp_dagster.engines.engine import Engine
from mspp_dagster.errors import RunError, StorageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.memory import share_of
from mspp_dagster.storage.opening import open_store
from mspp_dagster.storage.own_files import require_own
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.notifications.outbox import Message, UndeliveredError


@contextmanager
def report_channel(model: Model, repository: Repository) -> Iterator[Callable[[Message], None]]:
    """Give the function that writes a message's assessment to its file as an HTML report."""
    store = open_store(model)

    def send(message: Message) -> None:
        with repository.reading() as connection:
            stored = read_assessment(connection, json.loads(message.body)["assessment"])
            subject = as_defined(model, connection, stored.subject, stored.definition)
        path = model.root / message.recipient
        require_own(model, repository, path)
        try:
            page = report_page(
                message.subject, [(Assessed(subject, stored, None), Details(engine, store, stored.outcome))]
            )
            if not path.parent.is_dir():
                path.parent.mkdir()
                (path.parent / ".gitignore").write_text("*\n")  # A report shows records.
            with path.open("w", encoding="utf-8") as file:
                file.write(page)
                file.flush()
                os.fsync(file.fileno())
        except (RunError, StorageError, OSError) as error:
            raise UndeliveredError(f"The report cannot be written: {error}") from error

    with closing(Engine(store.folder, share=share_of(model.settings))) as engine:
        yield send
