"""The words of a mail or an alert. They hold counts and scope values, and never a record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from heapq import nsmallest
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from mspp_dagster.dq.assessment.assessing import AssessmentOutcome, DimensionResult
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.quality import actions
from mspp_dagster.model.quality.bands import Bands
from mspp_dagster.model.quality.entries import ActionEntry
from mspp_dagster.model.quality.subjects import Dimension, Subject
from mspp_dagster.model.statuses import NORMAL, severity
from mspp_dagster.work.items import command
from mspp_dagster.work.running.jobs import Job, storable

if TYPE_CHECKING:
    from mspp_dagster.dq.assessment.details import Details

_SCOPES = 6
_RULES = 10
_PERIODS = 40

Worst = Mapping[tuple[str, str], Sequence[str]]
"""For a dimension and a context, lines about the scopes that are furthest from normal."""


@dataclass(frozen=True)
class Firing:
    """What a notice says of one period: a dimension's state `before`, its new result, and lines of detail."""

    period: str
    version: int | None
    before: str
    result: DimensionResult
    details: Sequence[str]


def shown(value: Fraction | None, bands: Bands | None = None) -> str:
    """A value as text, with as many digits as it takes not to look as if it were in another band."""
    if value is None:
        return "no value"
    texts = (f"{float(value):.{digits}g}" for digits in range(6, 18))
    return next(
        (text for text in texts if not bands or bands.assess(Fraction(text)) == bands.assess(value)),
        str(value),
    )


def poorest(
    details: "Details", dimension: Dimension, bands: Bands, scopes: Sequence[str]
) -> list[tuple[str, str, str]]:
    """The scopes that are not normal, the worst first: each with its value and its state."""
    found = [
        (-severity(state), -bands.shortfall(value), f"{scope} = {_name(cell[0])}", value, state)
        for scope in scopes
        for cell, value in details.values(dimension, [scope]).items()
        if value is not None and (state := bands.assess(value)) != NORMAL
    ]
    return [(name, shown(value, bands), state) for *_, name, value, state in nsmallest(_SCOPES, found)]


def _name(value: object) -> str:
    return "(empty)" if value is None else storable(" ".join(str(value).split())[:100])


def worst_scopes(subject: Subject, outcome: AssessmentOutcome, job: Job) -> Worst:
    """The lines that name the worst scopes, for each dimension on which an action may fire."""
    found = {}
    for result in outcome.results if subject.entry.scopes else ():
        dimension = subject.dimensions[result.dimension]
        use = dimension.uses[result.context]
        if any(action.end in (actions.ANY, result.state) for action in use.actions):
            from mspp_dagster.dq.assessment.details import Details

            poor = poorest(
                Details(job.tools.engine, job.store, outcome), dimension, use.bands, subject.entry.scopes
            )
            found[result.dimension, result.context] = [
                f"  {name}: {value}, {state}" for name, value, state in poor
            ]
    return found


def details_of(
    subject: Subject, outcome: AssessmentOutcome, result: DimensionResult, worst: Worst
) -> list[str]:
    """The lines of a notice that list a dimension's most failing rules and its worst scopes."""
    metric, totals = subject.dimensions[result.dimension].metric, outcome.behind(result.dimension).totals
    failing = [rule for rule in totals if metric and rule in metric.rules and totals[rule].failed]
    failing.sort(key=lambda rule: -totals[rule].failed)
    rules = [f"  {rule}: {totals[rule].failed:,} of {totals[rule].total:,}" for rule in failing[:_RULES]]
    scopes = worst.get((result.dimension, result.context), [])
    lines = []
    if rules:
        lines += ["Rules that fail:", *rules]
    if scopes:
        lines += ["Worst scopes:", *scopes]
    return lines


def compose(
    model: Model, subject: Subject, action: ActionEntry, is_recovery: bool, firings: Sequence[Firing]
) -> tuple[str, str]:
    """The title and the text, for one period or for all those of a backfill."""
    last = firings[-1]
    result = last.result
    bands = subject.dimensions[result.dimension].uses[result.context].bands
    what = f"{result.dimension} of {subject.name}" + (f" for {result.context}" if result.context else "")
    periods = list(dict.fromkeys(fired.period for fired in firings))
    if len(periods) > 1:
        when = f" in {len(periods):,} periods"
    else:
        when = f" in {last.period}" if last.period else ""
    states = " or ".join(dict.fromkeys(fired.result.state for fired in firings))
    title = f"[{model.name}] The {what} {'has recovered' if is_recovery else f'is {states}'}{when}"
    own_title = "" if is_recovery else actions.parameter(action, "subject", "title", "report_name")
    own_text = "" if is_recovery else actions.parameter(action, "body", "message")
    lines = [own_text, ""] if own_text else []
    if len(firings) > _PERIODS:
        lines += [f"These are the last {_PERIODS} of {len(firings):,}. mspp dq actions lists them all.", ""]
    for firing in firings[-_PERIODS:]:
        where = ", ".join(
            filter(
                None,
                [firing.period, f"version {firing.version} of {subject.judged}" if firing.version else ""],
            )
        )
        change = (
            f"It was {firing.before}."
            if firing.before != firing.result.state
            else f"It was {firing.before} before too."
        )
        state = f"{firing.result.state} ({shown(firing.result.value, bands)})"
        sentence = f"The {what} is {state}. {change}"
        lines += [f"{where}: {sentence}" if where else sentence, *firing.details, ""]
    view = {
        "name": subject.name,
        "period": last.period,
        "dimension": result.dimension,
        "context": result.context,
    }
    lines += [
        f"Bands: {bands.text}.",
        f"{model.settings.url.rstrip('/')}/quality/subject?{urlencode({k: v for k, v in view.items() if v})}",
        f"For the counts: {command('dq rules', subject.name, last.period)}",
    ]
    return own_title or title, "\n".join(lines)
