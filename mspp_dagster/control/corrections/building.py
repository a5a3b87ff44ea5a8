"""The step of a run that corrects a target. The data as it came stays in the store beside it."""

from mspp_dagster.control.corrections.applying import apply
from mspp_dagster.control.corrections.stored import with_numbers
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.tables import Shape
from mspp_dagster.storage.repository import Repository
from mspp_dagster.storage.store import Content
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes
from mspp_dagster.work.running.jobs import Job

_STORE_FOLDER = "uncorrected.data"


def uncorrected(dataset: str, notes: BuildNotes, content: Content) -> Content:
    """A version's data without its corrections, given the notes of its build."""
    files = notes.uncorrected_files(dataset)
    return content if files is None else Content(files, content.rows)


def correct(repository: Repository, target: Collection, shape: Shape, numbers: str, job: Job) -> BuildNotes:
    """Replace what the job has written for the target. Returns the notes for its build."""
    if not numbers:
        return NO_NOTES
    corrections, path = with_numbers(repository, target, numbers), job.path(target)
    source = path.replace(job.tools.scratch / "uncorrected.parquet")
    apply(job.tools.engine, source, shape, corrections, path)
    job.log(f"Applied the corrections of {target}: {len(corrections):,}.")
    return BuildNotes.of_uncorrected(target.dataset, job.store.keep(source, _STORE_FOLDER, 0).files)
