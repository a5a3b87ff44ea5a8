"""Opens a project's repository, having checked that it is the one that goes with its store."""

from mspp_dagster.errors import StorageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store


def open_repository(model: Model) -> Repository:
    store = Store.of(model)
    repository = Repository(store.folder, model.settings.repository, paired=not store.is_shared)
    try:
        if store.is_shared and not store.is_paired(repository.identity):
            _pair(repository, store)
    except BaseException:
        repository.close()
        raise
    return repository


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
