"""What has been loaded of a dataset, for comparing a new delivery with."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import sqlalchemy as sa

from mspp_dagster.control.intake.received import LoadedFile
from mspp_dagster.model.definitions import Collection, Dataset, FileOrigin
from mspp_dagster.model.periods.file_names import is_pattern
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import runs
from mspp_dagster.work.journal.builds import Head, load_versions, read_dataset_heads


class EarlierLoads:
    """What the repository knows of one dataset's earlier deliveries.

    The repository is asked only when a check needs it, and for the heads only once.
    """

    def __init__(self, dataset: Dataset, repository: Repository | None) -> None:
        self._dataset = dataset
        self._repository = repository

    @property
    def repository(self) -> Repository:
        """The project's repository. Only a plan that has a history may ask for it."""
        assert self._repository is not None, "A plan without a history loads nothing."
        return self._repository

    @cached_property
    def heads(self) -> dict[Collection, Head]:
        """The heads of the dataset's collections that have had a delivery."""
        name = self._dataset.name
        with self.repository.reading() as connection:
            found = dict(read_dataset_heads(connection, name))
        return {collection: head for collection, head in found.items() if head.absence(name) is None}

    def files(self, delivery: str, heads: Sequence[Head]) -> dict[str, LoadedFile]:
        """The files that the latest of these builds read, by name."""
        name, origin = self._dataset.name, self._dataset.origin
        if noted := [facts for head in heads if (facts := head.notes.file_facts(name))]:
            files = max(noted, key=lambda facts: facts.moment).files
            if is_pattern(delivery):
                return {file: LoadedFile(*facts) for file, facts in files.items()}
            # The one file has the delivery's name, even if the model has given it another since.
            return {delivery: LoadedFile(*next(iter(files.values())))} if files else {}
        if not heads:
            return {}
        # Without the note, all that is known of their times is that they were there when the build began.
        head = max(heads, key=lambda head: head.run)
        with self.repository.reading() as connection:
            started = connection.execute(sa.select(runs.c.started).filter_by(id=head.run)).scalar_one()
        digests: Mapping[str, str | None]
        if is_pattern(delivery):
            digests = head.notes.members(delivery)
        elif isinstance(origin, FileOrigin) and origin.period_column:
            digests = {delivery: None}
        else:
            digests = {delivery: head.notes.delivery(name)}
        return {file: LoadedFile(digest, None, started.timestamp(), None) for file, digest in digests.items()}

    def version_from(self, digest: str, target: Collection, head: Head) -> int | None:
        """The latest version before the one in place that was loaded from something with this digest."""
        query = sa.select(runs.c.outputs).filter_by(state="done", period=target.period)
        with self.repository.reading() as connection:
            outputs = connection.scalars(query.where(runs.c.deliveries.contains(digest))).all()
        versions = {load_versions(output).get(target) for output in outputs}
        return max(filter(None, versions - {head.version}), default=None)
