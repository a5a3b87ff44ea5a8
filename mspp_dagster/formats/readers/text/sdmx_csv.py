"""What SDMX-CSV adds to a table of text: its words for no value, and each row's ACTION.

A delivery is all of a collection. So a row that adds or replaces an observation is data, and one that only
makes sense against earlier data, such as a deletion, is refused.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import duckdb

from mspp_dagster.engines.quoting import literal
from mspp_dagster.formats.readers.delivery import InputFile, shown
from mspp_dagster.formats.readers.text_table import TextTable, write_typed

T = TypeVar("T")

_MISSING = ("NaN", "#N/A")
_STATES = ("", "I", "INFORMATION")
_REPLACES = ("R", "REPLACE")
_UPDATES = ("A", "APPEND", "M", "MERGE")
_ANOTHER_ACTION = "a row has another action"
_AS_THEY_ARE = "To load the rows as they are and apply them in a process, put ACTION in the dataset's key."


def component(heading: str) -> str:
    """The component that a heading names, in capitals.

    It is without the separator of `STRUCTURE[;]` or the label of `OBS_VALUE: Value`.
    """
    return re.split(r"[\[:]", heading)[0].strip().upper()


def is_sdmx(headings: Sequence[str]) -> bool:
    components = set(map(component, headings))
    return {"STRUCTURE", "STRUCTURE_ID"} <= components or (
        not components.isdisjoint(("DATAFLOW", "STRUCTURE")) and any(map(is_measure, headings))
    )


def is_measure(heading: str) -> bool:
    return component(heading).startswith("OBS_VALUE")


def identifying(headings: Sequence[str]) -> list[str]:
    """The headings that may tell observations apart.

    Without the data structure, that includes most attributes.
    """
    return [
        name for name in headings if not re.match("OBS_|ACTION$|LAST.UPDATE$|_LINE$|_FILE$", component(name))
    ]


def write_table(
    table: TextTable, delivery: InputFile, connection: duckdb.DuckDBPyConnection, write: Callable[[str], T]
) -> T:
    """Type and write a table as `write_typed` does, under the rules of SDMX-CSV if it has its headings."""
    if not is_sdmx(table.names):
        return write_typed(table, delivery, connection, write)
    delivery = replace(
        delivery, options=replace(delivery.options, missing=(*delivery.options.missing, *_MISSING))
    )
    position = next((n for n, name in enumerate(table.names) if component(name) == "ACTION"), None)
    if position is None or delivery.as_text or table.names[position] in delivery.shape.key:
        return write_typed(table, delivery, connection, write)
    action = f"upper(trim(c{position}))"
    # With a key, an observation that comes twice is refused anyway.
    usual = (*_STATES, *_REPLACES) if delivery.shape.key else _STATES
    if {row[position].upper() for row in table.sample} <= set(usual):
        check = f"CASE WHEN {action} IN {_listed(usual)} THEN true ELSE error('{_ANOTHER_ACTION}') END"
        try:
            checked = replace(table, query=f"SELECT * FROM ({table.query}) WHERE {check}")
            return write_typed(checked, delivery, connection, write)
        except duckdb.InvalidInputException as error:
            if _ANOTHER_ACTION not in str(error):
                raise
    actions = {
        row[0] for row in connection.execute(f"SELECT DISTINCT {action} FROM ({table.query})").fetchall()
    }
    _refuse_deletions(actions - {*_STATES, *_REPLACES, *_UPDATES}, position, table, delivery)
    if not delivery.shape.key and any(map(is_measure, table.names)):
        _refuse_repeats(table, delivery, connection)
    if not actions.isdisjoint(_UPDATES):
        # An empty measure says to keep the earlier value, where NaN says that there is none.
        measures = [f"coalesce(trim(c{n}), '')" for n, name in enumerate(table.names) if is_measure(name)]
        empty = f"{action} IN {_listed(_UPDATES)} AND list_contains([{', '.join(measures)}]::VARCHAR[], '')"
        found = connection.execute(f"SELECT 1 FROM ({table.query}) WHERE {empty} LIMIT 1").fetchall()
        delivery.findings.updates[delivery.name] = bool(found)
    return write_typed(table, delivery, connection, write)


def _refuse_deletions(others: set[str], position: int, table: TextTable, delivery: InputFile) -> None:
    if not others:
        return
    for line, fields, _ in table.rows():
        if (action := fields[position]).upper() in others:
            problem = f"{shown(action)} is not one of SDMX's actions I, A, M, R and D."
            if action.upper() in ("D", "DELETE"):
                problem = (
                    f"{shown(action)} asks for a deletion, but a delivery is read as all of the data. "
                    f"Ask for the whole data, without deletions. {_AS_THEY_ARE}"
                )
            raise delivery.error(problem, line, table.names[position])
    raise delivery.error("the file changed while it was read.")


def _refuse_repeats(table: TextTable, delivery: InputFile, connection: duckdb.DuckDBPyConnection) -> None:
    positions = [table.names.index(name) for name in identifying(table.names)]
    columns = ", ".join(f"trim(c{n})" for n in positions)
    query = f"SELECT {columns} FROM ({table.query}) GROUP BY ALL HAVING count(*) > 1 LIMIT 1"
    for repeated in connection.execute(query).fetchall():
        lines = (row.line for row in table.rows() if tuple(row.fields[n] for n in positions) == repeated)
        first, second = next(lines, None), next(lines, None)
        raise delivery.error(
            f"its ACTION would change the observation of line {first}, and both would be loaded. "
            f"Keep one of them. {_AS_THEY_ARE}",
            second,
        )


def _listed(texts: Sequence[str]) -> str:
    return f"({', '.join(map(literal, texts))})"
