"""Tells whether an assessment from before rules had sound arithmetic still stands.

Its recipe is the same, so only its data can tell. Rules that may count otherwise today are run once more,
and the answer is kept in the cache.
"""

import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mspp_dagster.dq.assessment import stored
from mspp_dagster.dq.assessment.evaluations import CELL, Evaluation
from mspp_dagster.engines.quoting import literal
from mspp_dagster.errors import DataError, MsppError, RunError
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.memory import share_of
from mspp_dagster.model.periods.period import Period, label
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.storage.opening import open_store
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import state_folder
from mspp_dagster.work.items import Recipe
from mspp_dagster.work.journal.builds import Head, read_old_version

if TYPE_CHECKING:
    from mspp_dagster.engines.engine import Engine

_ANSWERS = {"same": True, "other": False}


class Recounts:
    """Whether old assessments would count the same today, remembered in a file of the cache."""

    def __init__(self, model: Model, repository: Repository) -> None:
        self._model = model
        self._repository = repository
        self._path = state_folder(model.root) / "cache" / "recounts"
        self._screening = threading.Lock()

    @cached_property
    def _screener(self) -> "Engine":
        """Looks at columns and reads no rows. One for each assessment would take most of the time."""
        from mspp_dagster.engines.engine import Engine

        folder = open_store(self._model).folder
        engine = Engine(folder, folder, share_of(self._model.settings))
        weakref.finalize(self, engine.close)
        return engine

    @cached_property
    def _known(self) -> dict[str, bool]:
        try:
            lines = self._path.read_text("ascii", "replace").splitlines()
        except OSError:
            return {}
        pairs = (line.partition(" ") for line in lines)
        return {key: _ANSWERS[answer] for key, _, answer in pairs if answer in _ANSWERS}

    def is_still_valid(self, subject: Subject, period: Period | None, head: Head) -> bool:
        """Whether a build, whose rules and sources are the present ones, would count the same today."""
        build = [subject.key, label(period), head.run, head.recipe, head.sources_json, head.notes_json]
        key = Recipe({"build": str(build)}).digest
        if key not in self._known:
            try:
                self._known[key] = self._counts_the_same(subject, period, head)
            except MsppError as error:
                self._known[key] = False
                if isinstance(error, DataError) or not isinstance(error, RunError):
                    return False  # The files could not be read, which may pass.
            with suppress(OSError):
                self._path.parent.mkdir(exist_ok=True)
                with self._path.open("a", encoding="ascii") as file:
                    file.write(f"{key} {'same' if self._known[key] else 'other'}\n")
        return self._known[key]

    def _counts_the_same(self, subject: Subject, period: Period | None, head: Head) -> bool:
        from mspp_dagster.dq.assessment.rule_trials import profiling_of, trial_engine
        from mspp_dagster.dq.profiling import profile
        from mspp_dagster.dq.profiling.evaluating import may_count_otherwise

        with self._repository.reading() as connection:
            assessment = stored.latest_of_period(connection, subject.key, label(period))
            heads = {
                source: read_old_version(connection, source, version)
                for source, version in head.sources.items()
            }
        counted_here = [part for part in assessment.outcome.parts if part.digest] if assessment else []
        if not counted_here:
            return True
        store, part = open_store(self._model), counted_here[0]
        asked = profiling_of(self._model, store, heads, subject, period)
        with self._screening:
            if not may_count_otherwise(asked, self._screener):
                return True
        with trial_engine(self._model, store) as (engine, folder):
            today = profile(asked, engine, folder)
            if any(today.totals.get(rule) != count for rule, count in part.totals.items()):
                return False
            return _has_same_details(part.open(store), today, engine)


def _has_same_details(old: Evaluation, new: Evaluation, engine: "Engine") -> bool:
    """One row may have begun to fail while another has ceased to."""
    pairs: Sequence[tuple[Path | None, Path | None]] = (
        (old.counts, new.counts),
        (old.violations, new.violations),
    )
    for pair in pairs:
        if None in pair:
            if any(pair):
                return False
            continue
        first, second = (
            f"SELECT * EXCLUDE ({CELL}) FROM read_parquet({literal(str(path))})" for path in pair
        )
        if engine.value(f"SELECT 1 FROM (({first} EXCEPT {second}) UNION ALL ({second} EXCEPT {first}))"):
            return False
    return True
