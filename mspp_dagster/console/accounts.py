"""The server's accounts, in whichever repository the project uses now."""

import threading
from contextlib import suppress

from mspp_dagster.access.accounts import Accounts
from mspp_dagster.errors import ModelError, StorageError, UsageError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.project.cache import ProjectCache
from mspp_dagster.project.last_good_model import storage_model
from mspp_dagster.work.items import Actor


class CurrentAccounts:
    """Gives the accounts of the project's present repository.

    It follows a change of that, so that a user removed after a move is locked out at once.
    """

    def __init__(self, project_cache: ProjectCache, model: Model) -> None:
        self._project_cache = project_cache
        self._model = model
        self._settled_on = model.files.find(MODEL_FILE)
        self._following = threading.Lock()

    def __call__(self) -> Accounts:
        """Raises StorageError if the repository has been moved, and the settings do not say where to."""
        with self._following:
            # After a wrong edit the last repository stays, so that an engineer can log in and mend it.
            with suppress(ModelError, StorageError, UsageError, OSError):
                if (text := (self._project_cache.root / MODEL_FILE).read_bytes()) != self._settled_on:
                    self._follow(text)
            model = self._model
        return Accounts(model, self._project_cache.repository(model), Actor.local())

    def _follow(self, text: bytes) -> None:
        model = storage_model(self._project_cache.root)
        self._project_cache.repository(model)
        self._model, self._settled_on = model, text
