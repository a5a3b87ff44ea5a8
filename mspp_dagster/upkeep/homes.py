"""Which folder is the project's home after a restore."""

from collections.abc import Sequence
from dataclasses import replace

from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.home import Home
from mspp_dagster.storage.opening import home_here
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.present_state import PresentState

_UNKNOWN = Home("another place", inode=-1, machine="")
"""The folder of a project that an earlier release keeps in a shared store."""


def home_after_restore(
    model: Model, store: Store, present: Sequence[PresentState], backup: PresentState
) -> Home:
    """The home that the restored repository is to record.

    A restore in place keeps the home. Anywhere else, the folder is a copy until it is adopted. `present` is
    what the restore replaces. Where the result is another folder, the store is that one's.
    """
    here, of_store = home_here(model), store.home()
    # A repository without a home is from an earlier release, and its home is the first folder to open it.
    replaced = (state.home or here for state in present if state.identity == backup.identity)
    # Since the backup was made, its folder may have been deleted and a new one given the same inode.
    of_backup = backup.home if backup.home and backup.home.path == here.path else None
    known = of_store or next(replaced, of_backup)
    if known is not None and known.is_at(model.root):
        return replace(here, adopted=known.adopted)
    if store.is_shared and store.is_paired(backup.identity):
        return known or _UNKNOWN
    return of_store or replace(here, adopted=False)
