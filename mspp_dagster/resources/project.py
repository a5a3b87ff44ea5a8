"""The resource through which every Dagster object reaches the project."""

import gc
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import dagster as dg
from pydantic import Field

from mspp_dagster.control.approvals.way_out import Audience
from mspp_dagster.model.selection import find_dataset
from mspp_dagster.project.last_good_model import working_model
from mspp_dagster.project.project import Project
from mspp_dagster.project.session import Session
from mspp_dagster.project.unattended import UnattendedProject
from mspp_dagster.resources.periods import collection_of
from mspp_dagster.storage.opening import open_repository
from mspp_dagster.upkeep.renames.following import follow_renames
from mspp_dagster.work.items import Actor
from mspp_dagster.work.running.observers import Observer

if TYPE_CHECKING:
    import pandas as pd


class MsppResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """An mspp project. It is bound to the key `mspp`."""

    folder: str = Field(description="The folder with mspp.yaml.")
    upstream: dict[str, list[str]] = Field(
        default={}, description="Other assets that deliver a dataset's file."
    )

    def period(self, dataset: str, partition: str) -> str:
        """The period that a partition key stands for: 2014-Q2 for a quarter's 2014-04."""
        model, _ = working_model(Path(self.folder))
        return collection_of(find_dataset(model, dataset), partition).period

    def read(self, dataset: str, partition: str | None = None, release: str | None = None) -> "pd.DataFrame":
        """One partition's rows, for an asset of your own.

        It fails unless they are a release, or are current and neither critical nor built on a source that is.
        """
        with Project.open(self.folder) as project:
            collection = collection_of(find_dataset(project.model(), dataset), partition)
            data = project.show(dataset, collection.public_period, release=release)
            data = replace(data, audience=Audience.PROGRAMS)
            if data.caveats:
                raise dg.Failure(data.caveat_summary, allow_retries=False)
            return data.to_pandas()

    @contextmanager
    def autopilot(
        self, origin: str | None = None, observer: Observer | None = None, sensing: bool = False
    ) -> Iterator[UnattendedProject]:
        """The project as it is now. Dagster's UI has no users, so the journal names Dagster itself."""
        root = Path(self.folder)
        model, problems = working_model(root)
        with (
            closing(open_repository(model)) as repository,
            _collector_paused() if sensing else nullcontext(),
        ):
            actor = Actor("dagster", origin=origin)
            # Unattended work writes. Were the rename to wait, each tick would copy the repository.
            follow_renames(model, repository, actor)
            session = Session(model, repository, actor, observer or Observer())
            session.delivers = False
            if sensing:
                session.share_polls()
            yield UnattendedProject(session, problems)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large board is many small objects, and each collection would also scan all of Dagster's own."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
