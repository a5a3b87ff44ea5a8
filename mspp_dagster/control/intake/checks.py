"""The checks of one dataset's deliveries, with the earlier data that each of them compares with."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property

import duckdb

from mspp_dagster.control.corrections.building import uncorrected
from mspp_dagster.control.feeds.feed import Feed, LoadedData
from mspp_dagster.control.intake.accidents.column_order import keep_column_order
from mspp_dagster.control.intake.accidents.cut_files import cut_files
from mspp_dagster.control.intake.accidents.merged_codes import (
    SpelledRows,
    as_one_column,
    has_widths_of_codes,
    is_fixed,
)
from mspp_dagster.control.intake.accidents.old_files import restored_old_files
from mspp_dagster.control.intake.accidents.resubmissions import overruled_new_files
from mspp_dagster.control.intake.accidents.sdmx_updates import partial_updates
from mspp_dagster.control.intake.accidents.stray_values import stray_value
from mspp_dagster.control.intake.accidents.total_rows import SETTLE, describe_total
from mspp_dagster.control.intake.earlier import EarlierLoads
from mspp_dagster.control.intake.received import (
    DeliveryReading,
    ReceivedDelivery,
    TotalRow,
    file_facts,
    zeros_noted,
)
from mspp_dagster.control.intake.rereading import place_of
from mspp_dagster.control.intake.suspicions import Acceptances, RowSearch, Suspicion, key_of
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.quoting import identifier, literal, parquet_scan
from mspp_dagster.errors import MsppError
from mspp_dagster.formats.readers import codes
from mspp_dagster.formats.readers.delivery import printable
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.period import has_period, label, period_of
from mspp_dagster.work.journal.builds import Head
from mspp_dagster.work.running.jobs import Job

_PERIODS_BACK = 6
_READ_AHEAD = 2
"""How many earlier deliveries that are not loaded yet one check may read."""
_SPELLINGS_COMPARED = 24
"""With how many of the nearest periods that write a column otherwise its codes are compared."""


class DeliveryChecks:
    """Reads one dataset's deliveries and runs every check on them.

    It serves all the worker threads of one command.
    """

    def __init__(self, feed: Feed, acceptances: Acceptances, feed_of: Callable[[str], Feed]) -> None:
        self._feed = feed
        self._acceptances = acceptances
        self._feed_of = feed_of
        self._locks: dict[object, threading.Lock] = {}
        self._found: dict[str, list[Suspicion]] = {}
        """By delivery, so that all the periods of one file get the same answer."""
        self._places: dict[str, str] = {}
        self._readings: dict[Collection, DeliveryReading] = {}
        """Of the deliveries that this command has read, whether or not they were stored."""

    def load(self, target: Collection, job: Job) -> LoadedData:
        """Read a delivery, and give the suspicions that nobody has accepted."""
        # A later period waits here for what was read, where it would else read the same file again.
        with self._lock(target):
            loaded = self._feed.load(target, job)
            if loaded.received is None:
                return loaded
            self._readings[target] = loaded.received.reading
        received = loaded.received
        with explained():
            if len(received.targets) == 1:
                found = list(self._examine(received, job))
            else:
                with self._lock(received.name):
                    if received.name not in self._found:
                        self._found[received.name] = list(self._examine(received, job))
                found = self._found[received.name]
            unaccepted = self._acceptances.unaccepted(target.dataset, [*found, *loaded.suspicions])
            placed = [self._placed(suspicion, received, job) for suspicion in unaccepted]
            if received.files:
                keep_column_order(target, loaded.rows, job)
        return replace(loaded, notes=loaded.notes | file_facts(received), suspicions=placed)

    def _lock(self, subject: object) -> threading.Lock:
        return self._locks.setdefault(subject, threading.Lock())

    def _placed(self, suspicion: Suspicion, received: ReceivedDelivery, job: Job) -> Suspicion:
        if suspicion.row is None:
            return suspicion
        with self._lock(suspicion.key):
            if suspicion.key not in self._places:
                self._places[suspicion.key] = place_of(job.tools, received, suspicion.row)
        return replace(suspicion, cause=f"{self._places[suspicion.key]}: {suspicion.cause}", row=None)

    def _examine(self, received: ReceivedDelivery, job: Job) -> Iterator[Suspicion]:
        heads, loads = self._heads(received, job), self._feed.loads
        if received.files:
            before = loads.files(received.name, list(heads.values()))
            rows = sum(head.rows or 0 for head in heads.values())
            yield from cut_files(job.tools, received, before, rows, lambda: _as_delivered(heads, job))
            yield from restored_old_files(received, before, heads, loads)
            yield from overruled_new_files(received, before)
            yield from partial_updates(
                job.tools.loader, received, lambda: _as_delivered(heads, job) if heads else None
            )
        for column in received.reading.zeros:
            yield from self._merged_codes(column, received, job)
        for file, read in zip(received.files, received.reading.files, strict=True):
            if read.total and self._is_unexpected(read.total, received, heads, job):
                cause = describe_total(read.total, read.rows - 1)
                row = RowSearch([file.name], "true" if read.total.is_first else None)
                yield Suspicion(key_of("total row", file.digest), cause, SETTLE, row)
        for column in received.reading.doubtful_texts:
            number_in = self._where_a_number(column, received, heads, job)
            if number_in and (stray := stray_value(job.tools.loader, received, column, number_in)):
                yield stray

    @cached_property
    def _stored_zeros(self) -> dict[Collection, Mapping[str, codes.Zeros]]:
        heads = self._feed.loads.heads
        return {target: zeros_noted(target.dataset, head.notes) for target, head in heads.items()}

    def _merged_codes(self, column: str, received: ReceivedDelivery, job: Job) -> Iterator[Suspicion]:
        """A suspicion about a number that another period spells otherwise.

        Of two loads at once, the later sees it.
        """
        own, first = SpelledRows(received.rows, received.reading.zeros[column]), received.targets[0]
        read_now = {target: reading.zeros for target, reading in dict(self._readings).items()}
        differing = {
            target: zeros[column]
            for target, zeros in (self._stored_zeros | read_now).items()
            if zeros.get(column, own.zeros) != own.zeros and target not in received.targets
        }
        fixed = {target for target, zeros in differing.items() if is_fixed(zeros) or is_fixed(own.zeros)}
        if fixed and not has_widths_of_codes(job.tools.loader, column, own.query):
            # Beside fixed decimals these are figures, whatever the other period holds.
            differing = {target: zeros for target, zeros in differing.items() if target not in fixed}
        order = sorted([*differing, first])
        distances = {target: abs(place - order.index(first)) for place, target in enumerate(order)}
        unread = _READ_AHEAD
        for target in sorted(differing, key=distances.__getitem__)[:_SPELLINGS_COMPARED]:
            with ExitStack() as reading:
                if target not in read_now:
                    rows = reading.enter_context(_rows_of(self._feed, target, job, None))[0]
                elif unread:
                    unread -= 1
                    other = reading.enter_context(self._feed.read_ahead(target, job.tools))
                    rows = other.rows if other else None
                else:
                    continue
                parts = [own, SpelledRows(rows, differing[target])] if rows else []
                found = as_one_column(job.tools.loader, column, parts) if parts else None
            if found and found.twins:
                cause = f"In column {printable(column)} of {received.name} and of {target}, {found.doubt}"
                yield Suspicion(key_of("merged codes", column, found.twins), cause, codes.SETTLE)
                return

    def _heads(self, received: ReceivedDelivery, job: Job) -> dict[Collection, Head]:
        """The heads of the collections that this delivery would replace."""
        if len(received.targets) > 1:
            known = self._feed.loads.heads
            return {target: known[target] for target in received.targets if target in known}
        (target,) = received.targets
        head = job.head(target)
        return {target: head} if head and not job.is_absent(target) else {}

    def _earlier_periods(self, received: ReceivedDelivery) -> Iterator[Collection]:
        """The collections of the few periods before this delivery's, the nearest first."""
        dataset, period = received.dataset, period_of(received.targets[0].period)
        for _ in range(_PERIODS_BACK):
            if dataset.periods is None or period is None or period <= dataset.periods.first:
                return
            period = dataset.periods.shift(period, -1)
            yield Collection(dataset.name, label(period))

    def _where_a_number(
        self, column: str, received: ReceivedDelivery, heads: Mapping[Collection, Head], job: Job
    ) -> Collection | None:
        """The nearest collection with values in the column, if they are numbers.

        Text counts only once it is stored, since a delivery that is not may yet be refused for it.
        """
        engine, unread = job.tools.loader, _READ_AHEAD
        for collection in [*list(heads)[: -_PERIODS_BACK - 1 : -1], *self._earlier_periods(received)]:
            head = heads.get(collection) or self._feed.loads.heads.get(collection)
            if head is not None:
                form = _type_if_filled(engine, scan, column) if (scan := _scan(head, job)) else None
                if form is not None:
                    return collection if is_number(form) else None
                continue
            with self._lock(collection):
                if collection not in self._readings and unread:
                    with self._feed.read_ahead(collection, job.tools) as earlier:
                        self._readings[collection] = earlier.reading if earlier else DeliveryReading()
                        unread -= earlier is not None
            if column.lower() in self._readings.get(collection, DeliveryReading()).numbers:
                return collection
        return None

    def _is_unexpected(
        self, total: TotalRow, received: ReceivedDelivery, heads: Mapping[Collection, Head], job: Job
    ) -> bool:
        """Whether a row that adds up the others is a total that nobody has reckoned with."""
        if self._is_in_hierarchy(total, received.targets[0], job):
            return False
        if total.is_marked:
            return True
        # A date or a period is new in every delivery, so the first label that is neither tells.
        names = {name: value for name, value in total.label.items() if value is not None}
        if not names:
            return total.is_striking
        named, has_compared = dict([next(iter(names.items()))]), False
        for collection in [*reversed(list(heads)), *self._earlier_periods(received)][:_PERIODS_BACK]:
            with _rows_of(self._feed, collection, job, heads.get(collection)) as (rows, reading):
                totals = [read.total for read in reading.files if read.total]
                if any(named.items() <= earlier.label.items() for earlier in totals):
                    continue  # It is in doubt there too.
                if rows and _has_row(job.tools.loader, rows, named):
                    return False
                has_compared |= rows is not None
        return has_compared or total.is_striking

    def _is_in_hierarchy(self, total: TotalRow, target: Collection, job: Job) -> bool:
        model = self._feed.model
        profile = model.semantics and model.semantics.profiles.get(target.dataset)
        values = {name.lower(): value for name, value in total.label.items()}
        for _, column, name in profile.strata if profile else ():
            if name is None or (value := values.get(column.lower())) is None:
                continue
            hierarchy = model.datasets[name]
            period = target.period if has_period(hierarchy.periods, period_of(target.period)) else ""
            collection, engine = Collection(name, period), job.tools.loader
            head = EarlierLoads(hierarchy, self._feed.loads.repository).heads.get(collection)
            feed = self._feed_of(name) if hierarchy.origin else None
            with _rows_of(feed, collection, job, head) as (rows, _):
                # A hierarchy that cannot be read yet is taken at the model's word.
                if not rows or any(_has_row(engine, rows, {side: value}) for side in ("member", "parent")):
                    return True
        return False


