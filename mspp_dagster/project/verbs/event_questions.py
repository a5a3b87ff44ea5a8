"""The verbs of `project.events` that only ask."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model import selection
from mspp_dagster.model.periods.period import parse_period
from mspp_dagster.model.workflows.definitions import BUILT_IN
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.workflows import (
    caught_up,
    find_workflow,
    is_protected,
    report_of,
    source_warnings,
)
from mspp_dagster.warehouse.definition import outdated_log
from mspp_dagster.warehouse.report import Report, left_out, read_report
from mspp_dagster.work.running.leases import now

if TYPE_CHECKING:
    from mspp_dagster.engines.rows import Rows
    from mspp_dagster.warehouse.analysis.instances import Boundaries, Timeline
    from mspp_dagster.warehouse.analysis.lateness import Lateness
    from mspp_dagster.warehouse.analysis.measures import MeasureDrill
    from mspp_dagster.warehouse.analysis.slas import SlaStatus
    from mspp_dagster.warehouse.mappings.explaining import MappingExplanation
    from mspp_dagster.warehouse.star import Star

Found = list[dict[str, Any]]
Where = Mapping[str, str] | None


class EventQuestions:
    """The questions that can be asked of the process warehouse.

    A viewer gets no figure on a few instances.
    """

    def __init__(self, session: Callable[[], Session]) -> None:
        self._session = session

    def report(self, workflow: str) -> Report:
        """The summary of a workflow's events and instances, with warnings about what it leaves out."""
        session = self._session()
        return report_of(session, find_workflow(session, workflow))

    def warnings(self, workflow: str | None = None) -> list[str]:
        """What the answers about a workflow, or about all, leave out: unread sources and rejected events."""
        session, found = self._session(), list[str]()
        for chosen_workflow in (
            [find_workflow(session, workflow)] if workflow else session.model.workflows.values()
        ):
            workflow_store = caught_up(session, chosen_workflow)
            found += [
                *source_warnings(session, chosen_workflow, workflow_store),
                *left_out(read_report(workflow_store)),
            ]
        return found

    def rejects(self, workflow: str, *, limit: int | None = None) -> Found:
        """The events that are in none of the figures, each with the reason."""
        from mspp_dagster.warehouse.analysis.rejects import read_rejects
        from mspp_dagster.warehouse.relations import Relations

        session = self._session()
        return read_rejects(Relations(caught_up(session, find_workflow(session, workflow))), limit)

    def reject_reasons(self, workflow: str) -> dict[str, int]:
        """How many events are kept aside for each reason, the commonest first."""
        from mspp_dagster.warehouse.analysis.rejects import count_reasons
        from mspp_dagster.warehouse.relations import Relations

        session = self._session()
        return count_reasons(Relations(caught_up(session, find_workflow(session, workflow))))

    def measures(
        self,
        workflow: str | None = None,
        *,
        by: Sequence[str] = (),
        where: Where = None,
        rollup: bool = False,
    ) -> Found:
        """The measures of the instances that match `where`, grouped by the levels in `by`.

        Without a workflow they are of all the declared ones, by workflow first.
        """
        from mspp_dagster.warehouse.analysis.confidentiality import protected_measures
        from mspp_dagster.warehouse.analysis.measures import measures

        levels = list(
            dict.fromkeys([*([] if workflow else ["workflow"]), *([by] if isinstance(by, str) else by)])
        )
        session = self._session()
        if not workflow and session.actor.is_viewer and session.model.workflows:
            # Each by itself, since a total of all less the large ones would give a small one.
            each = (
                self.measures(name, by=levels, where=where, rollup=rollup)
                for name in sorted(session.model.workflows)
            )
            return [row for rows in each for row in rows if row["by"]]
        with closing(self._star(workflow)) as star:
            measured = protected_measures if self._is_protected(star) else measures
            return measured(star, levels, where or {}, rollup)

    def drill(
        self,
        workflow: str,
        level: str,
        *,
        where: Where = None,
        order: str | None = None,
        start: int = 0,
        limit: int = 50,
    ) -> "MeasureDrill":
        """The total and some groups of one level: in their order, or from the greatest of a measure."""
        from mspp_dagster.warehouse.analysis.confidentiality import protected_drill
        from mspp_dagster.warehouse.analysis.measures import drill

        with closing(self._star(workflow)) as star:
            drilled = protected_drill if self._is_protected(star) else drill
            return drilled(star, level, where or {}, order, start, limit)

    def levels(self, workflow: str) -> list[str]:
        """The names of a workflow's levels, which `by` and `where` take."""
        from mspp_dagster.warehouse.analysis.measures import levels_of

        with closing(self._star(workflow)) as star:
            return levels_of(star)

    def timeline(self, workflow: str, instance: str) -> "Timeline":
        """One instance, step by step: its events, executions and phases."""
        from mspp_dagster.warehouse.analysis.instances import timeline

        with closing(self._star(workflow, instance=str(instance))) as star:
            return timeline(star, str(instance))

    def slowest(self, workflow: str, *, where: Where = None, limit: int = 10) -> Found:
        """The instances that have taken longest, the slowest first."""
        from mspp_dagster.warehouse.analysis.instances import slowest

        with closing(self._star(workflow)) as star:
            return slowest(star, where or {}, limit)

    def variants(self, workflow: str, *, where: Where = None, limit: int = 10) -> Found:
        """The commonest sequences of tasks, each with how many instances follow it."""
        from mspp_dagster.warehouse.analysis.confidentiality import protected_variants
        from mspp_dagster.warehouse.analysis.instances import variants

        with closing(self._star(workflow)) as star:
            listed = protected_variants if self._is_protected(star) else variants
            return listed(star, where or {}, limit)

    def boundaries(self, workflow: str) -> "Boundaries":
        """The tasks that a workflow's instances begin and end with."""
        from mspp_dagster.warehouse.analysis.confidentiality import protected_boundaries
        from mspp_dagster.warehouse.analysis.instances import boundaries

        with closing(self._star(workflow)) as star:
            return protected_boundaries(star) if self._is_protected(star) else boundaries(star)

    def strays(self, workflow: str, *, where: Where = None) -> Found:
        """Each instance that leaves the declared flow, at the first step that does."""
        from mspp_dagster.warehouse.analysis.instances import strays

        with closing(self._star(workflow)) as star:
            if not next(iter(star.workflow_stores)).entry.flow:
                raise UsageError(f"{workflow} declares no flow to stray from.")
            return strays(star, where or {})

    def slas(self, workflow: str, *, limit: int = 10) -> list["SlaStatus"]:
        """How each of a workflow's service level agreements stands at this moment."""
        from mspp_dagster.warehouse.analysis.confidentiality import protected_sla_statuses
        from mspp_dagster.warehouse.analysis.slas import sla_statuses

        with closing(self._star(workflow)) as star:
            found = sla_statuses(star, next(iter(star.workflow_stores)), now(), limit)
            return protected_sla_statuses(star, found) if self._is_protected(star) else found

    def sql(self, query: str) -> "Rows":
        """The rows of a query on the star schema of all workflows, the built-in one included."""
        return self._star(None, with_built_in=True).query(query)

    def export(self, workflow: str, file: str | os.PathLike[str]) -> None:
        """Write a workflow's events to a `.xes` or `.xes.gz` file, whole or not at all."""
        from mspp_dagster.formats.exports import refuse_project_file
        from mspp_dagster.warehouse.exporting import export_xes

        refuse_project_file(self._session().model, Path(file))
        with closing(self._star(workflow)) as star:
            export_xes(star, Path(file))

    def explain(self, workflow: str, mapping: str | None = None) -> "MappingExplanation":
        """What a workflow's mappings, or one of them, do, with their SQL. A plain log is refused."""
        from mspp_dagster.warehouse.mappings.explaining import explain
        from mspp_dagster.warehouse.mappings.program import MappingProgram

        session = self._session()
        found = find_workflow(session, workflow)
        if not found.is_mapped:
            raise UsageError(f"{workflow} has no mappings: its log names instances and tasks itself.")
        if mapping is not None and mapping not in found.entry.mappings:
            raise UsageError(
                f'{workflow} has no mapping "{mapping}".{suggest(mapping, found.entry.mappings)}'
            )
        program = MappingProgram(session.model, found)
        program.check()
        return explain(program, mapping)

    def why(self, period: str, dataset: str | None = None, *, latest: bool = False) -> "Lateness":
        """The critical path of a period, up to a dataset or to the last one that was built."""
        from mspp_dagster.warehouse.analysis.lateness import explain_period

        session = self._session()
        try:
            parsed = parse_period(str(period))
        except ValueError as error:
            raise UsageError(str(error)) from None
        if dataset is not None:
            selection.find_dataset(session.model, dataset)
        with session.repository.reading() as connection:
            found = explain_period(session.model, connection, parsed, dataset, latest)
        if found.dataset is None and not found.unbuilt:
            raise UsageError(
                f"{dataset or 'No dataset'} has {'no' if dataset else 'the'} period {found.period}."
            )
        return found

    def _is_protected(self, star: "Star") -> bool:
        session = self._session()
        return any(is_protected(session, workflow) for workflow in star.workflow_stores)

    def _star(self, workflow: str | None, with_built_in: bool = False, instance: str | None = None) -> "Star":
        from mspp_dagster.warehouse.star import Star

        session = self._session()
        built_in = [BUILT_IN] if with_built_in else []
        names = [workflow] if workflow else [*session.model.workflows, *built_in]
        chosen = [find_workflow(session, name) for name in dict.fromkeys(names or [BUILT_IN])]
        workflow_stores = {chosen_workflow: caught_up(session, chosen_workflow) for chosen_workflow in chosen}
        for outdated in filter(None, (outdated_log(*pair) for pair in workflow_stores.items())):
            raise UsageError(outdated)
        return Star(session.model, workflow_stores, instance=instance)
