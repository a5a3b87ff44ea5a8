"""The verbs for getting a project going: validate and add."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from mspp_dagster.errors import MsppError
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.project.session import ModelValidation, validate
from mspp_dagster.project.verbs.base import Verbs
from mspp_dagster.storage.own_files import leads_outside, require_own
from mspp_dagster.storage.store import STATE_FOLDER

if TYPE_CHECKING:
    from mspp_dagster.control.adding.addition import Addition


class StartingVerbs(Verbs):
    """The part of `Project` that checks the model and adds datasets to it."""

    def validate(self) -> ModelValidation:
        """Everything that is wrong with the model, its queries and its Python code. Stores nothing."""
        session = cache(self.session)

        def stored(dataset: str) -> Path | None:
            with suppress(MsppError):
                return session().latest_file(dataset) if (self.root / STATE_FOLDER).is_dir() else None
            return None

        return validate(ModelFiles(self.root), stored)

    def add(
        self,
        file: str | os.PathLike[str],
        *,
        name: str | None = None,
        period: str | None = None,
        read: Mapping[str, object] | None = None,
        columns: Mapping[str, str] | None = None,
        dry_run: bool = False,
    ) -> "Addition":
        """Preview a file and write its dataset into the model. A file that is refused raises DataError."""
        from mspp_dagster.control.adding.addition import add

        if not dry_run and leads_outside(self.root, self.root / MODEL_FILE):
            require_own(model := self.model(), self._repository(model), self.root / MODEL_FILE)
        return add(self.root, Path(file), name, period, read or {}, columns or {}, dry_run)
