"""`mspp dq`: definitions, evaluations and measurements in and out."""

import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from mspp_dagster.cli import quality
from mspp_dagster.cli.options import Dataset, Json, Period, open_project
from mspp_dagster.cli.quality import By, Stale, Subject
from mspp_dagster.cli.running import run_with_progress
from mspp_dagster.cli.terminal.output import FAILED, named, print_json, print_table, say, tell
from mspp_dagster.cli.terminal.run_output import tell_of_trouble
from mspp_dagster.project import json_results
from mspp_dagster.texts import counted

commands = typer.Typer(help="Data quality: rules, assessments, actions and DQME.", no_args_is_help=True)
commands.add_typer(quality.commands)


@commands.command(epilog="Example: mspp dq subjects")
def subjects(context: typer.Context, as_json: Json = False) -> None:
    """List the subjects: those of the model, and those that were imported."""
    found = open_project(context).dq.subjects()
    if as_json:
        print_json(found)
    elif not found:
        say("There is no subject yet.\n  Next: mspp dq suggest DATASET")
    else:
        print_table(
            ["subject", "judges", "categories", "rules", "dimensions", "defined"],
            [
                [
                    subject.subject,
                    subject.dataset,
                    ", ".join(subject.categories),
                    len(subject.rules),
                    ", ".join(subject.dimensions),
                    subject.defined,
                ]
                for subject in found
            ],
        )


@commands.command(epilog="Example: mspp dq suggest births > quality.yaml")
def suggest(context: typer.Context, dataset: Dataset, period: Period = None, as_json: Json = False) -> None:
    """Profile a collection, and print subjects for the model."""
    found = open_project(context).dq.suggest(dataset, period)
    columns, rows = found.suggestion.columns, found.suggestion.rows
    document = json_results.proposed(found)
    if as_json:
        print_json(document)
        return
    with redirect_stdout(sys.stderr):
        say(f"{found.collection} has {counted(rows, 'row')}.\n")
        print_table(
            ["column", "type", "empty", "distinct", "least", "greatest"],
            [
                [column.name, column.type, column.empty, column.distinct, column.min, column.max]
                for column in columns
            ],
            clip=True,
        )
        if failing := [list(rule.values()) for rule in document["rules"] if rule["failed"]]:
            say("\nThese rules fail today, and the bands take that as normal:")
            print_table(["rule", "dimension", "total", "failed"], failing)
        say("\nRead what follows, keep what is true of every period, and put it in the model.\n")
    say(found.yaml)


@commands.command("import", epilog="Example: mspp dq import definition.xml evaluations.xml -p 2014-Q1")
def import_files(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", show_default=False)],
    period: Period = None,
    subject: Annotated[str | None, typer.Option(help="What dbt's tests are about.")] = None,
    as_json: Json = False,
) -> None:
    """Take DQME messages, a definition workbook or dbt's run_results.json, and assess them."""
    done = run_with_progress(
        context, lambda project: project.dq.import_files(*files, period=period, subject=subject)
    )
    if as_json:
        print_json(done.messages)
    for received in () if as_json else done.messages:
        did = "Ignored" if not received.stored else "Deleted" if received.action == "delete" else "Stored"
        say(
            f"{did} the {received.message} of {named(received.subject, received.period)}. "
            f"{received.note or ''}".rstrip()
        )
    tell_of_trouble(done.report)
    if done.report.failed:
        raise typer.Exit(FAILED)
    if done.report.ran and not as_json:
        say("  Next: mspp dq report")


@commands.command(
    epilog="Example: mspp dq export birth_records --message evaluations -p 2014-Q1 > births.xml"
)
def export(
    context: typer.Context,
    subject: Subject,
    message: Annotated[str, typer.Option(help="definition, evaluations or measurements.")] = "definition",
    period: Period = None,
    by: By = None,
    version: Annotated[int | None, typer.Option(min=1, help="An earlier definition.")] = None,
    stale: Stale = False,
) -> None:
    """Print one DQME message."""
    out = getattr(sys.stdout, "buffer", None) or io.BytesIO()
    made = open_project(context).dq.export(
        out, subject, message, period, by=by or (), version=version, stale=stale
    )
    if isinstance(out, io.BytesIO):
        sys.stdout.write(out.getvalue().decode())
    if period is None and (latest := getattr(made, "period", None)):
        tell(f"This is {latest}, the latest period with an assessment. -p names another.")


@commands.command(epilog="Example: mspp dq workbook definitions.xlsx")
def workbook(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", show_default=False)],
    names: Annotated[list[str] | None, typer.Argument(metavar="[SUBJECT]...", show_default=False)] = None,
    template: Annotated[bool, typer.Option("--template", help="An empty one, to fill in.")] = False,
    as_json: Json = False,
) -> None:
    """Write definitions to a workbook, which mspp dq import reads back."""
    open_project(context).dq.write_workbook(file, *names or [], template=template)
    if as_json:
        print_json({"file": str(file)})
    tell(f"Wrote {file}.")
