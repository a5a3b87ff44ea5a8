"""The verbs about what was published: releases, revisions, reproducing, and pins."""

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

from mspp_dagster.control.approvals.releases import Release, read_releases
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.selection import Periods, find_dataset, is_selected, select_collections
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.work.due.pins import Repinned, repin
from mspp_dagster.work.running.leases import now

if TYPE_CHECKING:
    from mspp_dagster.control.versions.reproducing import Reproduction
    from mspp_dagster.control.versions.vintages import Revisions, Vintage


class ReleaseVerbs(Verbs):
    """The part of `Project` that lists, compares and reproduces releases, and moves pins."""

    def releases(self, dataset: str | None = None, period: Periods = None) -> list[Release]:
        """The releases of one dataset or of all, by dataset and period and then oldest first."""
        session = self.session()
        where = {"dataset": find_dataset(session.model, dataset).name} if dataset else {}
        with session.repository.reading() as connection:
            return [
                release
                for release in read_releases(connection, **where)
                if is_selected(release.period_label, period)
            ]

    def revisions(
        self,
        dataset: str,
        period: Periods = None,
        *,
        old: str,
        new: str | None = None,
        unrevised: bool = False,
    ) -> "Revisions":
        """How each figure changed from one release to another, or to the present data."""
        from mspp_dagster.control.versions import browsing, vintages
        from mspp_dagster.control.versions.summing import summing_of

        session = self.session()
        model = session.model
        before = vintages.released(session.history, find_dataset(model, dataset).name, period, old)
        if new is None:
            stored, audience = session.history.versions(dataset), session.audience
            choice = browsing.present_choice(session.way_out, stored, list(before), None, audience, ())
            after = {version.collection: version for version in choice.versions}
            caveats = [
                objection.reason for objection in choice.find_objections() if objection.stops(audience)
            ]
        else:
            after, caveats = vintages.released(session.history, dataset, period, new), []
        engine = self.reader(session.store)
        summing = summing_of(model, dataset, session.history, session.store, engine)
        return vintages.revisions(
            model, engine, session.store, model.datasets[dataset], summing, before, after, unrevised, caveats
        )

    def reproduce(
        self, dataset: str, period: Periods = None, *, release: str | None = None, version: int | None = None
    ) -> list["Reproduction"]:
        """Rebuild versions, and all that they were built from, with their recorded code. Nothing is kept."""
        from mspp_dagster.control.versions.reproducing import Reproducer

        session = self.session()
        found = vintage_of(session, dataset, period, release, None)
        if found is None:
            found = self._present(session, dataset, select_collections(session.model, [dataset], period))
        if version is not None and (release is not None or len(found) != 1):
            raise UsageError("Versions are numbered per period. Name one period with -p, and no release.")
        for collection, latest in found.items():
            if version is not None and not 0 < version <= latest.version:
                raise UsageError(f"{collection} has no version {version}. Its latest is {latest.version}.")
        with Reproducer(session.model, session.history, session.observer) as reproducer:
            return [
                reproducer.reproduce(target, version or stored.version) for target, stored in found.items()
            ]

    def repin(self, dataset: str, period: Periods = None) -> list[Repinned]:
        """Let pinned reads take the present versions at the next update.

        `dataset` is what was built from them or judged with them, or the pinned dataset itself.
        """
        session = self.session()
        model = session.model
        find_dataset(model, dataset)
        readers = [
            *((process.reads, process.writes) for process in model.processes.values()),
            *((subject.reads, (subject.judged,)) for subject in model.subjects.values()),
        ]
        pinning = [(reads, targets) for reads, targets in readers if any(read.pinned for read in reads)]
        is_reader = any(dataset in targets for _, targets in pinning)
        if not is_reader and not any(
            read.pinned and read.dataset == dataset for reads, _ in pinning for read in reads
        ):
            raise UsageError(f"{dataset} has no pinned read, and no read of it is pinned.")
        items = [
            item
            for item in (session.items([dataset], period) if is_reader else session.items((), period))
            if item.pinned and (is_reader or any(source.dataset == dataset for source in item.pinned))
        ]
        if period is None and len({item.period for item in items}) > 1:
            raise UsageError(f"Say which periods are to be built again, like -p {items[-1].period}.")
        return repin(session.ledger, items)

    @staticmethod
    def _present(session: Session, dataset: str, asked: Sequence[Collection]) -> "Vintage":
        stored = session.history.versions(dataset)
        if not (
            found := {collection: stored[collection][-1] for collection in asked if collection in stored}
        ):
            raise UsageError(f"{asked[0] if len(asked) == 1 else dataset} has no data yet.")
        return found


def vintage_of(
    session: Session, dataset: str, period: Periods, release: str | None, as_of: str | date | None
) -> "Vintage | None":
    """A dataset's versions in a release, or as they stood at a time.

    None for the present, which a time that is yet to come means too.
    """
    if release is None and as_of is None:
        return None
    from mspp_dagster.control.versions import vintages

    find_dataset(session.model, dataset)
    if release is not None:
        return vintages.released(session.history, dataset, period, release)
    moment = vintages.parse_moment(session.model, as_of or "")
    return vintages.as_of(session.history, dataset, period, moment) if moment <= now() else None
