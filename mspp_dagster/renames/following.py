"""Decides whether the repository has yet to follow a `renamed_from` of the model."""

import itertools
import json

import sqlalchemy as sa

from mspp_dagster.errors import ModelError
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.schema import corrections, heads, journal, releases, versions
from mspp_dagster.work.epochs import end_held_runs, journal_entry, note_upkeep, require_idle, start_epoch
from mspp_dagster.work.items import Actor

RENAMED = "renamed"


def follow_renames(model: Model, repository: Repository, actor: Actor) -> None:
    """In one transaction, and once. A model without the key costs no query."""
    renamed = [(old, dataset) for dataset in model.datasets.values() for old in dataset.renamed_from]
    if not renamed:
        return
    with repository.reading() as connection:
        if not any(_is_due(connection, old, dataset) for old, dataset in renamed):
            return
    from mspp_dagster.renames.rewriting import Renaming

    with repository.writing() as connection:
        for old, dataset in renamed:
            if not _is_due(connection, old, dataset):
                continue
            require_idle(connection, f"The history of {old} cannot follow it to {dataset.name} yet: ")
            end_held_runs(connection, "Its process died or stopped answering.")
            start_epoch(connection)
            detail = {"from": old}
            if _has_history(connection, dataset.name):
                detail["set aside"] = aside = _name_aside(connection, old, dataset)
                Renaming(connection, dataset.name, aside).rewrite()
            Renaming(connection, old, dataset.name).rewrite(model)
            note_upkeep(connection, journal_entry(actor, RENAMED, detail, Collection(dataset.name, "")))


def _has(connection: sa.Connection, table: sa.Table, name: str, *more: sa.ColumnElement[bool]) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(table.c.dataset == name, *more))))


def _has_history(connection: sa.Connection, name: str) -> bool:
    return _has(connection, heads, name) or _has(connection, journal, name)


def _is_due(connection: sa.Connection, old: str, dataset: Dataset) -> bool:
    """What an outdated model has built under the old name since must not displace the real history."""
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
