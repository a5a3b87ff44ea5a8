"""The engine that the settings choose for a piece of work."""

from typing import TYPE_CHECKING

from mspp_dagster.model.schema.model_file import SettingsEntry
from mspp_dagster.work.running.jobs import Job

if TYPE_CHECKING:
    from mspp_dagster.engines.spark.engine import SparkEngine


def spark_for(job: Job, settings: SettingsEntry, *names: str) -> "SparkEngine | None":
    """The worker's Spark engine, if the settings send this work there. None for the embedded engine."""
    if not settings.runs_on_spark(*names):
        return None
    from mspp_dagster.engines.spark.engine import SparkEngine

    job.log("On Spark.")
    tools = job.tools
    return tools.tool("spark", lambda: SparkEngine(tools.scratch, tools.engine, settings.spark))
