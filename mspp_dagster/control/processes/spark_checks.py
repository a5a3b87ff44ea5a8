"""The queries of processes that Spark would refuse."""

from collections.abc import Iterator, Sequence

from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.engines.spark.static_check import UNTYPED, StaticCheck
from mspp_dagster.engines.spark.values import UntranslatableError
from mspp_dagster.errors import Problem, RunError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.schema.engines import PROCESSES
from mspp_dagster.model.templates import query_problem


def query_refusals(
    model: Model, queries: Sequence[tuple[ProcessItem, str, str]], rehearsal: StaticCheck
) -> Iterator[tuple[Problem, bool]]:
    """The problems that Spark would have with these queries, each with whether it is certain.

    The others are warnings.
    """
    for item, target, sql in queries:
        process = item.process
        if not model.settings.runs_on_spark(process.name, PROCESSES):
            continue
        try:
            refusal = rehearsal.refusal(sql, rehearsal.tables(process.reads, process.periods))
        except RunError:
            yield process.place.problem(f"process {process.name} {UNTYPED}"), False
            continue
        if refusal:
            line = _line_of(refusal, sql)
            yield query_problem(process.queries[target], line, f"process {process.name}: {refusal}"), True


def _line_of(refusal: UntranslatableError, sql: str) -> int:
    """The line of a query that a refusal is about.

    A plan gives no place for an aggregate or a clause, so those are looked for in the text.
    """
    text = sql.encode().lower()
    named = refusal.what.partition(", on ")[0].encode().lower()
    places = (refusal.position, text.find(named), text.find(b"".join(named.partition(b"(")[:2])))
    position = next((place for place in places if place is not None and 0 <= place < len(text)), 0)
    return 1 + text.count(b"\n", 0, position)
