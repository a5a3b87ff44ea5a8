"""The verbs that answer questions about the present: status, why and impact."""

from mspp_dagster.control.status.collection_status import Status, read_statuses
from mspp_dagster.control.status.impact import Reached, whole_impact
from mspp_dagster.control.status.why import Explainer, Explanation
from mspp_dagster.model import selection
from mspp_dagster.model.selection import Periods
from mspp_dagster.project.verbs.base import Verbs


class StatusVerbs(Verbs):
    """The part of `Project` that says how collections stand."""

    def status(self, dataset: str | None = None, period: Periods = None) -> list[Status]:
        """The statuses of each collection, of one dataset or of all, in these periods or in all."""
        session = self.session()
        collections = selection.select_collections(session.model, [dataset] if dataset else [], period)
        return read_statuses(session.model, session.board, collections)

    def why(self, dataset: str, period: Periods = None) -> list[Explanation]:
        """For each collection of a dataset, the chain of causes behind its state, and the next steps."""
        session = self.session()
        explainer = Explainer(session.plan, session.board, session.history, self.actor)
        return [
            explainer.explain(collection)
            for collection in selection.select_collections(session.model, [dataset], period)
        ]

    def impact(self, dataset: str, period: Periods = None) -> list[Reached]:
        """All that a change to these collections would reach, with the acceptances that it would cost."""
        session = self.session()
        changed = selection.select_collections(session.model, [dataset], period)
        return whole_impact(session.plan, session.board, changed, session.following)
