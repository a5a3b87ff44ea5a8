"""A trial: a whole update on a copy of the repository, compared with what is in place and thrown away."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from mspp_dagster.control.intake.suspicions import Suspicion
from mspp_dagster.control.processes.outside_writes import writes_outside
from mspp_dagster.control.versions.summing import summing_of
from mspp_dagster.dq.assessment.stored import read_assessments
from mspp_dagster.engines.differences import compare
from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.engines.movements import NO_FIGURES, hold, largest, movements
from mspp_dagster.engines.rows import Rows
from mspp_dagster.engines.sums import Summing
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection, FileOrigin, Model, Process
from mspp_dagster.model.periods.file_names import file_name
from mspp_dagster.model.periods.period import period_of, public_period
from mspp_dagster.model.quality.arithmetic import as_float
from mspp_dagster.model.result_rows import CollectionRow
from mspp_dagster.model.selection import Periods, find_dataset, select_collections
from mspp_dagster.model.statuses import ACCEPTED
from mspp_dagster.project.session import Session
from mspp_dagster.storage.copies.throwaway import throwaway_repository
from mspp_dagster.storage.store import throwaway_store
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.running.reports import RunReport


@dataclass(frozen=True)
class Move(CollectionRow):
    """How one collection would change in a trial. Its rows are held in memory until the project is closed."""

    dataset: str
    period: str | None
    version: int | None
    """The version in place, if there is any."""
    acceptance: str
    """The acceptance that it would lose."""
    rows_before: int
    rows_after: int
    totals: Rows
    """The totals of the columns that can be summed."""
    figures: Rows
    largest: Rows
    """The figures that would change most."""
    added: Rows
    removed: Rows
    changed: Rows
    columns_added: list[str]
    columns_removed: list[str]


@dataclass(frozen=True)
class Reassessed:
    """A quality dimension whose value or state would change in a trial, before and after."""

    subject: str
    period: str | None
    context: str | None
    dimension: str
    value_before: float | None
    value_after: float | None
    before: str | None
    after: str


@dataclass(frozen=True)
class TrialResult:
    """What a trial found: the report of its runs, and the figures and assessments that would move."""

    report: RunReport
    moves: list[Move]
    assessments: list[Reassessed]
    held_back: list[Collection]
    """Archival collections that a change would reach and not move."""
    overruled: Mapping[Collection, Sequence[Suspicion]]
    """What the way in has against the candidates, where they were tried as if forced."""


def run_trial(
    real: Session,
    engine: Engine,
    datasets: Sequence[str],
    periods: Periods,
    files: Mapping[str, Path],
    archived: bool,
    as_forced: bool = False,
) -> TrialResult:
    """Update a throwaway copy of the project, past approvals, and compare it with what is in place.

    `files` are candidates, by dataset. With `archived`, archival collections are rebuilt too. With
    `as_forced`, a candidate that looks like an accident is loaded, and the suspicions are reported.
    """
    candidates = {
        delivered: path.resolve()
        for name, path in files.items()
        for delivered in _delivered_by(real.model, name, path, periods)
    }
    with (
        throwaway_store(real.store) as store,
        closing(throwaway_repository(real.repository, store.data)) as repository,
    ):
        trial = Session(_without_approvals(real.model), repository, real.actor, real.observer, store=store)
        trial.plan.candidates, trial.delivers = candidates, False
        gate = trial.plan.gate
        gate.tried, gate.tried_as_forced = candidates, candidates if as_forced else ()
        before = dict(trial.board.heads)
        if archived:
            with trial.ledger.transaction() as changes:
                for collection in (candidate for candidate, head in before.items() if head.is_archival):
                    changes.set_status(collection, "acceptance", ACCEPTED)
        assessed = dict(_assessments(trial))
        wanted = trial.items(datasets, None if files else periods)
        items = trial.with_upstream(wanted)
        items += trial.following(output for item in items for output in item.outputs)
        report = trial.run(list(dict.fromkeys(items)), Admission(replace(real.actor, roles=None)))
        order = {name: place for place, name in enumerate(real.model.datasets)}
        moves = []
        summing = cache(lambda dataset: summing_of(real.model, dataset, trial.history, store, engine))
        for collection in sorted(
            (candidate for candidate in trial.board.heads if candidate.dataset in order),
            key=lambda candidate: (candidate.period, order[candidate.dataset]),
        ):
            old, new = before.get(collection), trial.board.heads[collection]
            if old is None or old.version != new.version:
                after = Table.of(store, [("", new.content)])
                table = Table.of(store, [("", old.content)]) if old and not old.is_pruned else None
                acceptance = old.statuses.get("acceptance", "none") if old else "none"
                facts = (
                    collection.dataset,
                    collection.public_period,
                    old.version if old else None,
                    acceptance,
                )
                key = real.model.datasets[collection.dataset].shape.key
                moves.append(_move(engine, facts, table, after, key, summing(collection.dataset)))
        reassessed = [
            Reassessed(
                *key, assessed.get(key, (None, None))[0], value, assessed.get(key, (None, None))[1], state
            )
            for key, (value, state) in _assessments(trial)
            if assessed.get(key) != (value, state)
        ]
        outputs = dict.fromkeys(output for item in wanted for output in item.outputs if output in before)
        held = [
            output
            for output in outputs
            if trial.board.heads[output].is_archival and trial.board.verdict(output).held_back
        ]
        return TrialResult(report, moves, reassessed, held, gate.overruled)


def _delivered_by(model: Model, name: str, path: Path, periods: Periods) -> list[Collection]:
    """The collections that a candidate is for: those of the period named, else those with its file's name."""
    dataset = find_dataset(model, name)
    if not isinstance(dataset.origin, FileOrigin):
        raise UsageError(f"{name} is not loaded from a file, so it cannot have a candidate.")
    if not path.is_file():
        raise UsageError(f"There is no file {path}.")
    names = {
        collection: file_name(dataset.origin.pattern, period_of(collection.period))
        for collection in select_collections(model, [name], periods)
    }
    if len(set(names.values())) > 1:
        names = {
            collection: pattern for collection, pattern in names.items() if path.match(Path(pattern).name)
        }
    if len(set(names.values())) != 1:
        raise UsageError(f"Say with -p which one period of {name} {path.name} is for.")
    return list(names)


