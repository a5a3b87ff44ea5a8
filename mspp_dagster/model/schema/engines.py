"""Which engine does a piece of work. That is no part of any recipe, since both give the same result."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.schema.values import Text

EngineName = Literal["embedded", "spark"]

PROCESSES, QUALITY, LINKAGE, WORKFLOWS = KINDS = "processes", "quality", "linkage", "workflows"
"""Under `engines`, each stands for all the work of its kind."""

FIXED_CONFIG = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.ansi.doubleQuotedIdentifiers": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
}
"""The results rest on these."""


def _master(value: str) -> str:
    if not re.fullmatch(r"local(\[.+\])?|local-cluster\[\d+, *\d+, *\d+\]|yarn|(spark|k8s)://.+", value):
        raise ValueError("Write local[*], local-cluster[2,1,1024], spark://host:7077, yarn or k8s://...")
    return value


def _config(values: dict[str, str]) -> dict[str, str]:
    for name, value in values.items():
        if not name.startswith("spark.") or name == "spark.master":
            raise ValueError(f'"{name}" does not belong here. Give properties like spark.executor.memory.')
        if FIXED_CONFIG.get(name, value) != value or name.startswith("spark.sql.legacy."):
            raise ValueError(f"{name} would change results, so it cannot be set. Remove it.")
    return values


class SparkEntry(Entry):
    master: Annotated[str, AfterValidator(_master)] = Field(
        default="local[*]", description="The cluster, like spark://host:7077. By default this machine."
    )
    config: Annotated[dict[str, Text], AfterValidator(_config)] = Field(
        default={}, repr=False, description="Spark's own properties, like spark.executor.memory."
    )
