"""Assessments as an HTML page that needs no other file."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2

from mspp_dagster.dq.actions.notices import poorest, shown
from mspp_dagster.dq.assessment.details import Details
from mspp_dagster.dq.reports.reporting import Assessed
from mspp_dagster.engines.rows import Rows

_SAMPLES = 10


def report_page(title: str, sections: Sequence[tuple[Assessed, Details]]) -> str:
    """The HTML of a report, with a section for each assessment."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__package__).joinpath("report_page.html").read_text("utf-8"))
    return template.render(title=title, sections=[_section(*section) for section in sections])


def _section(assessed: Assessed, details: Details) -> dict[str, Any]:
    subject, outcome = assessed.subject, assessed.assessment.outcome
    dimensions, scopes = [], []
    for result in outcome.results:
        dimension, entry = (
            subject.dimensions[result.dimension],
            subject.entry.dimensions.get(result.dimension),
        )
        bands = dimension.uses[result.context].bands
        dimensions.append(
            {
                **result._asdict(),
                "value": shown(result.value, bands),
                "bands": bands.text,
                "metric": entry and entry.metric,
                "waived": (result.dimension, result.context) in assessed.waived,
            }
        )
        if not result.context:
            scopes += [
                (result.dimension, *row) for row in poorest(details, dimension, bands, subject.entry.scopes)
            ]
    rules = []
    for name, count in outcome.totals.items():
        rule, sql = subject.entry.rules.get(name), details.violations(name) if count.failed else None
        rows = Rows(details.engine, sql).head(_SAMPLES) if sql else None
        rules.append(
            {
                "name": name,
                "text": rule and (rule.sql or rule.english or f"unique: {', '.join(rule.unique)}"),
                "count": count,
                "columns": [] if rows is None else list(rows.columns),
                "rows": [] if rows is None else list(rows.as_text()),
            }
        )
    return {"of": assessed, "dimensions": dimensions, "scopes": scopes, "rules": rules}
