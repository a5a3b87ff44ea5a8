"""The state of the project for Prometheus."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import PlainTextResponse, Response

from mspp_dagster.console.api.calls import Calls
from mspp_dagster.console.request_context import RequestContext, Visit
from mspp_dagster.console.routes import Right
from mspp_dagster.errors import ModelError
from mspp_dagster.model.statuses import CURRENT, OUT_OF_DATE, PROBABLY_OUT_OF_DATE
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console import process_control

routes = Calls("Upkeep")


def _family(
    name: str, meaning: str, labels: list[str], counts: Mapping[Any, int], kind: Any = GaugeMetricFamily
) -> Metric:
    family: Metric = kind(f"mspp_{name}", meaning, labels=labels)
    for key, count in counts.items():
        family.add_metric(key, count)  # type: ignore[attr-defined]
    return family


def _of_project(project: Project) -> list[Metric]:
    rows = project.status()
    # A series that is at zero is there too, so that an alert on it can end.
    datasets = dict.fromkeys([(name,) for name in project.model().datasets], 0)
    timeliness = {
        (name, level): 0 for (name,) in datasets for level in (CURRENT, PROBABLY_OUT_OF_DATE, OUT_OF_DATE)
    }
    timeliness |= Counter((row.dataset, row.timeliness) for row in rows)
    flagged = {
        "overdue": ("past their deadline without data", (row for row in rows if row.overdue)),
        "held_back": ("held back by the archive or a pin", (row for row in rows if row.held_back)),
        "critical": ("of critical quality", (row for row in rows if row.quality == "critical")),
    }
    counts, under_way = process_control.run_counts(project)
    ended = {(state,): 0 for state in ("done", "failed", "cancelled", "abandoned")}
    ended |= {(state,): count for state, count in counts.items()}
    return [
        _family("collections", "Collections by timeliness.", ["dataset", "timeliness"], timeliness),
        *(
            _family(
                f"collections_{name}",
                f"Collections {meaning}.",
                ["dataset"],
                datasets | Counter((row.dataset,) for row in found),
            )
            for name, (meaning, found) in flagged.items()
        ),
        _family("runs", "Runs that have ended.", ["state"], ended, CounterMetricFamily),
        _family("runs_open", "Runs under way, external processes included.", [], {(): under_way}),
        _family(
            "alerts_open", "Quality alerts that nobody has acknowledged.", [], {(): len(project.dq.alerts())}
        ),
    ]


class _Scrape(Collector):
    """Gathers the project's metrics for one request from Prometheus."""

    def __init__(self, visit: RequestContext) -> None:
        self._visit = visit

    def collect(self) -> Iterator[Metric]:
        visit, is_usable = self._visit, True
        try:
            yield from visit.remembered("api metrics", _of_project)
            yield _family(
                "outbox_waiting", "Notifications not yet delivered.", [], {(): len(visit.project.outbox())}
            )
        except ModelError:  # Then nothing can be called current, so the series end.
            is_usable = False
        is_sound = is_usable and not visit.server_state.trouble
        yield _family("model_ok", "1 unless the model has errors.", [], {(): int(is_sound)})
        states = Counter(task.state for task in visit.server_state.tasks.all())
        yield _family(
            "tasks",
            "This server's open tasks.",
            ["state"],
            {(state,): states[state] for state in ("queued", "running")},
        )


@routes.get("/metrics", Right.VIEW, response_class=PlainTextResponse)
def metrics(visit: Visit) -> Response:
    """Metrics in Prometheus' text format."""
    registry = CollectorRegistry()
    registry.register(_Scrape(visit))
    ProcessCollector(registry=registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
