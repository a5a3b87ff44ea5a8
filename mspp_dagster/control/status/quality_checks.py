"""Each dimension of a collection's subjects as a check."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from mspp_dagster.model.definitions import Collection, Model
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.statuses import NORMAL, WARNING
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.due.quality_status import Grade, all_grades
from mspp_dagster.work.items import command


class Finding(NamedTuple):
    """The result of one check on one collection, with a text that says why and what to do."""

    check: str
    passed: bool
    text: str
    serious: bool = False
    """Stale, late or unfit data is an error.

    Waiting for an approval or a source is a normal state of work.
    """
    facts: dict[str, Any] | None = None


class QualityCheck(NamedTuple):
    """One dimension of a subject, in one context, as a check of the dataset that the subject judges."""

    subject: Subject
    dimension: str
    context: str

    @property
    def bands(self) -> str:
        """The bands that grade the dimension's value in this context, as text."""
        return self.subject.dimensions[self.dimension].uses[self.context].bands.text

    def __str__(self) -> str:
        context = f" for {self.context}" if self.context else ""
        return f"The {self.dimension} of {self.subject.name}{context}"


def quality_checks(model: Model, dataset: str) -> dict[str, QualityCheck]:
    """A dataset's quality checks, by a name that Dagster takes: `<subject>__<dimension>`, and
    `__<context>` where it has one.
    """
    checks = [
        QualityCheck(subject, name, context)
        for subject in model.judges.get(dataset, ())
        for name, dimension in subject.dimensions.items()
        for context in dimension.uses
    ]
    texts = [
        "__".join(filter(None, [check.subject.name, check.dimension, check.context])) for check in checks
    ]
    taken = Counter([*map(_slug, texts), *model.statuses])
    named = {}
    for text, check in zip(texts, checks, strict=True):
        slug = _slug(text)
        if taken[slug] > 1:
            slug += f"_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
        named[slug] = check
    return named


def _slug(text: str) -> str:
    letters = (
        character for character in unicodedata.normalize("NFKD", text) if not unicodedata.combining(character)
    )
    return re.sub(r"\W", "_", "".join(letters), flags=re.ASCII)


def quality_findings(
    model: Model, board: Board, collection: Collection, checks: dict[str, QualityCheck]
) -> Iterator[Finding]:
    """The result of each quality check on a collection.

    One whose subject does not judge the period passes.
    """
    grades = {grade[:3]: grade for grade in all_grades(model, board, collection)}
    for name, check in checks.items():
        if check not in grades:
            yield Finding(name, True, f"{check.subject.name} does not judge this period.")
        elif collection not in board.heads:
            yield Finding(name, False, "There is no data to judge yet.")
        else:
            yield _finding(name, check, grades[check], collection)


def _finding(name: str, check: QualityCheck, grade: Grade, collection: Collection) -> Finding:
    facts = {
        "value": grade.value,
        "assessment": grade.state,
        "bands": check.bands,
        "waived": grade.waived or None,
    }
    if not grade.assessed:
        step = command("dq assess", check.subject.name, collection.period)
        text = (
            f"{check} is undefined: it has yet to be assessed as things stand. Next: run this check, "
            f"or {step}"
        )
    else:
        value = "no value" if grade.value is None else repr(grade.value)
        waived = ", and waived" if grade.waived else ""
        text = f"{check} is {grade.state} ({value}){waived}."
        if grade.state != NORMAL:
            text += f" Next: {command('dq rules', check.subject.name, collection.period)}"
    serious = grade.state not in (NORMAL, WARNING) and not grade.waived
    return Finding(
        name,
        grade.state == NORMAL,
        text,
        serious,
        {key: fact for key, fact in facts.items() if fact is not None},
    )