def _without_approvals(model: Model) -> Model:
    """The model as a trial runs it.

    Only timeliness holds anything up. Nothing runs that writes to a database, or writes no dataset.
    """

    def tried(process: Process) -> Process:
        return replace(
            process,
            kind="load" if process.kind == "external" else process.kind,
            requirements=tuple(
                requirement for requirement in process.requirements if requirement.status == "timeliness"
            ),
            on_start=(),
            barred="it writes to a database, which a trial must not"
            if writes_outside(model, process)
            else None,
        )

    return replace(
        model, processes={name: tried(process) for name, process in model.processes.items() if process.writes}
    )


def _assessments(
    session: Session,
) -> Iterator[tuple[tuple[str, str | None, str | None, str], tuple[float | None, str]]]:
    for subject in session.model.subjects.values():
        with session.repository.reading() as connection:
            latest = read_assessments(connection, subject.key)
        for assessment in latest:
            for dimension, context, value, state in assessment.outcome.results:
                yield (
                    (subject.name, public_period(assessment.period), context or None, dimension),
                    (as_float(value), state),
                )


def _move(
    engine: Engine,
    facts: tuple[str, str | None, int | None, str],
    before: Table | None,
    after: Table,
    key: Sequence[str],
    summing: Summing,
) -> Move:
    def held(sql: str) -> Rows:
        return Rows(engine, hold(engine, sql))

    if before is None:
        nothing = Rows(engine, NO_FIGURES)
        sums = movements(engine, after, after, key, summing).totals
        totals = held(f'SELECT "column", NULL AS "before", "after" FROM ({sums})')
        return Move(*facts, 0, after.rows, totals, nothing, nothing, nothing, nothing, nothing, [], [])
    moved = movements(engine, before, after, key, summing)
    rows = compare(engine, before, after, moved.key or ())
    tables = map(held, [moved.totals, moved.figures, rows.added.sql, rows.removed.sql, rows.changed.sql])
    totals, figures, added, removed, changed = tables
    return Move(
        *facts,
        before.rows,
        after.rows,
        totals,
        figures,
        largest(figures),
        added,
        removed,
        changed,
        rows.columns_added,
        rows.columns_removed,
    )
