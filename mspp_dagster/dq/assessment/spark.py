"""Rules on Spark. The steps are those of `profiling`, and only counts and the kept violations come back."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mspp_dagster.dq.assessment.evaluations import Evaluation
from mspp_dagster.dq.assessment.methods import AssessmentMethods
from mspp_dagster.dq.profiling import Check, Profiling
from mspp_dagster.dq.profiling.conditions import condition_of
from mspp_dagster.dq.profiling.evaluating import evaluate, guard
from mspp_dagster.dq.profiling.judged import JudgedRows, open_judged
from mspp_dagster.dq.profiling.verdicts import verdicts_of
from mspp_dagster.dq.profiling.workspace import ROW, Workspace, hidden, workspace_on
from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.spark.engine import SparkEngine
from mspp_dagster.engines.spark.values import UntranslatableError
from mspp_dagster.errors import DataError, ModelError, Problem, RunError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.schema.engines import QUALITY

if TYPE_CHECKING:
    from mspp_dagster.engines.spark.static_check import StaticCheck

_TIES = (
    "It takes tied rows in their order, which the result of a query does not have on Spark. "
    "Make the query a process."
)

Finding = tuple[str | None, RunError]
"""A rule's name, or None for the rows that are judged, with a refusal or with why it does not bind."""


class _SparkWorkspace(Workspace):
    """A workspace whose tables lie on a Spark cluster."""

    is_on_cluster = True
    engine: SparkEngine

    def __init__(self, engine: Engine, folder: Path) -> None:
        super().__init__(engine, folder)
        self._local = Workspace(self.engine.embedded, folder)

    @property
    def local(self) -> Workspace:
        return self._local

    def create(self, kind: Literal["VIEW", "TABLE"], name: str, select: str) -> str:
        if kind == "TABLE":
            files = self.engine.run(select)
            self._local.create("VIEW", name, files.select)
            select = f"FROM {self.engine.stand_in(files)}"
        return super().create("VIEW", name, select)

    def numbered(self, select: str) -> tuple[str, int]:
        files = self.engine.run(select)
        return self.create("VIEW", hidden("joined"), f"FROM {self.engine.stand_in(files, ROW)}"), sum(
            files.rows
        )

    def rows(self, select: str) -> list[tuple[Any, ...]]:
        return self.engine.rows(select)

    def write(self, select: str, path: Path) -> int:
        return self._local.write(self.engine.run(select).select, path)

    def remember_footers(self) -> None:
        """Do nothing, since each executor reads its own."""

    def bounded(self, rows: int, columns: int) -> AbstractContextManager[None]:
        return nullcontext()

    def clear(self) -> None:
        super().clear()
        self._local.clear()


def profile_on_spark(asked: Profiling, engine: SparkEngine, folder: Path) -> Evaluation:
    """Apply a subject's rules on Spark.

    Raises DataError, before any runs, for one that cannot be translated.
    """
    guard(asked)
    with engine.rehearsing():
        for name, error in _findings(asked, engine, folder):
            if isinstance(error, UntranslatableError):
                raise DataError(f"rule {name} cannot run: {error}" if name else str(error))
    with engine.working():
        return evaluate(asked, engine, folder, _SparkWorkspace)


def _findings(asked: Profiling, engine: SparkEngine, folder: Path) -> list[Finding]:
    found: list[Finding] = [
        (check.name, UntranslatableError(_TIES, "a window over a subject's query"))
        for check in asked.checks
        if asked.query and check.sql and ROW in condition_of(check.sql).sql
    ]
    with engine.working(), workspace_on(engine, folder, _SparkWorkspace) as workspace:
        try:
            with explained():
                judged = open_judged(asked, workspace)
                engine.translated(f"SELECT *, {judged.record_id} FROM {judged.shown}")
        except RunError as error:
            return [*found, (None, error)]
        for check in asked.checks:
            try:
                _translate(check, judged, engine, workspace)
            except RunError as error:
                found.append((check.name, error))
    return found


def _translate(check: Check, judged: JudgedRows, engine: SparkEngine, workspace: Workspace) -> None:
    with explained():
        [verdict] = verdicts_of([check], judged, workspace)
        engine.translated(verdict.whole or f"SELECT {verdict.sql} FROM {judged.source}")


def rule_refusals(model: Model, rehearsal: "StaticCheck") -> Iterator[tuple[Problem, bool]]:
    """The problems that Spark would have with the subjects' rules, each with whether it is certain.

    The others are warnings.
    """
    from mspp_dagster.engines.spark.static_check import UNTYPED

    methods = AssessmentMethods(model)
    for subject in model.subjects.values():
        if not (subject.reads and subject.own_rules and model.settings.runs_on_spark(subject.name, QUALITY)):
            continue
        with suppress(ModelError, RunError):  # What is wrong on any engine has been reported.
            method = methods.of(subject, subject.periods.first if subject.periods else None)
            checks = [Check(*check) for check in method.checks]
            key = model.datasets[subject.reads[0].dataset].shape.key
            tables = rehearsal.tables(subject.reads, subject.periods)
            guard(asked := Profiling(tables, method.query, checks, (), 0, key))
            queries: dict[str | None, str | None] = {
                None: method.query,
                **{check.name: check.sql and f"SELECT {check.sql}" for check in checks},
            }
            found = dict(_findings(asked, rehearsal.engine, rehearsal.folder)[::-1])
            for name, sql in queries.items():
                refusal = found.get(name)
                if not isinstance(refusal, UntranslatableError):
                    refusal = rehearsal.refusal_by_name(sql) if sql and found.keys() & {name, None} else None
                if refusal:
                    place = subject.place / "rules" / name if name else subject.place
                    rule = f"rule {name}: " if name else ""
                    yield place.problem(f"subject {subject.name}: {rule}{refusal}"), True
            if not all(isinstance(outcome, UntranslatableError) for outcome in found.values()):
                yield subject.place.problem(f"subject {subject.name} {UNTYPED}"), False
