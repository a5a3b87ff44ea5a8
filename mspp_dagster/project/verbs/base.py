"""What a project's verbs need of it."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from mspp_dagster.model.definitions import Model
from mspp_dagster.project.session import Session
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.history import History

if TYPE_CHECKING:
    from mspp_dagster.engines.engine import Engine


class Verbs(ABC):
    """The base of each group of verbs that `Project` inherits. It declares what they need of the project."""

    root: Path
    actor: Actor

    @abstractmethod
    def model(self) -> Model:
        """The model as it is on disk now. A wrong one raises ModelError."""

    @abstractmethod
    def session(self) -> Session:
        """A session on the present model, for one verb."""

    @abstractmethod
    def reader(self, store: Store) -> "Engine":
        """The query engine that reads stored files for the verbs. It stays open until the project closes."""

    @abstractmethod
    def _repository(self, model: Model) -> Repository: ...

    @abstractmethod
    def _history(self, model: Model) -> History: ...
