"""The Python API. The CLI and Dagster call these verbs and hold no rules of their own."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Self

from mspp_dagster.errors import ModelError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.loading import load_model, project_root
from mspp_dagster.model.memory import share_of
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.browsing import BrowsingVerbs
from mspp_dagster.project.verbs.corrections import CorrectionVerbs
from mspp_dagster.project.verbs.history import HistoryVerbs
from mspp_dagster.project.verbs.releases import ReleaseVerbs
from mspp_dagster.project.verbs.running import RunningVerbs
from mspp_dagster.project.verbs.starting import StartingVerbs
from mspp_dagster.project.verbs.status import StatusVerbs
from mspp_dagster.project.verbs.upkeep import UpkeepVerbs
from mspp_dagster.storage.opening import open_repository
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Store
from mspp_dagster.upkeep.renames.pending import as_renamed
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.history import History
from mspp_dagster.work.running.observers import Observer

if TYPE_CHECKING:
    from mspp_dagster.access.accounts import Accounts
    from mspp_dagster.engines.engine import Engine
    from mspp_dagster.project.verbs.editing import Editor
    from mspp_dagster.project.verbs.events import Events
    from mspp_dagster.project.verbs.linkage import LinkageVerbs
    from mspp_dagster.project.verbs.quality_exchange import QualityVerbs


class Project(
    StartingVerbs,
    StatusVerbs,
    RunningVerbs,
    CorrectionVerbs,
    BrowsingVerbs,
    ReleaseVerbs,
    HistoryVerbs,
    UpkeepVerbs,
):
    """A folder with an `mspp.yaml`.

    Every verb reads the model and its files afresh, so an open project never answers from an old
    model. `period` takes what `-p` takes. A wrong model raises ModelError, wrong arguments raise
    UsageError, and failed or refused runs are listed in the returned report.
    """

    def __init__(self, root: Path, actor: Actor, observer: Observer) -> None:
        self.root = root
        self.actor = actor
        self.observer = observer
        self._repositories: dict[object, Repository] = {}
        self._engines: dict[int | None, Engine] = {}
        """The engines, by their share of memory. Rows that were handed out go on using an earlier one."""
        self._share: int | None = None

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        actor: Actor | None = None,
        observer: Observer | None = None,
        missing_ok: bool = False,
    ) -> Self:
        """The project in this folder. Without an actor, the local user acts and has every role.

        `missing_ok` takes a folder without an `mspp.yaml`, which `add` then creates.
        """
        root = Path(path).resolve() if missing_ok and Path(path).is_dir() else project_root(Path(path))
        return cls(root, actor or Actor.local(), observer or Observer())

    def close(self) -> None:
        """Close the repository and the query engines. Rows that were handed out can no longer be read."""
        while self._repositories:
            self._repositories.popitem()[1].close()
        while self._engines:
            self._engines.popitem()[1].close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def dq(self) -> "QualityVerbs":
        """Data quality: `project.dq.assess()`, `project.dq.report()` and so on."""
        from mspp_dagster.project.verbs.quality_exchange import QualityVerbs

        return QualityVerbs(self.session, self.reader)

    @property
    def linkage(self) -> "LinkageVerbs":
        """Which datasets link, and how well: `project.linkage.report()` and so on."""
        from mspp_dagster.project.verbs.linkage import LinkageVerbs

        return LinkageVerbs(self.model, self.session)

    @property
    def editor(self) -> "Editor":
        """The model's files as they are now, to propose changes to and save them."""
        from mspp_dagster.project.verbs.editing import Editor

        return Editor(self.root, self.model, self._session_on)

    @property
    def users(self) -> "Accounts":
        """The users of the console and the API. Locking one out must not wait for a broken model."""
        from mspp_dagster.access.accounts import Accounts
        from mspp_dagster.project.last_good_model import last_good_model

        try:
            model = self.model()
        except ModelError:
            if (working := last_good_model(self.root)) is None:
                raise
            model = working
        return Accounts(model, self._repository(model), self.actor)

    def model(self) -> Model:
        model = load_model(ModelFiles(self.root))
        self._share = share_of(model.settings)
        return model

    @property
    def events(self) -> "Events":
        """The process warehouse: `project.events.load()`, `project.events.report()` and so on."""
        from mspp_dagster.project.verbs.events import Events

        return Events(self.session)

    def session(self) -> Session:
        return self._session_on(self.model())

    def _session_on(self, model: Model) -> Session:
        return Session(model, self._repository(model), self.actor, self.observer)

    def _repository(self, model: Model) -> Repository:
        setting = model.settings.repository, model.settings.store
        if setting not in self._repositories:
            self._repositories[setting] = open_repository(model)
        return self._repositories[setting]

    def _history(self, model: Model) -> History:
        return History(as_renamed(model, self._repository(model), self.actor))

    def reader(self, store: Store) -> "Engine":
        from mspp_dagster.engines.engine import Engine

        if (share := self._share) not in self._engines:
            self._engines[share] = Engine(store.folder, share=share)
        return self._engines[share]
