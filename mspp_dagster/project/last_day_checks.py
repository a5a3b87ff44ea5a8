"""What `mspp validate` says of SQL that compares a stored timestamp with a period's last day.

A run refuses such SQL. This finds it before the next run, and so also the results that it has given.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mspp_dagster.control.processes.code_checks import distinct_queries
from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.plan import Plan
from mspp_dagster.dq.assessment.methods import AssessmentMethods
from mspp_dagster.dq.static_checks import first_period
from mspp_dagster.errors import DataError, Problem, RunError
from mspp_dagster.model.periods.period import Period, period_of
from mspp_dagster.model.reads import Read
from mspp_dagster.model.templates import query_problem

if TYPE_CHECKING:
    from mspp_dagster.engines.engine import Engine, Table


def last_day_warnings(
    plan: Plan, items: Sequence[ProcessItem], stored: Callable[[str], Path | None]
) -> list[Problem]:
    """A warning for each query or subject that compares a timestamp with a last day.

    `stored` gives a file of a dataset's latest version. SQL whose reads have none is not judged.
    """
    with ExitStack() as closing_stack:
        search = _LastDaySearch(plan, stored, closing_stack)
        return [*search.in_processes(items), *search.in_subjects()]


class _LastDaySearch:
    """A search of the model's SQL, which starts an engine only if some SQL uses a last day."""

    def __init__(self, plan: Plan, stored: Callable[[str], Path | None], closing_stack: ExitStack) -> None:
        self._plan = plan
        self._stored = stored
        self._closing_stack = closing_stack

    @cached_property
    def _engine(self) -> "Engine":
        from mspp_dagster.engines.engine import Engine

        folder = Path(self._closing_stack.enter_context(TemporaryDirectory()))
        return self._closing_stack.enter_context(closing(Engine(folder)))

    def in_processes(self, items: Sequence[ProcessItem]) -> Iterator[Problem]:
        """The problems in these items' queries, each distinct query once."""
        for item, target, sql in distinct_queries(items, []):
            process, period = item.process, period_of(item.period)
            last_days = self._plan.last_days(process, target, period)
            try:
                if last_days and (tables := self._tables(process.reads, period)):
                    self._engine.check_last_day(sql, tables, last_days)
            except DataError as error:
                yield query_problem(process.queries[target], 1, f"process {process.name} cannot run: {error}")
            except RunError:
                continue  # A damaged file is for mspp verify to find.

    def in_subjects(self) -> Iterator[Problem]:
        """The problems in the quality subjects' queries and rules, as they are for the first period."""
        methods = AssessmentMethods(self._plan.model)
        for subject in (subject for subject in self._plan.model.subjects.values() if subject.reads):
            period = first_period(subject)
            last_days = methods.last_days(subject, period)
            if last_days and (tables := self._tables(subject.reads, period)):
                from mspp_dagster.dq.assessment.last_day import check_subject
                from mspp_dagster.dq.profiling.asked import Check, Profiling

                method = methods.of(subject, period)
                asked = Profiling(tables, method.query, [Check(*fields) for fields in method.checks], (), 0)
                try:
                    check_subject(asked, last_days, self._engine)
                except DataError as error:
                    yield subject.place.problem(f"subject {subject.name}: {error}")
                except RunError:
                    continue

    def _tables(self, reads: Sequence[Read], period: Period | None) -> "dict[str, Table] | None":
        from mspp_dagster.engines.engine import Table

        tables = {}
        for read in reads:
            if (path := self._stored(read.dataset)) is None:
                return None
            frequency = self._plan.model.datasets[read.dataset].frequency
            spans = read.can_span(period.frequency if period else None, frequency)
            tables[read.alias] = Table([("", path)], 0, spans)
        return tables
