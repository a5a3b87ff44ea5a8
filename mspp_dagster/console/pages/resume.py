"""The page that goes on with a form once its user has logged in again."""

from starlette.responses import Response

from mspp_dagster.console.forms.mistakes import returned_form
from mspp_dagster.console.request_context import Visit, local_path
from mspp_dagster.console.routes import Right, Routes

routes = Routes()
ROUTES = [routes]

_NOT_SENT = (
    "Your login had ended, so nothing was done. Passwords, files and very long texts are not kept: "
    "fill them in, and send the form again."
)


@routes.get("/resume", Right.VIEW)
async def resume(visit: Visit, form: str = "") -> Response:
    waiting = visit.server_state.waiting.take(visit.actor.name, form)
    if waiting is None:
        return visit.redirect("/")
    if waiting.user and waiting.user != visit.actor.name:
        return visit.redirect("/", f"The form was opened by {waiting.user}, so it was not sent in your name.")
    if waiting.is_whole and waiting.user:
        return visit.page("resume.html", waiting=waiting, address=local_path(waiting.address))
    returned = await returned_form(
        visit.request, waiting, waiting.page, _NOT_SENT, 200, method="post", if_typed=False
    )
    return returned or visit.redirect("/", _NOT_SENT)
