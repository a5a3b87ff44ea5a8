"""The one answer to "is this version fit to leave, for whom, and why not?".

Approvals, releases, exports, downloads, publications, `mspp.read` and other projects all ask it, at the
moment that the data leaves.
"""

from enum import Enum
from functools import cached_property
from typing import Literal, NamedTuple

from mspp_dagster.control.approvals.releases import read_releases, released_datasets
from mspp_dagster.control.approvals.upstream_quality import UpstreamQuality
from mspp_dagster.control.processes.requirements import reopens, status_of, wrong_status
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.statuses import ACCEPTED, QUALITY, SOURCE_DEFAULTS
from mspp_dagster.storage.repository import Repository
from mspp_dagster.work.due import quality_status
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import command
from mspp_dagster.work.journal.history import Version

Kind = Literal["stale", "condemned", "quality", "unapproved"]
"""`condemned` is about the quality of what it is built from, and `quality` about its own."""


class Audience(Enum):
    """Whom data is for. Each has the kinds of objection that keep it from them; the others are warnings."""

    STAFF = ("stale", "condemned")
    """Those who produce it. They must be able to take out bad data, to mend it."""
    PROGRAMS = ("stale", "condemned", "quality")
    """Another project, or an asset of the user's own."""
    OUTSIDERS = ("stale", "condemned", "quality", "unapproved")
    """Viewers, and the readers of formats such as SDMX."""


class Objection(NamedTuple):
    """One reason why a version is not fit to leave."""

    kind: Kind
    collection: Collection
    reason: str
    next_step: str | None = None

    def stops(self, audience: Audience) -> bool:
        """Whether this keeps the data from the audience. If not, it is only a warning to them."""
        return self.kind in audience.value


class WayOut:
    """Judges whether the stored versions on a board are fit to leave the project."""

    def __init__(self, model: Model, board: Board, repository: Repository | None = None) -> None:
        """Without a repository, a version does not count as approved for having been released."""
        self._model = model
        self._repository = repository
        self._board = board
        self._upstream = UpstreamQuality(model, board)

    def version_in_place(self, collection: Collection) -> int | None:
        """The number of the collection's present version, or None if it has no data."""
        return self._board.version(collection)

    def objections(self, collection: Collection, version: Version | None = None) -> list[Objection]:
        """All that speaks against a version, by default the one in place. A release is not asked about."""
        board, present = self._board, self._board.version(collection)
        if present is None:
            return [Objection("stale", collection, f"{collection} has no data yet")]
        if version is not None and version.version != present:
            reason = (
                f"version {version.version} of {collection} is not current: version {present} replaced it"
            )
            found = [Objection("stale", collection, reason)]
        elif not board.is_current([collection]):
            state = board.verdict(collection).timeliness.replace("_", " ")
            reason = f"{collection} is not current: it is {state}"
            found = [Objection("stale", collection, reason, command("update", *collection))]
        else:
            found = self.quality_objections(collection)
        if not self.is_approved(collection, version):
            step = wrong_status(self._model, collection, "acceptance", [ACCEPTED], "none", None).next_step
            found.append(Objection("unapproved", collection, f"{collection} is not approved", step))
        return found

    def quality_objections(self, collection: Collection) -> list[Objection]:
        """The objections to the quality of a current collection, and of what it is built from."""
        if not self._model.judges or not self._board.is_current([collection]):
            return []
        found = self.condemnations(collection)
        if own := quality_status.objection(
            self._model, self._board, collection, QUALITY, SOURCE_DEFAULTS[QUALITY]
        ):
            found.insert(0, Objection("quality", collection, own.reason, own.next_step))
        return found

    def condemnations(self, collection: Collection) -> list[Objection]:
        """An objection for each source, at any distance, that its reader would refuse today.

        Stale data has none.
        """
        if not self._model.judges:
            return []
        return [
            Objection(
                "condemned",
                collection,
                f"{collection} is built from {source}, and {obstacle.reason}",
                obstacle.next_step,
            )
            for source, obstacle in self._upstream.of(collection).refused.items()
        ]

    def pending_assessments(self, collection: Collection) -> list[Collection]:
        """The build keys of the assessments that could clear a condemned collection."""
        build_keys = (
            build_key
            for source in self._upstream.of(collection).refused
            for build_key in self._model.assessments(source)
        )
        return [build_key for build_key in build_keys if not self._board.is_current([build_key])]

    def warnings(self, collection: Collection) -> list[str]:
        """What stops nothing, but whoever relies on the version in place should know."""
        board = self._board
        if not board.is_current([collection]):
            return []
        objected = {
            objection.collection
            for objection in self.quality_objections(collection)
            if objection.kind == "quality"
        }
        found = self._upstream.warnings(collection, except_for=objected)
        if board.verdict(collection).held_back and not board.heads[collection].is_archival:
            found.append(f"{collection} is pinned to a source of which there is a newer version")
        return found

    def doubts(self, collection: Collection) -> list[str]:
        """In words, all that speaks against a current collection, other than a missing approval."""
        reasons = [objection.reason for objection in self.quality_objections(collection)]
        return reasons + self.warnings(collection)

    def is_approved(self, collection: Collection, version: Version | None = None) -> bool:
        """Whether a version has its approval. Every version of a dataset that has no approval counts."""
        model, present = self._model, self._board.version(collection)
        if _is_accepted_by_a_process(model, collection.dataset):
            if version is None or version.version == present:
                return status_of(model, self._board, collection, "acceptance") != "none"
            return "acceptance" in version.statuses
        if collection.dataset not in self._released:
            return True
        if self._repository is None:
            return False
        with self._repository.reading() as connection:
            releases = read_releases(connection, **collection._asdict())
        return any(release.version == (version.version if version else present) for release in releases)

    @cached_property
    def _released(self) -> set[str]:
        return released_datasets(self._model)


def _is_accepted_by_a_process(model: Model, dataset: str) -> bool:
    """Whether some process approves the dataset. A process that only reopens the archive is no approval."""
    return any(
        setting.value == ACCEPTED and not reopens(process, dataset)
        for process, setting in model.setters.get((dataset, "acceptance"), ())
    )
