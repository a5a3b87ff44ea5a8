"""Jobs that build aside and keep nothing: a trial, and reproducing a release."""

from typing import Any

import dagster as dg
from pydantic import Field

from mspp_dagster.assets.run_log import RunLog
from mspp_dagster.project.project import Project
from mspp_dagster.resources.project import MsppResource
from mspp_dagster.work.items import Actor

_ROWS = 200
_ACTOR = Actor("dagster")


class TrialConfig(dg.Config):
    datasets: list[str] = Field(default=[], description="These and what they need upstream. By default, all.")
    period: str | None = Field(
        default=None, description="A period or a range. With files, the one they are for."
    )
    files: dict[str, str] = Field(
        default={}, description="Candidate files by dataset, relative to the project."
    )
    archived: bool = Field(default=False, description="Rebuild archival collections too.")


class ReproduceConfig(dg.Config):
    dataset: str
    period: str | None = None
    release: str | None = Field(default=None, description="By default the versions in place.")


def _table(rows: list[dict[str, object]]) -> dg.TableMetadataValue:
    """As text, since a browser rounds long numbers."""
    texts = [
        {name: None if value is None else str(value) for name, value in row.items()} for row in rows[:_ROWS]
    ]
    schema = dg.TableSchema([dg.TableColumn(name) for name in (rows[0] if rows else ())])
    return dg.MetadataValue.table([dg.TableRecord(dict(row)) for row in texts], schema)


def _with_record(figure: dict[str, object]) -> dict[str, object]:
    """With its key's columns as one, so that the figures of different datasets fit in one table."""
    cells = list(figure.items())
    return {"record": ", ".join(f"{name}={value}" for name, value in cells[:-5]), **dict(cells[-5:])}


@dg.op(name="mspp_trial_step", out=dg.Out(dg.Nothing))
def trial(context: dg.OpExecutionContext, config: TrialConfig, mspp: MsppResource) -> None:
    log = RunLog(context.log)
    with Project.open(mspp.folder, actor=_ACTOR, observer=log) as project:
        files = {name: project.root / file for name, file in config.files.items()}
        found = project.trial(*config.datasets, period=config.period, files=files, archived=config.archived)
        log.note_waiting(found.report)
        moves, totals, largest = [], [], []
        for move in found.moves[:_ROWS]:
            name: dict[str, object] = {"dataset": move.dataset, "period": move.period}
            counts = {"changed": len(move.changed), "added": len(move.added), "removed": len(move.removed)}
            moves.append(name | {"acceptance": move.acceptance, "rows": move.rows_after} | counts)
            totals += [
                name | dict.fromkeys(["column", "before", "after", "change", "percent"]) | row
                for row in move.totals
            ]
            largest += [name | _with_record(row) for row in move.largest]
    facts: dict[str, Any] = {
        "collections that would change": len(found.moves),
        "rows": _table(moves),
        "largest changes": _table(largest),
        "totals": _table(totals),
        "assessments": _table([vars(assessment) for assessment in found.assessments]),
    }
    if found.report.failed:
        raise dg.Failure("A process failed in the trial.", facts, allow_retries=False)
    context.add_output_metadata(facts)


@dg.op(name="mspp_reproduce_step", out=dg.Out(dg.Nothing))
def reproduce(context: dg.OpExecutionContext, config: ReproduceConfig, mspp: MsppResource) -> None:
    with Project.open(mspp.folder, actor=_ACTOR, observer=RunLog(context.log)) as project:
        found = project.reproduce(config.dataset, config.period, release=config.release)
    steps = sorted(
        dict.fromkeys(step for reproduction in found for step in reproduction.steps),
        key=lambda step: not step.detail,
    )
    facts = {"steps": _table([vars(step) for step in steps])}
    if not all(reproduction.matches for reproduction in found):
        raise dg.Failure(f"{config.dataset} is not reproduced.", facts, allow_retries=False)
    context.add_output_metadata(facts)


@dg.job(
    name="mspp_trial",
    description="Updates aside, past approvals, and shows what would move. It keeps nothing.",
    executor_def=dg.in_process_executor,
)
def trial_job() -> None:
    trial()


@dg.job(
    name="mspp_reproduce",
    description="Rebuilds a release from its recorded sources and code, and fails unless it matches.",
    executor_def=dg.in_process_executor,
)
def reproduce_job() -> None:
    reproduce()
