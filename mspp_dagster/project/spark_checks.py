"""What `mspp validate` adds for work that the settings send to Spark. It starts no Spark."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mspp_dagster.control.processes.code_checks import distinct_queries
from mspp_dagster.control.processes.items import ProcessItem
from mspp_dagster.control.processes.spark_checks import query_refusals
from mspp_dagster.dq.assessment.spark import rule_refusals
from mspp_dagster.engines.spark.cluster import lack
from mspp_dagster.engines.spark.static_check import rehearsal_of
from mspp_dagster.errors import Problem, suggest
from mspp_dagster.model.definitions import Model, Process
from mspp_dagster.model.schema.engines import KINDS, LINKAGE
from mspp_dagster.model.yaml.reading import read_entries


def spark_problems(
    model: Model, items: Sequence[ProcessItem], stored: Callable[[str], Path | None], is_sound: bool
) -> Iterator[tuple[Problem, bool]]:
    """The problems of the engine settings and of the work for Spark, each with whether it is an error.

    `stored` gives a file of a dataset's latest version. The work is checked only if the model `is_sound`.
    """
    place = read_entries(model.files, []).top.place / "settings"
    named = [
        *KINDS,
        *model.processes,
        *(subject.name for subject in model.subjects.values()),
        *model.workflows,
    ]
    for name, engine in model.settings.engines.items():
        process, at = model.processes.get(name), place / "engines" / name
        if name not in named:
            hint = suggest(name, named)
            yield (
                at.problem(
                    f'settings: engines names "{name}", which is no process, subject or workflow.{hint}'
                ),
                True,
            )
        elif engine == "spark" and process and process.kind != "sql" and named.count(name) == 1:
            yield (
                at.problem(f"settings: {name} is a {process.kind} process, and only SQL runs on Spark."),
                True,
            )
    if not (is_sound and model.settings.uses_spark()):
        return
    if lacking := lack():
        yield place.problem(f"This machine cannot run the work that is set for Spark. {lacking}"), False
    queries, writers = list(distinct_queries(items, [])), dict[str, list[tuple[Process, str]]]()
    for item, target, sql in queries:
        writers.setdefault(target, []).append((item.process, sql))
    with rehearsal_of(model, writers, stored) as rehearsal:
        yield from query_refusals(model, queries, rehearsal)
        yield from rule_refusals(model, rehearsal)
        if model.semantics is not None and model.settings.runs_on_spark(LINKAGE):
            from mspp_dagster.linkage.kernel.spark import linkage_refusals

            yield from ((problem, True) for problem in linkage_refusals(model, rehearsal))
