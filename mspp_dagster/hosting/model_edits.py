"""Keeps Dagster on the model as it is edited, and says what is wrong with it."""

from collections.abc import Callable, Sequence

from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.definitions import Model
from mspp_dagster.project.last_good_model import working_model
from mspp_dagster.resources.internals import RunningDagster


class ModelEditWatcher:
    """Reloads Dagster after an edit. `show_trouble` gets what is wrong, or an empty text once nothing is."""

    def __init__(
        self,
        dagster: RunningDagster,
        model: Model,
        say: Callable[[str], None],
        show_trouble: Callable[[str], None],
    ) -> None:
        self._dagster = dagster
        self._model = model
        self._say = say
        self._show_trouble = show_trouble
        self._trouble = ""

    def follow(self) -> None:
        """Look once at the model's files, and reload Dagster if they have changed."""
        if not self._trouble and self._model.files.is_as_on_disk():
            self._report("Dagster cannot load the model:", self._dagster.load_errors())
            return
        try:
            model, problems = working_model(self._model.root)
        except ModelError as error:  # The passing of time can make even the last good model wrong.
            self._report("The model has errors, and nothing runs until they are mended:", error.problems)
            return
        if model.files.record() != self._model.files.record():
            if model.settings.repository != self._model.settings.repository:
                self._say("The repository has changed. Restart mspp serve to move Dagster's storage with it.")
            if model.settings.console != self._model.settings.console:
                self._say("settings.console has changed. Restart mspp serve for that to count.")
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
        self._show_trouble(trouble)
