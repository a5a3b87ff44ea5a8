"""What decides the assessment of a subject in one period."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from mspp_dagster.dq.messages.imported import with_period
from mspp_dagster.model.definitions import Model, Query
from mspp_dagster.model.periods.period import Period
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.templates import Templates
from mspp_dagster.model.yaml.document import Place
from mspp_dagster.work.items import Recipe


@dataclass(frozen=True)
class AssessmentMethod:
    """A subject's query and rules as they are rendered for one period, with their recipe."""

    query: str | None
    checks: Sequence[tuple[str, str | None, Sequence[str], bool]]
    """The fields of each `Check`, whose module loads the engine."""
    counting: Mapping[str, str]
    """The parts of the recipe that decide the counts."""
    recipe: Recipe

    @cached_property
    def sql(self) -> list[str]:
        """The text of its query and of each rule."""
        return [sql for sql in (self.query, *(check[1] for check in self.checks)) if sql]


class AssessmentMethods:
    """Renders the queries and rules of subjects, only once where they are the same in every period."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._templates = Templates(model.files)
        self._constant: dict[Subject, AssessmentMethod] = {}

    def of(self, subject: Subject, period: Period | None) -> AssessmentMethod:
        """A subject's method in one period. Raises ModelError when a template fails."""
        if subject in self._constant:
            return self._constant[subject]
        entry, place = subject.entry, subject.place
        query = self._render(subject, entry.sql if subject.reads else None, place / "sql", period)
        checks = [
            (
                name,
                self._render(subject, rule.sql, place / "rules" / name, period),
                rule.unique,
                rule.nulls == "skip",
            )
            for name, rule in subject.own_rules.items()
        ]
        counting = {
            "the list of reads": "\n".join(self._model.recipe_lines(subject.reads, period)),
            "the query": query or "",
            "the rules": json.dumps(checks),
            "the scopes": "\n".join(entry.scopes),
            "the samples": entry.samples,
            "the key": "\n".join(self._model.datasets[subject.judged].shape.key if subject.judged else ()),
        }
        bands = {
            name: {context: use.bands.text for context, use in dimension.uses.items()}
            for name, dimension in subject.dimensions.items()
        }
        judging = {
            "the names of the rules": "\n".join(entry.rules),
            "the metrics": json.dumps(
                {name: [dimension.metric, dimension.lang] for name, dimension in entry.dimensions.items()}
            ),
            "the bands": json.dumps(bands),
            "the imported definition": f"{subject.imported} {subject.fault or ''}"
            if subject.imported
            else "",
        }
        method = AssessmentMethod(query, checks, counting, Recipe(counting | judging))
        texts = (entry.sql, *(rule.sql for rule in entry.rules.values()))
        if not any("{" in (sql or "") for sql in texts) and not self._model.meets_weeks(
            subject.reads, period
        ):
            self._constant[subject] = method
        return method

    def last_days(self, subject: Subject, period: Period | None) -> dict[str | None, set[date]]:
        """The values of `period.end` in each rule that has any, and in the query under None."""
        texts = [(None, subject.entry.sql), *((name, rule.sql) for name, rule in subject.own_rules.items())]
        found: dict[str | None, set[date]] = {}
        for name, sql in texts:
            if sql and period and subject.imported:
                found[name] = {period.end} if "period.end" in sql else set()
            elif sql:
                query = Query(sql, subject.place)
                found[name] = self._templates.last_days(f"subject {subject.name}", query, period)
        return {name: days for name, days in found.items() if days}

    def _render(self, subject: Subject, sql: str | None, at: Place, period: Period | None) -> str | None:
        if not sql:
            return None
        if subject.imported:
            return with_period(sql, period)
        return self._templates.render(f"subject {subject.name}", Query(sql, at), period)
