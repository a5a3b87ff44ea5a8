"""The verbs that look at stored data: show, versions and diff."""

import json
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from mspp_dagster.control.feeds.absences import without_free_text
from mspp_dagster.errors import UsageError
from mspp_dagster.model import selection
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import label
from mspp_dagster.model.schema.access import WITHHELD
from mspp_dagster.model.selection import Periods
from mspp_dagster.model.statuses import WAIVER
from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.project.verbs.history import as_shown
from mspp_dagster.project.verbs.releases import vintage_of
from mspp_dagster.storage.opening import open_store
from mspp_dagster.work.journal.history import Version
from mspp_dagster.work.journal.notes import BuildNotes

if TYPE_CHECKING:
    from mspp_dagster.control.versions.browsing import Data, Diff


def _for_viewer(version: Version) -> Version:
    """The version without the reasons of its waivers and skips, which may quote records.

    It lacks the waivers' values too, which may rest on a few.
    """
    statuses = dict(version.statuses)
    for name, terms in version.statuses.items():
        if name.startswith(WAIVER):
            shown = json.loads(terms) | {"reason": WITHHELD, "values": {}}
            statuses[name] = json.dumps(shown, ensure_ascii=False)
    notes = BuildNotes(version.deliveries)
    absences = {dataset: without_free_text(absence) for dataset, absence in notes.absences().items()}
    notes |= BuildNotes.of_absences(absences)
    return replace(version, statuses=statuses, deliveries=dict(notes.stored))


class BrowsingVerbs(Verbs):
    """The part of `Project` that shows a dataset's rows and compares its versions."""

    def show(
        self,
        dataset: str,
        period: Periods = None,
        *,
        version: int | None = None,
        release: str | None = None,
        as_of: str | date | None = None,
    ) -> "Data":
        """The rows: as they are, as they were released, or as they stood at a time.

        Unless a single period is named, they have the column `_period`.
        """
        from mspp_dagster.control.versions import browsing

        if sum(selector is not None for selector in (version, release, as_of)) > 1:
            raise UsageError("Give only one of --version, --release and --as-of.")
        session = self.session()
        vintage = vintage_of(session, dataset, period, release, as_of)
        if vintage is None:
            asked = selection.select_collections(session.model, [dataset], period)
        else:
            today = selection.within(session.model.datasets[dataset].periods, selection.asked_span(period))
            asked = sorted({*vintage, *(Collection(dataset, label(selected)) for selected in today)})
        series = any(collection.period for collection in asked) and not (
            period and len(asked) == 1 and ".." not in str(period)
        )
        way_out, audience = session.way_out, session.audience
        if vintage is None:
            stored = session.history.versions(dataset)
            beyond = selection.not_covered(session.model.datasets[dataset], period)
            choice = browsing.present_choice(way_out, stored, asked, version, audience, beyond)
        else:
            cause = "was not in that release" if release else "had no data then"
            lacking = [
                f"{collection} is left out: it {cause}"
                for collection in asked
                if period and collection not in vintage
            ]
            versions = [vintage[collection] for collection in asked if collection in vintage]
            if release:  # It stays readable by its name, whatever has been found since.
                choice = browsing.VersionChoice(versions, list, lacking)
            else:
                choice = browsing.past_choice(way_out, versions, audience, lacking)
        engine = self.reader(session.store)
        return browsing.data_of(
            engine, session.store, session.model, choice, series, audience, session.ledger.catch_up
        )

    def versions(self, dataset: str, period: Periods = None) -> list[Version]:
        """Every version, with the source versions and file digests that it was made from."""
        model = self.model()
        asked = selection.select_collections(model, [dataset], period)
        stored = self._history(model).versions(dataset)
        found = [as_shown(version) for collection in asked for version in stored.get(collection, ())]
        return [_for_viewer(version) for version in found] if self.actor.is_viewer else found

    def diff(
        self, dataset: str, period: Periods = None, *, old: int | None = None, new: int | None = None
    ) -> list["Diff"]:
        """Rows added, removed and changed between two versions: by default the latest two."""
        from mspp_dagster.control.versions import browsing

        store = open_store(model := self.model())
        asked = selection.select_collections(model, [dataset], period)
        stored = self._history(model).versions(dataset)
        if self.actor.is_viewer:
            way_out = self.session().way_out
            stored = {
                collection: browsing.approved_only(way_out, stored[collection])
                for collection in asked
                if collection in stored
            }
        return browsing.diff(self.reader(store), store, model.datasets[dataset], stored, asked, old, new)
