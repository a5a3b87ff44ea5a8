"""Applies a subject's rules to stored data at once, outside any run. Nothing is kept."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.dq.assessment.details import violating_rows
from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.assessment.methods import AssessmentMethods
from mspp_dagster.dq.profiling import Check, Profiling, profile
from mspp_dagster.dq.profiling.asked import Within
from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.rows import Rows
from mspp_dagster.engines.time_limit import time_limit
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.storage.store import Store
from mspp_dagster.work.due.days import Days
from mspp_dagster.work.items import command
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.running.inputs import Inputs
from mspp_dagster.work.running.worker_tools import WorkerTools

PATIENCE = 60.0
"""Seconds. Someone is waiting for the answer."""


@dataclass(frozen=True)
class ViolationSample:
    """Some violating rows, as text, with `_record` first."""

    columns: list[str]
    rows: list[tuple[str | None, ...]]

    @staticmethod
    def of(engine: Engine, sql: str | None, part: range) -> "ViolationSample":
        """The rows of a query at the positions in `part`. It is empty without a query."""
        if sql is None:
            return ViolationSample([], [])
        rows = Rows(engine, f"FROM ({sql}) LIMIT {len(part):d} OFFSET {part.start:d}")
        return ViolationSample(list(rows.columns), list(rows.as_text()))


@dataclass(frozen=True)
class TriedRules:
    """What a trial of rules gave: their counts, and some violating rows."""

    counts: Mapping[str, Count]
    sample: ViolationSample
    """Of the rule, if only one was tried."""


def try_rules(
    model: Model,
    store: Store,
    heads: Mapping[Collection, Head],
    subject: Subject,
    period: Period | None,
    rule: str | None,
    within: Within,
    part: range,
) -> TriedRules:
    """Count one rule, with a `part` of its violating rows, or else all the rules.

    Raises RunError if one cannot run.
    """
    for source in (source for read in subject.reads for source in model.collections(read, period)):
        if source not in heads:
            raise UsageError(f"{source} has no data to try a rule on.\n  Next: {command('update', *source)}")
    asked = profiling_of(model, store, heads, subject, period)
    checks = [check for check in asked.checks if rule in (None, check.name)]
    asked = replace(asked, checks=checks, samples=0)
    methods, days = AssessmentMethods(model), Days(model.settings.timezone, None)
    with (
        trial_engine(model, store) as (engine, folder),
        days.clock_of(engine, methods.of(subject, period).sql),
    ):
        if last_days := methods.last_days(subject, period):
            from mspp_dagster.dq.assessment.last_day import check_subject

            check_subject(asked, last_days, engine)
        found = profile(replace(asked, samples=part.stop, within=within) if rule else asked, engine, folder)
        return TriedRules(
            found.totals, ViolationSample.of(engine, violating_rows(found, rule) if rule else None, part)
        )


def profiling_of(
    model: Model, store: Store, heads: Mapping[Collection, Head], subject: Subject, period: Period | None
) -> Profiling:
    """What an assessment of these versions asks for."""
    method, inputs = AssessmentMethods(model).of(subject, period), Inputs(heads, store)
    return Profiling(
        {read.alias: inputs.read(model, read, period) for read in subject.reads},
        method.query,
        [Check(*fields) for fields in method.checks],
        subject.entry.scopes,
        None if subject.entry.samples == "all" else int(subject.entry.samples),
        model.datasets[subject.reads[0].dataset].shape.key,
    )


@contextmanager
def trial_engine(model: Model, store: Store) -> Iterator[tuple[Engine, Path]]:
    """An engine that is stopped after `PATIENCE`, and a folder for its files."""
    too_long = f"It was stopped after {PATIENCE:g} s. An assessment may take longer."
    with (
        TemporaryDirectory(prefix="trial-", dir=store.folder) as folder,
        closing(WorkerTools(store, Path(folder), share_of(model.settings))) as tools,
        time_limit(PATIENCE, tools.engine.interrupt, too_long),
    ):
        yield tools.engine, Path(folder)
