"""A workflow as it stands at one moment, for a caller that keeps its answers until the next load."""

from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.workflows import (
    caught_up,
    find_workflow,
    is_protected,
    source_warnings,
    visible_report,
)
from mspp_dagster.warehouse.definition import outdated_log
from mspp_dagster.warehouse.report import Report


class WorkflowSnapshot:
    """One workflow after its latest load, as the project's actor may see it."""

    def __init__(self, project: Project, name: str) -> None:
        self._session = session = project.session()
        self._workflow = workflow = find_workflow(session, name)
        self._store = store = caught_up(session, workflow)
        self.entry = workflow.entry
        self.is_protected = is_protected(session, workflow)
        self.revision = session.model.files, name, store.batch, store.loaded, self.is_protected
        """It changes whenever an answer about the workflow could."""

    def report(self) -> Report:
        """The report, without warnings. A protected one takes a scan."""
        return visible_report(self._session, self._workflow, self._store)

    def outdated_log(self) -> str | None:
        """A warning if the log's mapping was edited after its events were loaded."""
        return outdated_log(self._workflow, self._store)

    def source_warnings(self) -> list[str]:
        """Warnings of sources that are unread or missing. They can change without the revision."""
        return list(source_warnings(self._session, self._workflow, self._store))
