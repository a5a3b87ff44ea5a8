"""Raw events on Spark: by id for the first phase, by entity for the signals, then by instance."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.spark.shuffling import RowGroups
from mspp_dagster.warehouse.extraction.records import Extract, RawRecords
from mspp_dagster.warehouse.extraction.times import TimeParser
from mspp_dagster.warehouse.mappings import running
from mspp_dagster.warehouse.mappings.raw_events import RawIntake
from mspp_dagster.warehouse.mappings.running import ENTITY, Changes
from mspp_dagster.warehouse.posting import NAMED, post, stored_events
from mspp_dagster.warehouse.spark.bulk import EVENTS, STAGED, BulkLoad, frames_in, named, stage
from mspp_dagster.warehouse.spark.executor_store import ExecutorTask, gathered, outcome_of

Tables = Mapping[str, Sequence[pa.Table]]

_ABOUT = "_about "
"""Starts the staged columns that are no part of `it_events`."""
_SIGNALS, _LINKS = "signals", "links"


class _Waiting(NamedTuple):
    """The changed entities that had signals without an instance, and such signals as they have now."""

    entities: pl.DataFrame
    signals: pl.DataFrame


def load_raw_events(
    bulk: BulkLoad, intake: RawIntake, extract: Extract, chunks: Iterator[RawRecords], clock: TimeParser
) -> None:
    """Stage raw events, and have the executors run both phases and replace the facts that they touch."""
    staging, count, engine = bulk.executor_task(intake).begin(), 0, bulk.spark.embedded
    for records in chunks:
        about, events = intake.interpret(engine, extract, intake.with_plain_names(extract, records), clock)
        staging.relations.add(STAGED, events.hstack(about.select(pl.all().name.prefix(_ABOUT))))
        count += about.height
    if not count:
        return
    bulk.adopt([outcome_of(staging)])
    executor_task = bulk.executor_task(intake, count)
    phases = _Phases(executor_task, running.first_phase(engine, intake.program, events.clear())[0])
    found = bulk.run(
        bulk.take_staged(), phases.read, [phases.admit, phases.signal, phases.progress], executor_task.pieces
    )
    if waiting := [result for result in found if isinstance(result, _Waiting)]:
        entities, signals = (pl.concat(frames) for frames in zip(*waiting, strict=True))
        running.keep_uncorrelated(intake.relations, entities, signals)
    if not bulk.has_staged:
        return
    keyed = bulk.keyed()
    executor_task = bulk.executor_task(intake, count)
    by_instance = bulk.by_instance(executor_task.pieces)

    def read(stretch: RowGroups) -> Iterator[object]:
        for frame in frames_in(stretch):
            yield from by_instance(named(frame, keyed).drop_nulls("instance_key"))

    def replace_facts(tables: Tables) -> Iterator[object]:
        own, rows = executor_task.begin(), gathered(tables[EVENTS])
        events = rows.drop_nulls("position").sort("arrival", "position").drop("position")
        post(own.relations, events, stored_events(own.relations, rows["instance_key"]))
        yield outcome_of(own)

    bulk.run(keyed.paths, read, [replace_facts], executor_task.pieces)


@dataclass(frozen=True)
class _Phases:
    """The steps of a load of raw events that run on the executors."""

    executor_task: ExecutorTask[RawIntake]
    no_changes: Changes

    def read(self, stretch: RowGroups) -> Iterator[object]:
        """Split staged events by id or else by time, since one without an id can only repeat one of the
        same time.
        """
        for frame in frames_in(stretch):
            identity = frame[f"{_ABOUT}id"].fill_null(frame["_time"].cast(pl.String))
            yield from self.executor_task.deal(frame, EVENTS, identity)

    def admit(self, tables: Tables) -> Iterator[object]:
        own, frame = self.executor_task.begin(), gathered(tables[EVENTS]).sort("_arrival")
        about = pl.selectors.starts_with(_ABOUT)
        stored = frame.select(about).rename(lambda name: name.removeprefix(_ABOUT))
        with self._engine() as engine:
            changes = own.admit(engine, self.executor_task.extract, stored, frame.drop(about))
        for entity, found in changes.items():
            yield from self.executor_task.deal(found, entity, found["_key"])
        yield outcome_of(own)

    def signal(self, tables: Tables) -> Iterator[object]:
        own = self.executor_task.begin()
        relations = own.relations
        changes = {
            name: gathered(tables[name]) if name in tables else none for name, none in self.no_changes.items()
        }
        changed, known = running.changed_entities(relations, changes)
        with self._engine() as engine:
            signals = running.signals_of(engine, own.program, relations, changed, changes)
        before = relations.find("uncorrelated", "_key", changed["_key"])
        entities = changed.join(before, ENTITY, "semi") if before.height else changed.clear()
        yield _Waiting(entities, signals.filter(pl.col("instance").is_null()))
        links = running.keep_changes(relations, changes, signals, known)
        for tag, frame in ((_SIGNALS, signals.drop_nulls("instance")), (_LINKS, links)):
            yield from self.executor_task.deal(frame, tag, frame["instance"])
        yield outcome_of(own)

    def progress(self, tables: Tables) -> Iterator[object]:
        own, links = self.executor_task.begin(), gathered(tables[_LINKS])
        relations, instances = own.relations, links["instance"].unique()
        others = running.linked(relations, "instance", instances).join(links, ENTITY, "anti")
        with self._engine() as engine:
            signals = running.signals_of(engine, own.program, relations, others, self.no_changes)
            signals = pl.concat([signals, *map(pl.DataFrame, tables.get(_SIGNALS, ()))])
            progress = running.progress_of(engine, own.program, signals, instances)
        # A row without a position stands for an instance that may have lost all its events.
        bare = instances.filter(~instances.is_in(progress["instance"].implode())).to_frame()
        stage(
            relations,
            pl.concat([progress.select("time", "arrival", "position", *NAMED), bare], how="diagonal"),
        )
        yield outcome_of(own)

    def _engine(self) -> closing[Engine]:
        engine = Engine(self.executor_task.intake.workflow_store.scratch)
        engine.use_threads(1)
        return closing(engine)
