"""How a task ended, in sentences about what its user did."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from mspp_dagster.console.authentication import Visitor
from mspp_dagster.console.tasks import BackgroundTask, Wording
from mspp_dagster.errors import DataError, RefusedError, UsageError
from mspp_dagster.model.result_rows import ProcessRow
from mspp_dagster.model.schema.access import Right
from mspp_dagster.work.running.reports import RunReport

_MOST_NAMED, _MOST_LISTED = 4, 8


@dataclass(frozen=True)
class StatedResult:
    """The result of a task that says itself what it did, with the report of what it ran."""

    sentence: str
    report: RunReport = field(default_factory=RunReport)


@dataclass(frozen=True)
class TaskOutcome:
    """What a page says of a task that is over."""

    tone: Literal["good", "warn", "bad"]
    sentence: str
    details: Sequence[str] = ()
    error: str = ""
    is_refusal: bool = False


def for_period(name: str, period: str | None) -> str:
    """A name with its period, if it has one: "balance for 2015-Q3"."""
    return f"{name} for {period}" if period else name


def outcome_of(task: BackgroundTask, visitor: Visitor) -> TaskOutcome:
    """How a task ended. What may quote a record is left out for a visitor who may not see records."""
    wording = task.wording or Wording(f'"{task.title}"')
    act, result = wording.act, task.result
    if task.state == "stopped":
        return TaskOutcome("warn", f"{act} was stopped. What had finished is kept.")
    if task.error:
        is_refusal = isinstance(task.error, UsageError | RefusedError | DataError)
        sentence = f"{act} was refused, because:" if is_refusal else f"{act} failed."
        return TaskOutcome("bad", sentence, error=visitor.text_of(task.error), is_refusal=is_refusal)

    done = wording.done or f"{act} is finished."
    sees_records = Right.RECORDS in visitor.rights
    if isinstance(result, StatedResult):
        return _after_recording(result.sentence, result.report, sees_records)
    if isinstance(report := getattr(result, "report", None), RunReport):  # A correction or an audit.
        return _after_recording(done, report, sees_records)
    if not isinstance(result, RunReport):
        return TaskOutcome("good", result if isinstance(result, str) else done)

    details = _details(result, sees_records)
    if result.failed:
        sentence = f"{act} failed in part. It ran {_names(result.ran)}." if result.ran else f"{act} failed."
        return TaskOutcome("bad", sentence, details)
    if result.waiting and result.ran:
        return TaskOutcome("warn", f"{act} ran {_names(result.ran)}, and could not do the rest.", details)
    if len(result.waiting) == 1 and wording.is_one_run:
        sentence = f"{act} was refused, because {result.waiting[0].reason.rstrip('.')}."
        return TaskOutcome("bad", sentence, details[1:], is_refusal=True)
    if result.waiting:
        return TaskOutcome("warn", f"{act} changed nothing, because all that is due is held up.", details)
    sentence = done if result.ran else f"{act} was not needed, because nothing was out of date."
    return TaskOutcome("warn" if result.condemned else "good", sentence, details)


def _after_recording(sentence: str, report: RunReport, sees_records: bool) -> TaskOutcome:
    """The outcome of an act that stands, whatever became of the runs that followed it."""
    details = _details(report, sees_records)
    if report.failed:
        return TaskOutcome("bad", sentence, details)
    return TaskOutcome("warn" if report.waiting or report.condemned else "good", sentence, details)


def _details(report: RunReport, sees_records: bool) -> list[str]:
    failures = [
        f"{_name(failure)} failed: {failure.error}" if sees_records else f"{_name(failure)} failed."
        for failure in report.failed
    ]
    held_up = [
        f"{_name(work)} could not run, because {work.reason.rstrip('.')}."
        for work in sorted(report.waiting, key=lambda work: work.knock_on)
    ]
    condemned = [f"{collection.reason}." for collection in report.condemned]
    details = []
    for lines in (failures, held_up, condemned, report.warnings if sees_records else []):
        details += lines[:_MOST_LISTED]
        if len(lines) > _MOST_LISTED:
            details.append(f"There are {len(lines) - _MOST_LISTED:,} more like these.")
    return details


def _name(run: ProcessRow) -> str:
    return for_period(run.process, run.period)


def _names(runs: Sequence[ProcessRow]) -> str:
    names = ", ".join(map(_name, runs[:_MOST_NAMED]))
    return f"{names} and {len(runs) - _MOST_NAMED:,} more" if len(runs) > _MOST_NAMED else names
