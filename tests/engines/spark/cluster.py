"""The one Spark application of the tests: a driver and two executors, each a Java process of its own."""

import os

import pytest

from mspp_dagster.engines.spark import cluster

ROUNDS = int(os.environ.get("MSPP_SPARK_ROUNDS", 1))
"""With more, there are more cases and rows, and Spark optimises its plans as it does by default."""

# Java's first compiler alone, and few tasks, since the data is small and the processes are short-lived.
_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SPARK = {
    "master": "local-cluster[2,1,1024]",
    "config": {
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.adaptive.enabled": str(ROUNDS > 1).lower(),
        "spark.sql.codegen.wholeStage": str(ROUNDS > 1).lower(),
        "spark.driver.extraJavaOptions": _JAVA,
        "spark.executor.extraJavaOptions": _JAVA,
        "spark.locality.wait": "0",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    },
}


def require_spark():
    if (lacking := cluster.lack()) and not os.environ.get("CI"):
        pytest.skip(lacking)
