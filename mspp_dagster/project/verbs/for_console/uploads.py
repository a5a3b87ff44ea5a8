"""The rules for uploaded files: where a new dataset's is kept, and what is updated after a delivery."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from mspp_dagster.control.adding.addition import Addition
from mspp_dagster.control.intake.uploads import put_in_place
from mspp_dagster.control.status.steps import ProcessStep
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.yaml.reading import MODEL_FILE
from mspp_dagster.project.project import Project
from mspp_dagster.project.verbs.for_console.process_control import writer_step
from mspp_dagster.project.verbs.running import Delivery
from mspp_dagster.storage.own_files import leads_outside, require_own
from mspp_dagster.work.journal.plain_entries import note
from mspp_dagster.work.running.reports import RunReport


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
