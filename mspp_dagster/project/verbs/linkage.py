"""`project.linkage`: which datasets link, and how well."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.linkage.diagnosis.findings import IdentifierSuggestion, LinkageExplanation
from mspp_dagster.linkage.items import LinkageItem
from mspp_dagster.linkage.reports.rates import Rates
from mspp_dagster.linkage.reports.reporting import Reporter, stored_for
from mspp_dagster.model import selection
from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.linkage.dimensions import choose_rate
from mspp_dagster.model.linkage.entries import RateEntry
from mspp_dagster.model.linkage.integrability import IdentifierLink, Integrable, integrable
from mspp_dagster.model.linkage.pairs import Pair, Pairs
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.periods.period import Period, Span, has_period, label, period_of
from mspp_dagster.model.selection import Periods
from mspp_dagster.model.tables import PERIOD_COLUMN
from mspp_dagster.project.session import Session
from mspp_dagster.work.due.admission import Admission
from mspp_dagster.work.running.reports import RunReport

if TYPE_CHECKING:
    from mspp_dagster.linkage.diagnosis.present_data import PresentData
    from mspp_dagster.linkage.kernel.sources import LinkSource
    from mspp_dagster.linkage.smcube.reading import SmcubeDictionary


NOTHING_LINKS = (
    "There are no rates. They take an identifier, like concepts: {lei: identifier}, on a column of each of "
    "two datasets, like columns: {debtor: {concept: lei}}. mspp linkage suggest proposes columns."
)

_READS_FILES = (
    "It reads the versions that are stored now, so run it in DuckDB on the machine that has the files below."
)


class _Left(NamedTuple):
    """A pair under the name of its left dataset, in the shape that selecting periods needs."""

    name: str
    periods: Span | None


class LinkageVerbs:
    """The verbs of `project.linkage`. With `left` alone, a verb covers every pair that has it on the left."""

    def __init__(self, model: Callable[[], Model], session: Callable[[], Session]) -> None:
        self._model = model
        self._session = session

    def pairs(self, dataset: str | None = None) -> list[Integrable]:
        """The datasets that share an identifier. It reads the model alone."""
        pairs = Pairs(self._model())
        if dataset is not None:
            pairs.check_name(dataset)
        return [pair for pair in integrable(pairs.index) if dataset in (None, pair.left, pair.right)]

    def compute(
        self,
        left: str | None = None,
        right: str | None = None,
        period: Periods = None,
        *,
        force: bool = False,
    ) -> RunReport:
        """Compute the rates that are not current, after what they need upstream. `force` takes all rates."""
        session = self._session()
        if left and right:
            session.linkage.pairs.find(left, right)
        items = select_items(session, left, right, period)
        due = session.with_upstream(items)
        if not items:
            return RunReport(warnings=[NOTHING_LINKS])
        if not force:
            return session.run(due, Admission(session.actor))
        first = session.run(
            [item for item in due if not isinstance(item, LinkageItem)], Admission(session.actor)
        )
        then = session.run(items, Admission(session.actor, force=True))
        return replace(
            then,
            ran=first.ran + then.ran,
            failed=first.failed + then.failed,
            waiting=first.waiting + then.waiting,
        )

    def report(
        self,
        left: str | None = None,
        right: str | None = None,
        period: Periods = None,
        *,
        by: Sequence[str] | None = None,
        protected: bool = False,
    ) -> Rates:
        """The stored rates: overall, and by the strata in `by`, which are all by default.

        An actor without one of `linkage.roles` gets the protected view whatever `protected` says.
        """
        return report(self._session(), left, right, period, by, protected)

    def sql(
        self,
        left: str,
        right: str,
        period: Periods = None,
        *,
        dialect: str = "duckdb",
        identifier: str | None = None,
        rows: bool = False,
        tables: bool = False,
        period_column: str = PERIOD_COLUMN,
    ) -> str:
        """A query that gives the rates or, with `rows`, the joined rows.

        For DuckDB it reads the stored files, unless `tables` is set. Otherwise each dataset is a
        table of its own name, with its periods in `period_column`.
        """
        from mspp_dagster.engines.engine import Engine, Table
        from mspp_dagster.linkage import sql
        from mspp_dagster.linkage.sql.tables import Tables

        session, dialect = self._session(), sql.dialect_named(dialect)
        pairs, present_data = session.linkage.pairs, _present_data(session)
        pair = pairs.find(left, right)
        links, periods = _links(pair, identifier), periods_of_pair(pair, period)
        is_local = dialect == "duckdb" and period_column == PERIOD_COLUMN
        from_files = is_local and not tables and has_right_to_data(session)
        if from_files:
            complete = [candidate for candidate in periods if present_data.has(pairs.inputs(pair, candidate))]
            periods, from_files = complete or periods, bool(complete)
        with closing(Engine(session.store.folder)) as engine:

            def stored_as(sources: Sequence["LinkSource"]) -> str:
                parts = [(source.collection.period, path) for source in sources for path in source.paths]
                return engine.select(Table(parts, 0, with_period=sources[0].period is not None))

            named = Tables(pairs, present_data, periods, period_column, stored_as if from_files else None)
            text = sql.rows_sql(named, links, dialect) if rows else sql.rates_sql(named, pair, links, dialect)
        notes = [_READS_FILES, *present_data.caveats()] if from_files else []
        notes += [_table_note(name, labels, period_column) for name, labels in named.needed.items()]
        return "".join(f"-- {note}\n" for note in notes) + text

    def explain(
        self, left: str, right: str, period: Periods = None, *, identifier: str | None = None
    ) -> LinkageExplanation:
        """Why rows do not link, and the routes through a third dataset. It reads the records."""
        from mspp_dagster.linkage.diagnosis.explaining import diagnose
        from mspp_dagster.linkage.diagnosis.routes import find_routes

        session = self._session()
        _require_right_to_data(session, "explain")
        pairs, present_data = session.linkage.pairs, _present_data(session)
        if (reason := pairs.why_not(left, right)) and left == right:
            raise UsageError(reason)
        links = []
        if pair := pairs.all.get((left, right)):
            periods = periods_of_pair(pair, period)
            links = list(diagnose(pairs, present_data, pair, _links(pair, identifier), periods))
        routes = list(find_routes(pairs, present_data, left, right, period))
        return LinkageExplanation(links, routes, [*filter(None, [reason]), *present_data.caveats()])

    def suggest(self, *datasets: str) -> list[IdentifierSuggestion]:
        """Columns without a concept that look like a shared identifier, in each dataset's latest data."""
        from mspp_dagster.engines.engine import Engine
        from mspp_dagster.linkage.diagnosis.suggesting import suggest_identifiers

        session = self._session()
        _require_right_to_data(session, "suggest")
        model, present_data = session.model, _present_data(session)
        # One dataset alone has nothing to share with, so it is compared with all.
        built = present_data.built(
            selection.select_collections(model, datasets if len(datasets) > 1 else (), None)
        )
        named = {selection.find_dataset(model, name).name for name in datasets}
        latest = {collection.dataset: collection for collection in built}
        if len(latest) < 2:
            raise UsageError("Fewer than two datasets have data to compare. Next: mspp update")
        with closing(Engine(session.store.folder, share=share_of(model.settings))) as engine:
            found = suggest_identifiers(
                engine, list(map(present_data.source, latest.values())), model.semantics
            )
        return [
            suggestion for suggestion in found if not named or named & {suggestion.left, suggestion.right}
        ]

    def import_smcube(
        self,
        folder: str | os.PathLike[str],
        *,
        cubes: Sequence[str] = (),
        output: str | os.PathLike[str] | None = None,
    ) -> "SmcubeDictionary":
        """Which cubes of an export link, by the model's concepts. `output` gets them as datasets."""
        from mspp_dagster.engines.engine import Engine
        from mspp_dagster.linkage.smcube import model_draft, reading

        model = self._model()
        concepts = Pairs(model).semantics.concepts
        path = Path(folder) if Path(folder).exists() else model.root / folder
        with TemporaryDirectory() as scratch, closing(Engine(Path(scratch))) as engine:
            export = reading.SmcubeExport(path, engine)
            tags = reading.tags_of(export, concepts, cubes)
            found = reading.survey(export, concepts, tags)
            if output is None:
                return found
            return replace(found, written=model_draft.write_model(Path(output), export, concepts, tags))


