"""From the names that a user gives to subjects, rules and scopes."""

from collections.abc import Iterable, Sequence

from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.quality.subjects import Subject


def find_subjects(model: Model, name: str | None) -> list[Subject]:
    """All the subjects, the one of this name, or those of the dataset of this name."""
    if name is None:
        return list(model.subjects.values())
    if same_name(name) in model.subjects:
        return [model.subjects[same_name(name)]]
    if name in model.judges:
        return model.judges[name]
    if name in model.datasets:
        raise UsageError(f"No subject judges the dataset {name}.\n  Next: mspp dq suggest {name}")
    raise UsageError(
        f'"{name}" is not a subject.{suggest(name, [subject.name for subject in model.subjects.values()])}'
    )


def find_subject(model: Model, name: str) -> Subject:
    """The subject of this name, or the only one of this dataset. Raises UsageError otherwise."""
    first, *others = find_subjects(model, name)
    if others:
        raise UsageError(
            f"{name} has several subjects. "
            f"Name one: {', '.join(subject.name for subject in (first, *others))}."
        )
    return first


def spelled(subject: Subject, noun: str, name: str, known: Iterable[str]) -> str:
    """The subject's own spelling of one of its `known` names. Raises UsageError for another."""
    spelling = {same_name(candidate): candidate for candidate in known}
    if same_name(name) not in spelling:
        hint = suggest(name, spelling.values()) if spelling else " It has none."
        raise UsageError(f'"{name}" is not a {noun} of {subject.name}.{hint}')
    return spelling[same_name(name)]


def scopes_of(subject: Subject, by: str | Sequence[str]) -> list[str]:
    """The subject's scopes that `by` lists, with or without commas, each once."""
    names = (
        name for text in ([by] if isinstance(by, str) else by) for name in text.split(",") if name.strip()
    )
    return list(dict.fromkeys(spelled(subject, "scope", name, subject.entry.scopes) for name in names))
