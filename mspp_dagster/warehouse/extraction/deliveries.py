"""What the files of a workflow's sources hold that has not been loaded."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import takewhile
from pathlib import Path

from mspp_dagster.model.definitions import Model
from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.storage.files.checksums import checksum
from mspp_dagster.storage.files.fingerprints import Fingerprints
from mspp_dagster.warehouse.workflow_store import WorkflowStore


def waiting_files(
    model: Model, workflow: Workflow, source: str, workflow_store: WorkflowStore, quiet: timedelta | None
) -> Iterator[tuple[str, str, str]]:
    """The files of a source that are not loaded, in the order of names.

    Each comes with its offset's name and its digest, once it has been `quiet`.
    """
    entry, fingerprints = workflow.source(source), Fingerprints(workflow_store.store.folder)
    for name in sorted(glob.glob(entry.file or "", root_dir=model.root, recursive=True)):  # noqa: PTH207
        path, offset = model.root / name, f"file {source} {name}"
        found = fingerprints.of(path) if path.is_file() else None
        if found is None or workflow_store.offsets.get(offset) == found.digest:
            continue
        if quiet is None or fingerprints.is_settled(path, quiet):
            yield name, offset, found.digest
        elif entry.key:
            return  # Snapshots must not overtake each other.


def _loaded_digests(workflow_store: WorkflowStore, source: str) -> set[str]:
    return {digest for name, digest in workflow_store.offsets.items() if name.startswith(f"file {source} ")}


def has_loaded(workflow_store: WorkflowStore, source: str, path: Path) -> bool:
    """Whether a poll has loaded a file with the same bytes."""
    digests = _loaded_digests(workflow_store, source)
    return bool(digests) and checksum(path) in digests


def missing_folder(
    model: Model, workflow: Workflow, source: str, workflow_store: WorkflowStore
) -> str | None:
    """The message for a source that has had files, and whose folder has gone. An empty one has no news."""
    folders = Path(workflow.source(source).file or "").parent.parts
    folder = Path(*takewhile(lambda part: not re.search(r"[*?\[]", part), folders))
    is_there = os.path.isdir(model.root / folder)  # noqa: PTH112 (also False where it may not be looked at)
    if is_there or not _loaded_digests(workflow_store, source):
        return None
    return f"The source {source} of {workflow.name} is missing: there is no folder {folder.as_posix()}."


def unread_sources(model: Model, workflow: Workflow, workflow_store: WorkflowStore) -> Iterator[str]:
    """The sources whose files hold more than has been loaded. A database is not asked."""
    for name, source in workflow.entry.sources.items():
        if source.file and any(waiting_files(model, workflow, name, workflow_store, None)):
            yield name
        elif source.follow and (path := model.root / source.follow).is_file():
            offset = workflow_store.offsets.get(f"follow {name}", {}).get("offset", 0)
            with suppress(OSError), path.open("rb") as file:
                file.seek(offset)
                lines = file.read(1 << 16).count(b"\n")
                # A file's first line may be only its header.
                if lines > (offset == 0) or path.stat().st_size < offset:
                    yield name
