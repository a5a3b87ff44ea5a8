"""Resolves where a dataset's data comes from, when no query or function computes it."""

from collections.abc import Callable, Collection

from mspp_dagster.errors import suggest
from mspp_dagster.model.definitions import FileOrigin, Origin, ProjectOrigin, Query, TableOrigin
from mspp_dagster.model.periods.file_names import file_name, is_pattern
from mspp_dagster.model.periods.period import Span, each_period
from mspp_dagster.model.schema import model_file
from mspp_dagster.model.yaml.document import Place

Report = Callable[[str, str], None]
"""Takes the key at fault and the message."""

_GOES_WITH = {
    "read": ("file",),
    "resubmitted": ("file",),
    "period_column": ("file", "table"),
    "connection": ("table", "query"),
    "dataset": ("project",),
}


def resolve_origin(
    name: str,
    entry: model_file.DatasetEntry,
    place: Place,
    periods: Span | None,
    connections: Collection[str],
    report: Report,
) -> Origin | None:
    given = [key for key in ("file", "table", "query", "project") if getattr(entry, key) is not None]
    if len(given) > 1:
        report(given[1], f"it has both {given[0]} and {given[1]}. Keep one.")
    for key, origins in _GOES_WITH.items():
        if getattr(entry, key) is not None and not set(given) & set(origins):
            report(key, f"{key} has no effect without {' or '.join(origins)}.")
    if entry.period_column is not None and periods is None:
        report("period_column", "period_column splits the rows into periods, and this dataset has none.")
    if entry.file is not None:
        return _file(entry, entry.file, periods, report)
    if entry.project is not None:
        return ProjectOrigin(entry.project, entry.dataset or name)
    if not given:
        return None
    if problem := connection_problem(entry.connection, connections):
        report("connection", f"it {problem}")
    if entry.table is not None and periods is not None and entry.period_column is None:
        report("table", "name the table's period_column, or give the dataset periods: none.")
    if entry.query is not None and periods is not None and len(periods) > 1 and "period" not in entry.query:
        report("query", "the query would give every period the same rows. Use {{ period }} in it.")
    query = None if entry.query is None else Query(entry.query, place / "query")
    return TableOrigin(entry.connection or "", entry.table, query, entry.period_column)


def connection_problem(name: str | None, connections: Collection[str]) -> str | None:
    if name in connections:
        return None
    if name is None:
        return "needs a connection, which is one of the names under settings.connections."
    return f'names "{name}", which is not under settings.connections.{suggest(name, connections)}'


def _file(entry: model_file.DatasetEntry, pattern: str, periods: Span | None, report: Report) -> FileOrigin:
    try:
        names = [file_name(pattern, period) for period in each_period(periods)]
    except ValueError as error:
        report("file", f"file: {error}")
    else:
        if len(set(names)) < len(names) and entry.period_column is None:
            advice = "Put {period} in the name, name its period_column, or give the dataset periods: none."
            report("file", f'file "{pattern}" would be loaded for several periods. {advice}')
    if entry.resubmitted in ("first", "last") and not (entry.key and is_pattern(pattern)):
        report(
            "resubmitted",
            "resubmitted chooses between files with the same key, so it needs key and a * in file.",
        )
    return FileOrigin(pattern, entry.period_column, entry.resubmitted or "refuse")