@contextmanager
def _rows_of(
    feed: Feed | None, collection: Collection, job: Job, head: Head | None
) -> Iterator[tuple[str | None, DeliveryReading]]:
    """A query for a collection's stored rows, else for those about to be loaded, with their reading."""
    if head := head or (feed.loads.heads.get(collection) if feed else None):
        scan = _scan(head, job)
        yield f"FROM {scan}" if scan else None, DeliveryReading()
    elif feed is None:
        yield None, DeliveryReading()
    else:
        with feed.read_ahead(collection, job.tools) as received:
            yield (received.rows, received.reading) if received else (None, DeliveryReading())


def _scan(head: Head, job: Job) -> str | None:
    """The SQL that reads a version.

    None for a version that is pruned or lost, which must not stand in the way of a new delivery.
    """
    with suppress(MsppError):
        if (path := job.store.paths(head.content)[0]).is_file():
            return parquet_scan(path)
    return None


def _as_delivered(heads: Mapping[Collection, Head], job: Job) -> Table | None:
    """The versions in place without their corrections, if they are all whole."""
    if any(head.is_pruned for head in heads.values()):
        return None
    contents = [
        (target.period, uncorrected(target.dataset, head.notes, head.content))
        for target, head in heads.items()
    ]
    if not all(job.store.is_intact(content) for _, content in contents):
        return None
    return Table.of(job.store, contents, with_period=True)


def _type_if_filled(engine: Engine, scan: str, column: str) -> str | None:
    with suppress(duckdb.BinderException, duckdb.InvalidInputException, duckdb.IOException):
        value = identifier(column)
        form = engine.value(f"SELECT typeof({value}) FROM {scan} WHERE {value} IS NOT NULL LIMIT 1")
        return None if form is None else str(form)
    return None


def _has_row(engine: Engine, rows: str, values: Mapping[str, str]) -> bool:
    condition = " AND ".join(
        f"{identifier(name)}::VARCHAR = {literal(value)}" for name, value in values.items()
    )
    with suppress(duckdb.BinderException, duckdb.InvalidInputException, duckdb.IOException):
        return engine.value(f"SELECT 1 FROM ({rows}) WHERE {condition} LIMIT 1") is not None
    return False
