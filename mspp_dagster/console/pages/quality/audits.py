"""The form for what a person counted or measured."""

from starlette.datastructures import FormData
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.forms.fields import Fields, named
from mspp_dagster.console.forms.mistakes import status_of
from mspp_dagster.console.outcomes import for_period
from mspp_dagster.console.pages.quality.views import NO_PERIOD, View
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.console.tasks import Wording
from mspp_dagster.dq.messages.audits import UnlikelyValuesError, audited_dimensions, audited_rules
from mspp_dagster.errors import MsppError, UsageError
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.project.verbs.for_console.process_control import audited_subjects

routes = Routes()


@routes.get("/quality/audits", Right.VIEW)
def audits(visit: Visit, q: str = "", page: int = 1) -> Response:
    found = [
        subject
        for subject in visit.remembered("quality audits", audited_subjects)
        if q.strip().casefold() in subject.name.casefold()
    ]
    return visit.page(
        "quality/audits.html",
        listed=ListPage.of(found, page),
        q=q,
        rules=audited_rules,
        dimensions=audited_dimensions,
    )


def _form(visit: Visit, name: str, period: str, typed: FormData, error: MsppError | None = None) -> Response:
    dq = visit.project.dq
    subject = dq.subject(name)
    periods = dq.periods(subject.name)
    if subject.judged:
        period = period or next(reversed(periods), "")
    elif subject.periods is not None:
        periods = list(map(str, subject.periods))
        period = period or next(reversed(periods), "")
    data = (
        visit.project.status(subject.judged, public_period(period))[0]
        if subject.judged and period in periods
        else None
    )
    return visit.page(
        "quality/audit.html",
        status_of(error),
        subject=subject,
        period=period,
        periods=periods,
        data=data,
        rules=audited_rules(subject),
        dimensions=audited_dimensions(subject),
        typed=typed,
        error=error,
        doubted=error.doubts if isinstance(error, UnlikelyValuesError) else {},
    )


@routes.get("/quality/audit", rights.SEND_IN_MESSAGES)
def audit(visit: Visit, name: str, period: str = "") -> Response:
    return _form(visit, name, period, FormData())


@routes.post("/quality/audit", rights.SEND_IN_MESSAGES)
def submit(visit: Visit, fields: Fields, name: str) -> Response:
    def given(prefix: str) -> dict[str, str]:
        return {key: text.strip() for key, text in named(fields, prefix).items()}

    period, version = str(fields.get("period", "")).strip(), str(fields.get("version", ""))
    totals, failures = given("total."), given("failed.")
    counts = {rule: pair for rule in totals if any(pair := (totals[rule], failures.get(rule, "")))}
    values = {dimension: text for dimension, text in given("value.").items() if text}
    # A tick is for the value that was queried, and not for another one typed since.
    confirmed = [
        dimension for dimension, text in given("confirmed.").items() if values.get(dimension) == text
    ]
    if visit.project.dq.subject(name).judged and not (version.isdecimal() and len(version) < 10):
        raise UsageError("An audit of a dataset names the version that it is about.")
    task = visit.start(
        f"Audit of {name} {period}".rstrip(),
        lambda project: project.dq.audit(
            name,
            public_period(period),
            counts=counts,
            values=values,
            confirmed=confirmed,
            version=int(version) if version.isdecimal() else None,
        ),
        Wording(f"The audit of {for_period(name, period)}", "The audit is stored."),
    )
    try:
        visit.raise_refusal(task)
    except UnlikelyValuesError as error:  # The form gets a box to confirm each.
        return _form(visit, name, period, fields, error)
    if task.state != "done" or task.result.report.failed or task.result.report.waiting:
        return visit.follow(task, View(name, period).link())
    notes = " ".join(message.note for message in task.result.messages if message.note)
    stored = task.result.messages[0].period or NO_PERIOD
    return visit.redirect(View(name, stored).link(), f"The audit is stored and assessed. {notes}")