def _table_note(dataset: str, periods: Sequence[str], period_column: str) -> str:
    """A line for the top of a query, which says what one of its tables must hold."""
    note = f"It needs a table {dataset} with that dataset's rows"
    if not periods:
        return f"{note}."
    held = periods[0] if len(periods) == 1 else f"{periods[0]} to {periods[-1]}"
    column = " ".join(period_column.split())  # A line break would end the comment.
    return f"{note} of {held}, and a text column {column} that holds the period, like '{periods[0]}'."


def select_items(session: Session, left: str | None, right: str | None, period: Periods) -> list[LinkageItem]:
    """The work items that compute the rates of these pairs and periods. None for a side means any dataset."""
    pairs = session.linkage.pairs
    for name in filter(None, (left, right)):
        pairs.check_name(name)
    chosen = [
        pair for pair in pairs.all.values() if left in (None, pair.left) and right in (None, pair.right)
    ]
    if left and right and chosen:
        return [session.linkage.item(chosen[0], selected) for selected in periods_of_pair(chosen[0], period)]
    items = session.linkage.items_of(chosen, period)
    if chosen and not items and period is not None:
        raise UsageError(f"No pair has the period {period}. Rates have the periods of the left dataset.")
    return items


def runs_named(session: Session, name: str, period: Periods) -> list[tuple[str, str]]:
    """The process and the period of each run that a name like `linkage:loans.entities` stands for."""
    left, _, right = name.partition(":")[2].partition(".")
    if not right:
        raise UsageError(f'"{name}" names no pair. Write it like linkage:LEFT.RIGHT.')
    pair = session.linkage.pairs.find(left, right)
    return [(pair.name, label(selected)) for selected in periods_of_pair(pair, period)]


