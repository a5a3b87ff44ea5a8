"""What a project's verbs need of it."""

from abc import ABC, abstractmethod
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
    actor: Actor

    @abstractmethod
    def model(self) -> Model: ...

    @abstractmethod
    def session(self) -> Session: ...

    @abstractmethod
    def reader(self, store: Store) -> "Engine": ...

    @abstractmethod
    def _repository(self, model: Model) -> Repository: ...

    @abstractmethod
    def _history(self, model: Model) -> History: ...
