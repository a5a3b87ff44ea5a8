"""The rules for uploaded files: what a preview tells, where a file is kept, and what is updated after it."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mspp_dagster.control.adding.addition import Addition
from mspp_dagster.control.intake.seen import delivered_facts
from mspp_dagster.control.intake.uploads import destination, put_in_place
from mspp_dagster.control.status.steps import ProcessStep
from mspp_dagster.dq.assessment import waivers
from mspp_dagster.dq.assessment.waivers import Waiver
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.statuses import CRITICAL, NORMAL, severity
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.project.project import Project
from mspp_dagster.project.session import Session
from mspp_dagster.project.verbs.for_console.process_control import writer_step
from mspp_dagster.project.verbs.running import Delivery
from mspp_dagster.storage.own_files import leads_outside, require_own
from mspp_dagster.work.confirming import Facts
from mspp_dagster.work.due.quality_status import all_grades
from mspp_dagster.work.journal.plain_entries import note
from mspp_dagster.work.running.reports import RunReport


@dataclass(frozen=True)
class ExpectedFault:
    """A quality dimension that would not be normal once a file is loaded."""

    subject: str
    period: str | None
    context: str | None
    dimension: str
    state: str
    value: float | None


@dataclass(frozen=True)
class TriedUpload:
    """What a person is told of a file before they deliver it."""

    delivery: Delivery
    in_place: Facts
    """What the file was compared with, for `Project.deliver` to refuse it if that changes."""
    faults: list[ExpectedFault]
    """The worst first."""
    ended_waivers: list[Waiver]
    emptied: list[Collection]
    """The collections for which the file has no rows."""


def try_upload(project: Project, collection: Collection, file: os.PathLike[str], sent_as: str) -> TriedUpload:
    """Try a file for a collection, and change nothing. One that looks like an accident is tried too."""
    session, (name, period) = project.session(), (collection.dataset, collection.public_period)
    # Before the trial, so that whatever arrives during it counts as unseen.
    in_place = delivered_facts(session.plan, session.board, destination(session.model, name, period, sent_as))
    delivery = project.deliver(name, period, file=file, sent_as=sent_as, dry_run=True, force=True)
    heads = session.board.heads
    rows = {collection: heads[collection].rows} if collection in heads and not delivery.untried else {}
    rows |= {move.collection: move.rows_after for move in delivery.trial.moves if move.dataset == name}
    return TriedUpload(
        delivery,
        in_place,
        _expected_faults(session, delivery),
        [waiver for waiver in waivers.given(session.model, heads) if waiver.collection in delivery.changed],
        [target for target, count in rows.items() if count == 0],
    )


def _expected_faults(session: Session, delivery: Delivery) -> list[ExpectedFault]:
    """A trial lists only the assessments that move, and a file may be just as bad as the one in place."""
    expected = {
        (grade.subject.name, target.public_period, grade.context or None, grade.dimension): (
            grade.state,
            grade.value,
        )
        for target in delivery.changed
        for grade in all_grades(session.model, session.board, target)
        if grade.assessed
    }
    for moved in delivery.trial.assessments:
        expected[moved.subject, moved.period, moved.context, moved.dimension] = moved.after, moved.value_after
    faults = [ExpectedFault(*place, *grade) for place, grade in expected.items() if grade[0] != NORMAL]
    return sorted(faults, key=lambda fault: (fault.state != CRITICAL, -severity(fault.state)))


def add_upload(
    project: Project,
    file: Path,
    name: str,
    period: str | None,
    read: Mapping[str, object],
    columns: Mapping[str, str],
    dry_run: bool,
) -> Addition:
    """Keep a file in the new folder `deliveries/NAME`, and add it as `Project.add` does.

    The folder stays only if the dataset was written into the model.
    """
    folder, is_kept = project.root / "deliveries" / name, False
    if leads_outside(project.root, folder):  # Only then must the model be free of errors.
        session = project.session()
        require_own(session.model, session.repository, folder)
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        raise UsageError(f"There is a folder deliveries/{name} already. Give another name.") from None
    try:
        put_in_place(file, path := folder / file.name)
        added = project.add(path, name=name, period=period, read=read, columns=columns, dry_run=dry_run)
        is_kept = added.written
    finally:
        if not is_kept:
            shutil.rmtree(folder)
    if is_kept:
        with project.session().repository.writing() as connection:
            note(connection, project.actor, "edited", file=MODEL_FILE, entry=f"dataset {name}")
    return added


def load_delivery(project: Project, collection: Collection, delivery: Delivery) -> RunReport | ProcessStep:
    """Update the collection that a file was delivered for, or its whole dataset if the file changes several.

    An external process loads its files when it is finished. Then nothing runs, and that process is returned.
    """
    writer = writer_step(project, collection)
    if writer is not None and writer.process.kind == "external":
        return writer
    if len(delivery.changed) > 1:
        return project.update(collection.dataset)
    return project.update(collection.dataset, period=collection.public_period)
