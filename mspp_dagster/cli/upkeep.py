"""Commands that look after what is stored: backup, restore, verify, prune, move and adopt."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mspp_dagster.cli.options import Json, folder, open_project
from mspp_dagster.cli.terminal.output import (
    FAILED,
    REFUSED,
    moment,
    named,
    print_json,
    print_table,
    say,
    tell,
)
from mspp_dagster.errors import UsageError
from mspp_dagster.texts import counted

if TYPE_CHECKING:
    from mspp_dagster.project.project import Project
    from mspp_dagster.upkeep.contents import Damage


commands = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]
_LISTED = 20


def _size(count: int) -> str:
    unit, scale = next((size for size in (("GB", 1e9), ("MB", 1e6)) if count >= size[1]), ("kB", 1e3))
    return f"{count / scale:,.1f} {unit}"


def _open_folder(context: typer.Context) -> "Project":
    from mspp_dagster.project.project import Project

    return context.with_resource(Project.open(folder(context), missing_ok=True))


def _fail_for(damage: Sequence["Damage"], as_json: bool, next_step: str) -> None:
    for fault in () if as_json else damage:
        say(f"Damaged: {fault}" + (f" ({fault.file})." if fault.file else "."))
    if damage:
        tell(f"  Next: {next_step}")
        raise typer.Exit(FAILED)


@commands.command(epilog="Example: mspp backup /backups/population.zip")
def backup(context: typer.Context, file: File, as_json: Json = False) -> None:
    """Write the repository, the data and the model to one file, while work goes on."""
    made = open_project(context).backup(file)
    if as_json:
        print_json(made)
    else:
        say(
            f"Wrote {file}, {_size(made.bytes)}: the repository as of {moment(made.created)} UTC, "
            f"{counted(made.files, 'stored file')} and {counted(len(made.model_files), 'model file')}."
        )
    for name in made.left_out:
        tell(f"Warning: {name} is hidden or outside the project's folder, so it is not in the backup.")
    if made.model_errors:
        errors = counted(len(made.model_errors), "error")
        tell(f"Warning: the model's files are in the backup as they are, with {errors}:")
    for error in made.model_errors:
        tell(f"  {error}")
    _fail_for(made.damage, as_json, "mspp restore EARLIER_BACKUP --files, and back up again")


@commands.command(epilog="Example: mspp restore /backups/population.zip")
def restore(
    context: typer.Context,
    file: File,
    replace: Annotated[
        bool, typer.Option("--replace", help="Go back, past work that the backup lacks.")
    ] = False,
    files: Annotated[
        bool, typer.Option("--files", help="Bring back only missing and damaged files.")
    ] = False,
    lose_releases: Annotated[
        bool, typer.Option("--lose-releases", help="With --replace, go back past a release too.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Bring a backup back: into an empty folder, or into this project."""
    if file.is_file() and not folder(context).exists():
        folder(context).mkdir(parents=True)
    done = _open_folder(context).restore(file, replace=replace, files=files, lose_releases=lose_releases)
    parts = ["the repository"] if done.repository else []
    parts.append(counted(done.files, "stored file"))
    if done.model_files:
        parts.append(counted(len(done.model_files), "model file"))
    if as_json:
        print_json(done)
    else:
        say(f"Restored from the backup of {moment(done.created)} UTC: {', '.join(parts)}.")
    if done.replaced:
        tell(f"The repository that was there is kept in {done.replaced}.")
    for warning in done.warnings:
        tell(warning)
    _fail_for(done.damage, as_json, "mspp restore ANOTHER_BACKUP --files")
    if not (done.repository or files):
        raise typer.Exit(REFUSED)


@commands.command(epilog="Example: mspp verify")
def verify(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A backup to check instead.", show_default=False)
    ] = None,
    as_json: Json = False,
) -> None:
    """Check every stored file against its checksum, and every reference."""
    found = (_open_folder if file else open_project)(context).verify(file)
    if as_json:
        print_json(found)
    elif found.ok:
        pruned = f", {found.pruned:,} of them pruned" if found.pruned else ""
        say(f"No damage: {counted(found.files, 'file')} and {counted(found.versions, 'version')}{pruned}.")
    only_files = all(fault.file for fault in found.damage)
    step = f"mspp restore BACKUP {'--files' if only_files else '--replace'}"
    _fail_for(found.damage, as_json, "mspp backup NEW_FILE" if file else step)