def report(
    session: Session,
    left: str | None,
    right: str | None,
    period: Periods,
    by: Sequence[str] | None,
    protected: bool,
) -> Rates:
    """The stored rates of the chosen pairs in the model's order, or the reason why there are none."""
    pairs = session.linkage.pairs
    strata = [name for name, concept in pairs.semantics.concepts.items() if concept.role == "stratum"]
    by = [by] if isinstance(by, str) else by
    for name in by or ():
        if name not in strata:
            raise UsageError(f'"{name}" is not a stratum.{suggest(name, strata)}')
    if left and right and (reason := pairs.why_not(left, right)):
        return Rates([], [reason])
    order = {pair: number for number, pair in enumerate(pairs.all.values())}
    items = sorted(select_items(session, left, right, period), key=lambda item: order[item.pair])
    if not items:
        return Rates([], [NOTHING_LINKS])
    return rates_of_items(session, items, by, protected)[1]


def rates_of_items(
    session: Session, items: Sequence[LinkageItem], by: Sequence[str] | None, protected: bool
) -> tuple[Reporter, Rates]:
    """These items' stored rates, and the reporter that read them.

    They are protected unless the actor has the right to the data.
    """
    board, protected = session.board, protected or not has_right_to_data(session)
    with session.repository.reading() as connection:  # One view, so that no old rate passes for a new one.
        board.refresh(connection)
        found = stored_for(connection, session.linkage.pairs, items, protected)
    reporter = Reporter(session.linkage, board, found)
    return reporter, reporter.report(items, by, protected)


def shows_rate(session: Session, left: Collection, entry: RateEntry) -> bool:
    """Whether the protected view has the overall rate that is a quality dimension of this collection."""
    pair, number, weight = choose_rate(session.linkage.pairs, left.dataset, entry)
    reporter, _ = rates_of_items(
        session, [item := session.linkage.item(pair, period_of(left.period))], (), True
    )
    return reporter.shows_overall(item, number, weight[0] if weight else None)


def withheld_strata(session: Session, left: Collection) -> set[tuple[str, str | None]]:
    """The columns and values of a collection whose totals the protected view of its current rates lacks."""
    when = period_of(left.period)
    pairs = (pair for pair in session.linkage.pairs.all.values() if pair.left == left.dataset and pair.strata)
    items = [session.linkage.item(pair, when) for pair in pairs if has_period(pair.periods, when)]
    if not items:
        return set()
    reporter, shown = rates_of_items(session, items, None, True)
    # Those of a pair that is left out as a whole cover no other cell.
    listed = {(rate.right, rate.left_column) for rate in shown}

    def cells(rates: Rates) -> set[tuple[str | None, str, str | None]]:
        return {
            (rate.left_column, rate.stratum_column, rate.stratum_value)
            for rate in rates
            if rate.stratum_column and not rate.measure and (rate.right, rate.left_column) in listed
        }

    return {cell[1:] for cell in cells(reporter.report(items, None, False)) - cells(shown)}


def has_right_to_data(session: Session) -> bool:
    """Whether the actor may see records and unprotected rates: no viewer, and with one of `linkage.roles`."""
    actor = session.actor
    return not actor.is_viewer and actor.has_any(session.linkage.pairs.semantics.settings.roles)


def _require_right_to_data(session: Session, verb: str) -> None:
    if not has_right_to_data(session):
        raise UsageError(
            f"{verb} reads the records, and {session.actor.name} has none of the roles under linkage.roles."
        )


def _present_data(session: Session) -> "PresentData":
    from mspp_dagster.linkage.diagnosis.present_data import PresentData

    return PresentData(session.model, session.board, session.store)


def periods_of_pair(pair: Pair, period: Periods) -> list[Period | None]:
    """The periods of a pair's rates that `period` selects. They are those of its left dataset."""
    return selection.periods_of(_Left(pair.left, pair.periods), period)


def _links(pair: Pair, identifier: str | None) -> list[IdentifierLink]:
    if found := [link for link in pair.links if identifier in (None, link.identifier)]:
        return found
    hint = suggest(str(identifier), [link.identifier for link in pair.links])
    raise UsageError(f'{pair.left} and {pair.right} do not share the identifier "{identifier}".{hint}')
