"""Copies the data in the state folder to the shared store that the settings now name."""

from contextlib import closing

from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.backends import FolderBackend, StoredFile
from mspp_dagster.storage.files.durability import PARTIAL
from mspp_dagster.storage.opening import home_here, note_shared_home
from mspp_dagster.storage.repository import Repository, has_sqlite_history
from mspp_dagster.storage.store import DATA, PAIRED, Store
from mspp_dagster.upkeep.contents import RepositoryContents
from mspp_dagster.upkeep.verifying import wanted_files
from mspp_dagster.work.journal.maintenance import require_idle


def move_data(model: Model, store: Store) -> int | None:
    """Copy the local data to the shared store.

    Returns how many files it copied, or None if the store has the repository's data already.
    """
    local, copied = FolderBackend(store.folder), set[StoredFile]()

    def copy_the_rest() -> None:
        for file in set(local.files(f"{DATA}/")) - copied:
            if not file.name.endswith(PARTIAL):
                store.put(file.name.removeprefix(f"{DATA}/"), store.folder / file.name)
                copied.add(file)

    database = None if has_sqlite_history(store.folder) else model.settings.repository
    with closing(Repository(store.folder, database, paired=False)) as repository:
        marker = PAIRED + repository.identity
        if store.is_paired(repository.identity):
            return _catch_up(repository, store, local) or None
        lacks_files = repository.is_used() and not any(local.files(f"{DATA}/"))
        if not (repository.is_sqlite or local.has(marker)) or lacks_files:
            raise UsageError(
                f"There is nothing to move: {store.folder} does not hold this repository's data."
            )
        store.prepare_for({repository.identity})
        store.claim_for(home_here(model))
        copy_the_rest()  # It can take hours, for which no transaction may stay open.
        with repository.writing() as connection:
            require_idle(connection)
            copy_the_rest()
            note_shared_home(model, connection)
            store.pair(repository.identity)
            local.remove(marker)  # Whoever still has the old settings is refused from now on.
    return len(copied)


def _catch_up(repository: Repository, store: Store, local: FolderBackend) -> int:
    """A project that left the store and comes back has files that the store lacks."""
    here = {file.name.removeprefix(f"{DATA}/") for file in local.files(f"{DATA}/")}
    with repository.reading() as connection:
        require_idle(connection)
        wanted = wanted_files(RepositoryContents(connection), here)
    lacking = (wanted.keys() & here) - {file.name for file in store.files()}
    for name in lacking:
        store.put(name, store.folder / DATA / name)
    local.remove(PAIRED + repository.identity)
    return len(lacking)
