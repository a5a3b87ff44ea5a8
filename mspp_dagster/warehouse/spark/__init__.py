"""The load of a whole file of events on Spark.

This machine reads the file a chunk at a time, and stages it. The executors then take the steps of an embedded
load and write the files of the workflow's store. Each step has a piece with all the events of some ids,
entities or instances.
"""

from collections.abc import Iterator
from contextlib import closing

from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.spark.engine import SparkEngine
from mspp_dagster.model.schema.engines import SparkEntry
from mspp_dagster.warehouse.extraction.records import Extract, RawRecords
from mspp_dagster.warehouse.extraction.times import TimeParser
from mspp_dagster.warehouse.intake import Intake
from mspp_dagster.warehouse.logs import LogIntake
from mspp_dagster.warehouse.mappings.raw_events import RawIntake
from mspp_dagster.warehouse.spark.bulk import BulkLoad
from mspp_dagster.warehouse.spark.logs import load_log
from mspp_dagster.warehouse.spark.raw_events import load_raw_events


def take_on_spark(
    intake: Intake, settings: SparkEntry, extract: Extract, chunks: Iterator[RawRecords], clock: TimeParser
) -> None:
    """Take in an extract's chunks on Spark, in place of the intake's own way."""
    scratch = intake.workflow_store.scratch
    with (
        closing(Engine(scratch)) as embedded,
        closing(SparkEngine(scratch, embedded, settings)) as spark,
        spark.working(),
    ):
        bulk = BulkLoad(intake, extract, spark)
        if isinstance(intake, LogIntake):
            load_log(bulk, intake, extract, chunks, clock)
        else:
            assert isinstance(intake, RawIntake)
            load_raw_events(bulk, intake, extract, chunks, clock)
