"""Alerts and waivers: what people take upon themselves."""

from typing import Annotated

from fastapi import Form
from starlette.responses import Response

from mspp_dagster.console import rights
from mspp_dagster.console.forms.fields import Fields, Text
from mspp_dagster.console.rendering import ListPage
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.errors import UsageError
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.texts import counted

routes = Routes()


@routes.get("/quality/alerts", rights.SEE_ALERTS)
def alerts(visit: Visit, show: str = "open", q: str = "", page: int = 1) -> Response:
    every = visit.remembered("quality alerts", lambda project: project.dq.alerts(everything=True))
    found = [
        alert
        for alert in reversed(every)
        if show == "all" or bool(alert.acknowledged) == (show == "acknowledged")
        if q.strip().casefold()
        in f"{alert.title} {alert.subject} {alert.dimension} {alert.period_label}".casefold()
    ]
    found.sort(key=lambda alert: bool(alert.acknowledged) or not alert.urgent)
    return visit.page("quality/alerts.html", listed=ListPage.of(found, page, 25), show=show, q=q)


@routes.post("/quality/acknowledge", rights.ACKNOWLEDGE)
def acknowledge(
    visit: Visit,
    fields: Fields,
    alert: Annotated[list[int] | None, Form()] = None,
    listed: Annotated[list[int] | None, Form()] = None,
    which: Text = "",
    back: Text = "/quality/alerts",
) -> Response:
    """Acknowledge the alerts named in `alert`, or by `which`: "all" that are listed, or those "noted".

    The page sends a note for each alert in `listed`. Without that list, one note is for them all.
    """
    typed = [str(text).strip() for text in fields.getlist("note")]
    notes = {number: text for number, text in zip(listed or [], typed, strict=False) if text}
    chosen = {"all": listed, "noted": list(notes)}.get(which, alert)
    if not chosen:
        raise UsageError("Name the alerts that you have seen to.")
    earlier = visit.project.dq.acknowledge(*chosen, note="" if listed else " ".join(typed), notes=notes)
    said = []
    if count := len(set(chosen)) - len(earlier):
        said.append(f"Acknowledged {counted(count, 'alert')}.")
    said += [f'{known.acknowledged_by} had already acknowledged "{known.title}".' for known in earlier]
    if notes:
        said.append(
            "Your note is kept with its alert."
            if len(notes) == 1
            else "Your notes are kept with their alerts."
        )
    return visit.redirect(back, " ".join(said))


@routes.get("/quality/waivers", Right.VIEW)
def waivers(visit: Visit, q: str = "", page: int = 1) -> Response:
    every = visit.remembered("quality waivers", lambda project: project.dq.waivers())
    found = [
        waiver
        for waiver in every
        if q.strip().casefold()
        in f"{waiver.subject} {waiver.dataset} {waiver.period_label} {waiver.by} {waiver.reason}".casefold()
    ]
    return visit.page("quality/waivers.html", listed=ListPage.of(found, page), q=q)


@routes.post("/quality/waive", rights.WAIVE)
def waive(
    visit: Visit,
    name: Text,
    seen: Annotated[int, Form()],
    period: Text = "",
    reason: Text = "",
    back: Text = "/quality",
) -> Response:
    [waiver] = visit.project.dq.waive(
        visit.project.dq.subject(name).name,
        public_period(period),
        reason=reason,
        seen=seen,
        shown=visit.form.shown,
    )
    return visit.redirect(
        back, f"{waiver.subject} no longer holds up version {waiver.version} of {waiver.dataset}."
    )


@routes.post("/quality/unwaive", rights.WAIVE)
def unwaive(
    visit: Visit, name: Text, period: Text = "", reason: Text = "", back: Text = "/quality"
) -> Response:
    visit.project.dq.waive(name, public_period(period), reason=reason, withdraw=True, shown=visit.form.shown)
    return visit.redirect(back, "The waiver is withdrawn. What was built meanwhile stays as it is.")
