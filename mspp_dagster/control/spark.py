"""The queries of processes that Spark would refuse."""

from collections.abc import Iterator, Sequence

from mspp_dagster.control.process_items import ProcessItem
from mspp_dagster.errors import Problem, RunError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.engines import PROCESSES, runs_on_spark
from mspp_dagster.model.templates import query_problem
from mspp_dagster.storage.spark.rehearsal import UNTYPED, Rehearsal


def query_refusals(
    model: Model, queries: Sequence[tuple[ProcessItem, str, str]], rehearsal: Rehearsal
) -> Iterator[tuple[Problem, bool]]:
    """Each with whether it is certain. The others are warnings."""
    for item, target, sql in queries:
        process = item.process
        if not runs_on_spark(model.settings, process.name, PROCESSES):
            continue
        try:
            refusal = rehearsal.refusal(sql, rehearsal.tables(process.reads, process.periods))
        except RunError:
            yield process.place.problem(f"process {process.name} {UNTYPED}"), False
            continue
        if refusal:
            encoded, position = sql.encode(), refusal.position or 0
            line = 1 + encoded.count(b"\n", 0, position if position < len(encoded) else 0)
            yield query_problem(process.queries[target], line, f"process {process.name}: {refusal}"), True
