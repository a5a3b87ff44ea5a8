"""Decides whether the repository has yet to follow a `renamed_from` of the model."""

import itertools
import json

import sqlalchemy as sa

from mspp_dagster.errors import ModelError
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import corrections, heads, journal, releases, versions
from mspp_dagster.work.items import Actor
from mspp_dagster.work.journal.entries import journal_entry
from mspp_dagster.work.journal.maintenance import end_held_runs, note_upkeep, require_idle, start_epoch

RENAMED = "renamed"


def follow_renames(model: Model, repository: Repository, actor: Actor) -> None:
    """Move the histories, in one transaction and once. Raises ModelError for a model from before a rename."""
    if not has_due_renames(model, repository):
        return
    with repository.writing() as connection:
        for old, dataset in due_renames(connection, model):
            require_idle(connection, f"The history of {old} cannot follow it to {dataset.name} yet: ")
            end_held_runs(connection, "Its process died or stopped answering.")
            detail = move_history(connection, model, old, dataset)
            note_upkeep(connection, journal_entry(actor, RENAMED, detail, Collection(dataset.name, "")))
        refuse_outdated(connection, model)


def move_history(connection: sa.Connection, model: Model, old: str, dataset: Dataset) -> dict[str, str]:
    """Give a history the dataset's name. Returns the detail for the journal."""
    from mspp_dagster.upkeep.renames.rewriting import Renaming

    start_epoch(connection)
    detail = {"from": old}
    if _has_history(connection, dataset.name):
        detail["set aside"] = aside = _name_aside(connection, old, dataset)
        Renaming(connection, dataset.name, aside).rewrite()
    Renaming(connection, old, dataset.name).rewrite(model)
    return detail


def has_due_renames(model: Model, repository: Repository) -> bool:
    """Whether a history has yet to move. Raises ModelError for a model from before a rename."""
    with repository.reading() as connection:
        if due_renames(connection, model):
            return True
        refuse_outdated(connection, model)
    return False


def due_renames(connection: sa.Connection, model: Model) -> list[tuple[str, Dataset]]:
    """Each earlier name whose history has yet to move, with the dataset that takes it."""
    found = []
    for dataset in model.datasets.values():
        names = [old for old in dict.fromkeys(dataset.renamed_from) if _is_due(connection, old, dataset)]
        if names[1:]:
            message = (
                f"dataset {dataset.name} can take only one history, and {' and '.join(names)} each have "
                "one. Name only the one that is its own."
            )
            raise ModelError([(dataset.place / "renamed_from").problem(message)])
        found += [(old, dataset) for old in names]
    return found


def refuse_outdated(connection: sa.Connection, model: Model) -> None:
    """Raise ModelError for a model that still has a dataset under the name that its history has left.

    It would load the old name afresh, without its corrections, and rebuild all downstream from that.
    """
    entries = sa.select(journal.c.dataset, journal.c.detail).filter_by(run=None, event=RENAMED)
    for heir, detail in connection.execute(entries.order_by(journal.c.id.desc())).all():
        old = json.loads(detail)["from"]
        if old in model.datasets and heir not in model.datasets and not _has_history(connection, old):
            message = (
                f"the history of dataset {old} has moved to {heir}, which this model lacks. To take it "
                f"back, give {old} renamed_from: {heir}. If this is another dataset, give it another name."
            )
            raise ModelError([model.datasets[old].place.problem(message)])


def _has(connection: sa.Connection, table: sa.Table, name: str, *more: sa.ColumnElement[bool]) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(table.c.dataset == name, *more))))


def _has_history(connection: sa.Connection, name: str) -> bool:
    return _has(connection, heads, name) or _has(connection, journal, name)


def _is_due(connection: sa.Connection, old: str, dataset: Dataset) -> bool:
    """What was built under the old name since must not displace the real history."""
    if not _has_history(connection, old):
        return False
    entries = sa.select(journal.c.detail).filter_by(dataset=dataset.name, period="", event=RENAMED)
    latest = connection.scalar(entries.order_by(journal.c.id.desc()).limit(1))
    return latest is None or json.loads(latest)["from"] not in dataset.renamed_from


def _name_aside(connection: sa.Connection, old: str, dataset: Dataset) -> str:
    """For what was built under the new name before the key was added."""
    new = dataset.name
    is_approved = _has(connection, versions, new, versions.c.statuses.contains('"acceptance"'))
    if is_approved or _has(connection, releases, new) or _has(connection, corrections, new):
        message = (
            f"dataset {new} has approvals, releases or corrections of its own, so it cannot take the history "
            f"of {old}. Remove renamed_from: both histories are kept."
        )
        raise ModelError([(dataset.place / "renamed_from").problem(message)])
    names = (f"{new}_before_rename{'_2' * count}" for count in itertools.count())
    return next(name for name in names if not _has_history(connection, name))
