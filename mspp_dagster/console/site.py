"""What is behind the gate. It follows edits of the model."""

from collections.abc import Callable, Sequence

from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.last_good import working_model
from mspp_dagster.model.definitions import Model
from mspp_dagster.resources.internals import Running

PREFIX = "/dagster"


class Site:
    def __init__(self, dagster: Running, model: Model, say: Callable[[str], None]) -> None:
        self._dagster = dagster
        self._model = model
        self._say = say
        self._trouble = ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        answer: Response
        if path == PREFIX or path.startswith(f"{PREFIX}/"):
            # Unstripped: Dagster adds the prefix to its own routes.
            await self._dagster.app(scope, receive, send)
            return
        if path != "/":
            answer = PlainTextResponse(f"There is nothing here. Dagster is at {PREFIX}.", 404)
        elif self._trouble:
            answer = PlainTextResponse(f"{self._trouble}\n\nDagster is at {PREFIX}.")
        else:
            answer = RedirectResponse(f"{PREFIX}/asset-groups", 303)
        await answer(scope, receive, send)

    def follow_edits(self) -> None:
        try:
            model, problems = working_model(self._model.root)
        except ModelError as error:  # The passing of time can make even the last good model wrong.
            self._report("The model has errors, and nothing runs until they are mended:", error.problems)
            return
        if model.files.record() != self._model.files.record():
            if model.settings.repository != self._model.settings.repository:
                self._say("The repository has changed. Restart mspp serve to move Dagster's storage with it.")
            self._model = model
            self._dagster.reload()
            if not self._dagster.load_errors():
                self._say("The edited model is loaded.")
        if problems:
            self._report("The model has errors, so the last good one keeps running:", problems)
        else:
            self._report("Dagster cannot load the model:", self._dagster.load_errors())

    def _report(self, heading: str, errors: Sequence[Problem | str]) -> None:
        trouble = "\n".join([heading, *map(str, errors)]) if errors else ""
        if trouble != self._trouble:
            self._say(trouble or "The model is right again.")
        self._trouble = trouble
