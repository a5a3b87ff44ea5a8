"""Opens a project's store and repository, checks that they go together, and knows the project's home."""

import json
from dataclasses import replace

import sqlalchemy as sa

from mspp_dagster.errors import StorageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.destinations import destination_of
from mspp_dagster.storage.home import Home, read_home, refusal, write_home
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import state
from mspp_dagster.storage.store import COPIES, STATE_FOLDER, Store, state_folder
from mspp_dagster.storage.used_copies import record_copies


def open_store(model: Model) -> Store:
    """The project's store, wherever its settings put it."""
    if model.settings.store is None:
        return Store(model.root)
    from mspp_dagster.storage.shared.store import SharedStore

    return SharedStore(model.root, model.settings.store, model.settings.repository)


def open_repository(model: Model, without_data: bool = False) -> Repository:
    """The project's repository. A copy of the project's folder can only read one that it shares.

    With `without_data`, the data that a PostgreSQL repository describes need not be in the state folder.
    """
    store = open_store(model)
    repository = Repository(
        store.folder, model.settings.repository, paired=not (store.is_shared or without_data)
    )
    try:
        if without_data and not repository.is_used():
            repository.require_none_left_in(store.folder)
        if store.is_shared and not store.is_paired(repository.identity):
            _pair(repository, store)
        if not _is_worker(model):
            _note_home(model, repository, store)
        guard_writes(model, repository)
    except BaseException:
        repository.close()
        raise
    return repository


def guard_writes(model: Model, repository: Repository) -> None:
    """Refuse from now on the writes of a copy of the project's folder, if it shares storage."""
    if shares_storage(model) and not _is_worker(model):
        repository.only_home_writes(model.root)


def present_destinations(model: Model) -> str:
    """Where each connection leads, as JSON.

    Publications from before format 0007 did not record where they went. It was where they go now.
    """
    return json.dumps({name: destination_of(model, name) for name in model.settings.connections})


def shares_storage(model: Model) -> bool:
    """Whether a copy of the project's folder would use the same repository or store as the original."""
    is_inside = (model.root / STATE_FOLDER).resolve().is_relative_to(model.root)
    return not _is_on_one_machine(model) or not is_inside


def home_here(model: Model) -> Home:
    """The record that would make this project's folder its home."""
    return Home.at(model.root, _is_on_one_machine(model))


def note_shared_home(model: Model, connection: sa.Connection) -> None:
    """Record the home afresh after a move, since other machines may now mount its folder."""
    if read_home(connection) is not None:
        write_home(connection, home_here(model))


def why_not_home(model: Model, repository: Repository) -> str | None:
    """Why this folder may not write outside itself, as part of a sentence. None for the project's home."""
    with repository.reading() as connection:
        home = read_home(connection)
    return None if home is None or _is_worker(model) else home.why_not(model.root)


def require_home(model: Model, repository: Repository, what: str) -> None:
    """Refuse a write to `what`, something outside the folder, unless this is the project's home."""
    if reason := why_not_home(model, repository):
        raise refusal(reason, what)


def _is_on_one_machine(model: Model) -> bool:
    return model.settings.repository is None and model.settings.store is None


def _is_worker(model: Model) -> bool:
    """Whether this process is a worker, with a state folder of its own.

    A worker has shown, for each run, that it sees the very folder of the server.
    """
    return state_folder(model.root) != model.root / STATE_FOLDER


def _note_home(model: Model, repository: Repository, store: Store) -> None:
    """Record the home, or its new path.

    The first folder to open a repository is its home, and keeps that under a new name.
    """
    with repository.reading() as connection:
        home = read_home(connection)
    if home is None:
        destinations = present_destinations(model) if repository.is_used() else "{}"
        store.claim_for(here := home_here(model))
        # Earlier formats did not record the copies of used files. Those that are there count from now on.
        copies = [file.name for file in store.files(COPIES)] if repository.is_used() else []
        with repository.bookkeeping() as connection:
            record_copies(connection, copies)
            first = sa.update(state).where(state.c.home.is_(None))
            connection.execute(first.values(home=here.as_json(), first_destinations=destinations))
    elif home.path != str(model.root) and home.is_at(model.root):
        with repository.bookkeeping() as connection:
            if read_home(connection) == home:
                write_home(connection, replace(home, path=str(model.root)))


def _pair(repository: Repository, store: Store) -> None:
    if not repository.is_used():
        repository.require_none_left_in(store.folder)
        store.prepare_for({repository.identity})
        store.pair(repository.identity)
    elif not store.is_paired(repository.identity):  # Another machine may have started meanwhile.
        raise StorageError(
            f"The repository describes data that is not in the store {store}. "
            "Check settings.store, and that it is mounted.\n  If the data is still in .mspp: mspp move"
        )
