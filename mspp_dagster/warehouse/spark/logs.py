"""An event log on Spark: by id to find the repeats, then by instance."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl
import pyarrow as pa

from mspp_dagster.engines.spark.shuffling import RowGroups, Step
from mspp_dagster.warehouse.extraction.records import Extract, RawRecords
from mspp_dagster.warehouse.extraction.times import TimeParser
from mspp_dagster.warehouse.logs import LogIntake
from mspp_dagster.warehouse.posting import NAMED
from mspp_dagster.warehouse.relations import recoded, tidied
from mspp_dagster.warehouse.spark.bulk import EVENTS, BulkLoad, frames_in, named, stage
from mspp_dagster.warehouse.spark.executor_store import gathered, outcome_of


def load_log(
    bulk: BulkLoad, intake: LogIntake, extract: Extract, chunks: Iterator[RawRecords], clock: TimeParser
) -> None:
    """Stage a log's events, give keys to their names, and have the executors add them."""
    staging, count = bulk.executor_task(intake).begin(), 0
    for records in chunks:
        if (events := intake.interpret(extract, records, clock)).height:
            stage(staging.relations, events.with_columns(recoded(events[name], tidied) for name in NAMED))
            count += events.height
    if not count:
        return
    bulk.adopt([outcome_of(staging)])
    lifecycles = intake.workflow_store.rows("names.lifecycle")
    keyed = bulk.keyed()
    intake.warn_of_lifecycles(extract, after=lifecycles)
    executor_task, has_ids = bulk.executor_task(intake, count), "id" in dict(keyed.columns)
    by_instance = bulk.by_instance(executor_task.pieces)

    def read(stretch: RowGroups) -> Iterator[object]:
        for events in (named(frame, keyed) for frame in frames_in(stretch)):
            yield from executor_task.deal(events, EVENTS, events["id"]) if has_ids else by_instance(events)

    def drop_known_ids(tables: Mapping[str, Sequence[pa.Table]]) -> Iterator[object]:
        own = executor_task.begin()
        yield from by_instance(own.without_known_ids(executor_task.extract, _in_order(tables)))
        yield outcome_of(own)

    def add(tables: Mapping[str, Sequence[pa.Table]]) -> Iterator[object]:
        own = executor_task.begin()
        own.add(executor_task.extract, _in_order(tables))
        yield outcome_of(own)

    steps: list[Step] = [drop_known_ids, add] if has_ids else [add]
    bulk.run(keyed.paths, read, steps, executor_task.pieces)


def _in_order(tables: Mapping[str, Sequence[pa.Table]]) -> pl.DataFrame:
    return gathered(tables[EVENTS]).sort("arrival")