@commands.command(epilog="Example: mspp prune --older-than 90d --dry-run")
def prune(
    context: typer.Context,
    datasets: Annotated[list[str] | None, typer.Argument(metavar="[DATASET]...", show_default=False)] = None,
    older_than: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Spare what was in place within this time. By default 30d, and 0 spares nothing.",
        ),
    ] = None,
    unnamed: Annotated[
        bool, typer.Option("--unnamed", help="Also files that the repository does not know.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: Json = False,
) -> None:
    """Free the space of replaced versions that were never accepted or released, nor went into one."""
    from mspp_dagster.project.verbs.upkeep import KEPT_BY_DEFAULT

    age = KEPT_BY_DEFAULT if older_than is None else _age(older_than)
    done = open_project(context).prune(*datasets or (), older_than=age, unnamed=unnamed, dry_run=dry_run)
    if as_json:
        print_json(done)
        return
    pruned, kept = (Counter(removed.dataset for removed in group) for group in (done.pruned, done.kept))
    if pruned:
        rows = [[name, count, kept[name]] for name, count in pruned.items()]
        print_table(["dataset", "to prune" if dry_run else "pruned", "old ones kept"], rows)
    for version in done.kept[:_LISTED] if datasets else ():
        say(f"Version {version.version} of {named(version.dataset, version.period)} stays: {version.reason}.")
    if datasets and done.kept[_LISTED:]:
        say(f"So do {len(done.kept) - _LISTED:,} more. --json lists them.")
    freed = f"{counted(len(done.pruned), 'version')} and {counted(done.files, 'file')}: {_size(done.bytes)}."
    say(
        f"{'Would prune' if dry_run else 'Pruned'} {freed}"
        if done.pruned or done.files
        else "Nothing to prune."
    )
    if done.recent:
        within = older_than or f"{age.days} days"
        tell(
            f"Kept {counted(done.recent, 'version')} for having been in place within {within}. "
            "--older-than 0 prunes regardless."
        )
    for copy, count in done.for_undoing.items():
        tell(f"Kept {counted(count, 'file')} for {copy}. Delete it once you will not go back to it.")
    for name in () if datasets else done.removed_datasets:
        tell(f"{name} is no longer in the model, and keeps its data until: mspp prune {name} --older-than 0")
    if done.unnamed:
        tell(f"The repository does not know {counted(done.unnamed, 'file')}. --unnamed removes them too.")


def _age(text: str) -> timedelta:
    from pydantic import TypeAdapter

    from mspp_dagster.model.schema.values import Duration

    try:
        return TypeAdapter(Duration).validate_python("0s" if text == "0" else text)
    except (ValueError, OverflowError):
        raise UsageError(
            f'--older-than takes a length of time, like 12h, 30d or 8w, and not "{text}".'
        ) from None


@commands.command(epilog="Example: mspp move")
def move(context: typer.Context, as_json: Json = False) -> None:
    """Move what is in .mspp to the PostgreSQL in settings.repository, and to settings.store."""
    moved = open_project(context).move()
    if as_json:
        print_json(moved)
    elif not (moved.rows or moved.files):
        say("Nothing is left to move: the project is where its settings say.")
    else:
        if moved.rows:
            say(f"Moved {counted(sum(moved.rows.values()), 'row')} to PostgreSQL.")
        if moved.files:
            say(f"Copied {counted(moved.files, 'file')} to the store. After mspp verify, .mspp/data can go.")
        else:
            say("The data stays where it is.")


@commands.command(epilog="Example: mspp adopt")
def adopt(context: typer.Context, as_json: Json = False) -> None:
    """Make this folder the project's home, after a move to another machine or a new deployment."""
    adopted = open_project(context).adopt()
    if as_json:
        print_json(adopted)
    elif adopted.previous is None:
        say("This folder is the project's home already.")
    else:
        say("This folder is now the project's home, and writes to its tables and mail.")
        if adopted.previous == adopted.home:
            say("Stop using the folder of which the backup was made.")
        else:
            say(f"Stop using the folder that was at {adopted.previous}.")
        if adopted.waiting:
            say(f"The next update sends {counted(adopted.waiting, 'message')}. mspp outbox lists what waits.")
