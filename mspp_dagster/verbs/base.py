"""What a project's verbs need of it."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from mspp_dagster.session import Session
from mspp_dagster.storage.store import Store

if TYPE_CHECKING:
    from mspp_dagster.storage.engine import Engine


class Verbs(ABC):
    @abstractmethod
    def session(self) -> Session: ...

    @abstractmethod
    def reader(self, store: Store) -> "Engine": ...
