"""Stored rows as a file for someone else. `docs/cli.md` states the rules for users."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mspp_dagster.engines.engine import explained
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.formats.exports.formulas import defused, defused_heading
from mspp_dagster.formats.exports.sdmx import Structure, sdmx_query
from mspp_dagster.formats.exports.targets import refuse_project_file
from mspp_dagster.model.definitions import Model

__all__ = [
    "FOR_OUTSIDERS",
    "SDMX_VERSIONS",
    "Structure",
    "choose_format",
    "export",
    "export_table",
    "refuse_project_file",
    "replacing",
]

SDMX_VERSIONS = {"sdmx-csv": 2, "sdmx-csv-1": 1}
FOR_OUTSIDERS = frozenset(SDMX_VERSIONS)
"""The formats that carry only approved data."""
_SUFFIXES = {
    "csv": ".csv",
    "xlsx": ".xlsx",
    "parquet": ".parquet",
    "json": ".json",
    **dict.fromkeys(SDMX_VERSIONS, ".csv"),
}
_COPY_OPTIONS = {
    "csv": "FORMAT csv, HEADER",
    "json": "FORMAT json, ARRAY true",
    **dict.fromkeys(SDMX_VERSIONS, r"FORMAT csv, HEADER, NEW_LINE '\r\n'"),
}


def choose_format(path: Path, asked: str | None) -> str:
    suffix, known = path.suffix.lower(), dict.fromkeys(_SUFFIXES.values())
    if asked is None:
        if suffix not in known:
            raise UsageError(f"{path.name} must end in one of {', '.join(known)}. Or give --format.")
        return suffix.removeprefix(".")
    form = asked.lower()
    if form not in _SUFFIXES:
        raise UsageError(f'"{asked}" is not a format.{suggest(asked, _SUFFIXES)}')
    if suffix in known and suffix != _SUFFIXES[form]:
        raise UsageError(f"{path.name} would not open as {form}. End its name in {_SUFFIXES[form]}.")
    return form


def export_table(model: Model, rows: Rows, path: Path, caveats: Sequence[str], stale: bool) -> list[str]:
    """Write rows that are no dataset's, in the format that the name ends in.

    With caveats, that takes `stale`.
    """
    form = choose_format(path, None)
    if caveats and not stale:
        raise UsageError(f"{caveats[0]}. Nothing was written: add --stale to export it anyway.")
    refuse_project_file(model, path)
    return export(rows, path, form, Structure(model.name, "", (), None))


def export(rows: Rows, path: Path, form: str, structure: Structure) -> list[str]:
    """Write the whole file or none of it. Returns what its readers should be warned of."""
    with replacing(path) as partial, explained():
        if form == "xlsx":
            from mspp_dagster.formats.exports.workbook import write_workbook

            return write_workbook(rows, partial)
        if form in SDMX_VERSIONS:
            sql = sdmx_query(rows, structure, SDMX_VERSIONS[form])
        else:
            sql = _for_spreadsheets(rows) if form == "csv" else rows.sql
        options = rows.engine.as_parquet(sql) if form == "parquet" else _COPY_OPTIONS[form]
        rows.engine.value(f"COPY ({sql}) TO {literal(str(partial))} ({options})")
        return []


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path in a folder of its own, which also takes a writer's temporary files."""
    if not path.parent.is_dir() or path.is_dir():
        raise UsageError(f"{path} cannot be written: name a file in a folder that exists.")
    with TemporaryDirectory(prefix=".mspp-export-", dir=path.absolute().parent) as folder:
        partial = Path(folder, "partial")
        yield partial
        partial.replace(path)


def _for_spreadsheets(rows: Rows) -> str:
    columns = [
        f"{defused(identifier(name)) if form == 'VARCHAR' else identifier(name)} AS {defused_heading(name)}"
        for name, form in rows.columns.items()
    ]
    return f"SELECT {', '.join(columns)} FROM ({rows.sql})"
