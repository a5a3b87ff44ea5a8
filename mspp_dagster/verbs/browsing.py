"""The verbs that hand out rows."""

from datetime import date
from typing import TYPE_CHECKING

from mspp_dagster.errors import UsageError
from mspp_dagster.model import selection
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods import label
from mspp_dagster.model.selection import Periods
from mspp_dagster.storage.store import Store
from mspp_dagster.verbs.base import Verbs
from mspp_dagster.verbs.releases import vintage_of

if TYPE_CHECKING:
    from mspp_dagster.control.browsing import Data, Diff


class BrowsingVerbs(Verbs):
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
        from mspp_dagster.control import browsing

        if sum(one is not None for one in (version, release, as_of)) > 1:
            raise UsageError("Give only one of --version, --release and --as-of.")
        session = self.session()
        vintage = vintage_of(session, dataset, period, release, as_of)
        if vintage is None:
            asked = selection.select_collections(session.model, [dataset], period)
        else:
            today = selection.within(session.model.datasets[dataset].periods, selection.asked_span(period))
            asked = sorted({*vintage, *(Collection(dataset, label(one)) for one in today)})
        series = any(one.period for one in asked) and not (
            period and len(asked) == 1 and ".." not in str(period)
        )
        if vintage is not None:
            cause = "was not in that release" if release else "had no data then"
            lacking = [f"{one} is left out: it {cause}" for one in asked if period and one not in vintage]
            versions = [vintage[one] for one in asked if one in vintage]
            return browsing.data_of(
                self.reader(session.store), session.store, session.model, versions, series, [], lacking
            )
        stored = session.history.versions(dataset)
        return browsing.show(
            self.reader(session.store),
            session.store,
            session.plan,
            session.board,
            stored,
            asked,
            version,
            series,
            selection.not_covered(session.model.datasets[dataset], period),
        )

    def diff(
        self, dataset: str, period: Periods = None, *, old: int | None = None, new: int | None = None
    ) -> list["Diff"]:
        """Rows added, removed and changed between two versions: by default the latest two."""
        from mspp_dagster.control import browsing

        store = Store.of(model := self.model())
        asked = selection.select_collections(model, [dataset], period)
        stored = self._history(model).versions(dataset)
        return browsing.diff(self.reader(store), store, model.datasets[dataset], stored, asked, old, new)
