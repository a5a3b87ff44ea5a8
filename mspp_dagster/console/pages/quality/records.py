"""One record, and the form that corrects it."""

from typing import Annotated

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.forms.fields import Fields, Text, named
from mspp_dagster.console.outcomes import for_period
from mspp_dagster.console.request_context import Visit, local_path
from mspp_dagster.console.routes import Routes
from mspp_dagster.console.tasks import Wording
from mspp_dagster.control.corrections.applying import shown
from mspp_dagster.control.corrections.stored import record_name
from mspp_dagster.errors import UsageError
from mspp_dagster.model.periods.period import public_period

routes = Routes()


@routes.get("/quality/record", rights.SEE_CORRECTIONS)
def record(visit: Visit, dataset: str, period: str = "") -> Response:
    query = visit.request.query_params
    record = visit.project.record(dataset, public_period(period), key=named(query, "key."))
    return visit.page(
        "quality/record.html",
        dataset=dataset,
        period=period,
        record=record,
        subject=visit.project.dq.subject(query["subject"]) if "subject" in query else None,
        rule=query.get("rule"),
        back=local_path(query.get("back", "/quality")),
    )


@routes.post("/quality/record", rights.CORRECT)
def correct(
    visit: Visit, fields: Fields, dataset: str, version: Annotated[int, Form()], period: str = ""
) -> Response:
    """Record the corrections in a record's form.

    A field that is left blank changes nothing, so no value is ever rewritten as a browser spells it.
    """
    query = visit.request.query_params
    key, back = named(query, "key."), query.get("back", "/quality")
    values: dict[str, str | None] = {
        name: text for name, text in named(fields, "new.").items() if text.strip()
    }
    emptied = dict.fromkeys(named(fields, "empty."))
    if both := values.keys() & emptied.keys():
        raise UsageError(f"Give {min(both)} a value or empty it, not both.")
    if not (values := values | emptied):
        raise UsageError("Type a new value beside the one that is wrong.")
    reason = str(fields.get("reason", ""))
    task = visit.start(
        f"Correct {dataset} {period}".rstrip(),
        lambda project: project.correct(
            dataset,
            public_period(period),
            key=key,
            values=values,
            reason=reason,
            version=version,
            shown=visit.form.shown,
        ),
        Wording(f"The correction of {for_period(dataset, period)}", "The correction is recorded."),
    )
    visit.raise_refusal(task)
    if task.state != "done" or task.result.report.failed or task.result.report.waiting:
        return visit.follow(task, back)
    if not (made := task.result.corrections):
        raise UsageError("The record has these values already.")
    changes = ", and ".join(
        f"{correction.column} from {shown(correction.old)} to {shown(correction.new)}" for correction in made
    )
    return visit.redirect(
        back,
        f"Corrected {record_name(key)}: {changes}. What is built from it needs an update.",
    )


@routes.post("/quality/record/withdraw", rights.WITHDRAW_CORRECTION)
def withdraw(
    visit: Visit, correction: Annotated[int, Form()], reason: Text = "", back: Text = "/quality"
) -> Response:
    task = visit.start(
        "Withdraw the correction",
        lambda project: project.withdraw(correction, reason=reason),
        Wording("Withdrawing the correction", "The correction is withdrawn."),
    )
    visit.raise_refusal(task)
    return visit.follow(task, back)
