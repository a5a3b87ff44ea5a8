"""Rows as the observations of an SDMX-CSV data message, version 1.0 or 2.0."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.formats.exports.formulas import defused, defused_heading
from mspp_dagster.model.tables import PERIOD_COLUMN

_CODE = r"[A-Za-z0-9_@$-]+"
_COMPONENT = r"[A-Za-z][A-Za-z0-9_-]*"
_DATAFLOW = rf"{_COMPONENT}(\.{_COMPONENT})*:{_CODE}\(\d+(\.\d+){{0,2}}(-[A-Za-z0-9.-]+)?\)"
_TIME = (
    r"\d{4}(-(A1|S[12]|T[1-3]|Q[1-4]|M?(0[1-9]|1[0-2])|W(0[1-9]|[1-4]\d|5[0-3])|D[0-3]\d\d"
    r"|(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(T\d\d:\d\d:\d\d(\.\d+)?Z?)?))?"
)
_RESERVED = ("DATAFLOW", "STRUCTURE", "STRUCTURE_ID", "ACTION", "TIME_PERIOD", "OBS_VALUE")
_CODED_ATTRIBUTES = ("DECIMALS", "UNIT_MULT", "BASE_PER", "BASE_YEAR")
"""Attributes whose codes are digits, which a load takes for numbers."""


@dataclass(frozen=True)
class Structure:
    """What the dataset says about its observations, then what the user chose in its place."""

    project: str
    dataset: str
    key: Sequence[str]
    period: str | None
    """Of rows that have no `_period` column."""
    dataflow: str | None = None
    dimensions: Sequence[str] = ()
    measure: str | None = None
    time: str | None = None


def sdmx_query(rows: Rows, structure: Structure, version: int) -> str:
    """A query for the rows as SDMX-CSV observations.

    Raises UsageError where the structure cannot be decided, or the rows do not keep to it.
    """
    own = {name.upper(): name for name in rows.columns}
    # Data that arrived as SDMX-CSV names its dataflow already.
    heading = [own.get(name) for name in ("DATAFLOW", "STRUCTURE_ID", "STRUCTURE", "ACTION")]
    if not (heading[0] or heading[1]):
        heading = [None] * 4
    flow, stated_flow, kind, action = heading
    time = _column(rows, structure.time) or own.get("TIME_PERIOD") or own.get(PERIOD_COLUMN.upper())
    named = [_column(rows, name) for name in structure.dimensions or structure.key]
    dimensions = [name for name in dict.fromkeys(named) if name and name != time and name not in heading]
    measure = _column(rows, structure.measure) or own.get("OBS_VALUE")
    measure = measure or _only_number(rows, [*dimensions, time])
    others = [name for name in rows.columns if name not in (*heading, *dimensions, time, measure)]
    _check_names(dimensions, time, measure, others)

    key = {name: _field(rows, name) for name in dimensions}
    if time or structure.period:
        key["TIME_PERIOD"] = _time_period(rows, time, structure.period or "")
    flow = flow or stated_flow
    dataflow = _field(rows, flow) if flow and structure.dataflow is None else literal(_dataflow(structure))
    _check_observations(rows, key, dataflow)
    kind = kind if structure.dataflow is None else None
    if version == 1 and kind and _any(rows, f"{_field(rows, kind)} <> 'dataflow'"):
        raise UsageError("SDMX-CSV 1.0 can only name a dataflow. Give one with --dataflow.")
    if version == 1 and action and _any(rows, f"{_field(rows, action)} ILIKE 'D%'"):
        raise UsageError("SDMX-CSV 1.0 cannot say that a row is a deletion. Use --format sdmx-csv.")
    opening = {
        "STRUCTURE": _field(rows, kind) if kind else "'dataflow'",
        "STRUCTURE_ID": dataflow,
        "ACTION": _field(rows, action) if action else "'I'",
    }
    fields = ({"DATAFLOW": dataflow} if version == 1 else opening) | key
    fields["OBS_VALUE"] = _measured(rows, measure, opening["ACTION"])
    for name in others:
        is_measure = name.upper().startswith("OBS_VALUE") or is_number(rows.columns[name])
        is_measure = is_measure and name.upper() not in _CODED_ATTRIBUTES
        fields[name] = _measured(rows, name, opening["ACTION"]) if is_measure else _field(rows, name)
    columns = ", ".join(f"{value} AS {defused_heading(name)}" for name, value in fields.items())
    return f"SELECT {columns} FROM ({rows.sql})"


def _any(rows: Rows, condition: str) -> bool:
    return rows.engine.value(f"SELECT 1 FROM ({rows.sql}) WHERE {condition} LIMIT 1") is not None


def _column(rows: Rows, name: str | None) -> str | None:
    own = {column.lower(): column for column in rows.columns}
    if name is not None and name.lower() not in own:
        raise UsageError(f'There is no column "{name}".{suggest(name, rows.columns)}')
    return None if name is None else own[name.lower()]


def _only_number(rows: Rows, taken: Sequence[str | None]) -> str:
    numbers = [name for name, form in rows.columns.items() if is_number(form) and name not in taken]
    if len(numbers) != 1:
        found = f"could be any of {', '.join(numbers)}" if numbers else "is not among the numeric columns"
        raise UsageError(f"The observation value {found}. Name its column with --measure.")
    return numbers[0]


def _check_names(dimensions: Sequence[str], time: str | None, measure: str, others: Sequence[str]) -> None:
    if measure in (*dimensions, time):
        raise UsageError(f"{measure} cannot be both a dimension and the observation value.")
    for name in (*dimensions, *others):
        if name.upper() in _RESERVED:
            raise UsageError(f"SDMX-CSV has its own use for the heading {name}. Rename that column.")
        if name in dimensions and not re.fullmatch(_COMPONENT, name):
            raise UsageError(
                f'"{name}" cannot name an SDMX dimension, which starts with an ASCII letter and goes on '
                "with letters, digits, _ and -. Rename that column."
            )


def _dataflow(structure: Structure) -> str:
    if structure.dataflow is None:
        agency = re.sub(r"[^A-Z0-9_-]+", "_", structure.project.upper()).strip("_-")
        return f"{agency if re.fullmatch(_COMPONENT, agency) else 'MSPP'}:{structure.dataset.upper()}(1.0)"
    if not re.fullmatch(_DATAFLOW, structure.dataflow, re.ASCII):
        raise UsageError(f'"{structure.dataflow}" is not a dataflow. Write one like "ESTAT:DEMO_GIND(1.0)".')
    return structure.dataflow


def _field(rows: Rows, name: str) -> str:
    value, form = identifier(name), rows.columns[name]
    text = f"CAST({value} AS VARCHAR)"
    if form == "VARCHAR":
        # An apostrophe would turn a code into another, and a code has nothing to call a function with.
        return f"CASE WHEN regexp_full_match({value}, '{_CODE}') THEN {value} ELSE {defused(value)} END"
    return f"replace(replace({text}, ' ', 'T'), '+00', 'Z')" if form.startswith("TIMESTAMP") else text


def _measured(rows: Rows, name: str, action: str) -> str:
    """An empty cell would leave the receiver's old figure in place. In a deletion, that is what it means."""
    return f"coalesce({_field(rows, name)}, CASE WHEN coalesce({action}, '') NOT ILIKE 'D%' THEN 'NaN' END)"


def _time_period(rows: Rows, column: str | None, period: str) -> str:
    value = _field(rows, column) if column else literal(period)
    spelled = rf"regexp_replace({value}, '^(\d{{4}})-?[HS]([12])$', '\1-S\2')"
    spelled = rf"regexp_replace({spelled}, '^(\d{{4}})([QMW]\d+)$', '\1-\2')"
    wrong = f"SELECT {spelled} FROM ({rows.sql}) WHERE NOT regexp_full_match({spelled}, '{_TIME}') LIMIT 1"
    if (found := rows.engine.value(wrong)) is not None:
        raise UsageError(
            f'Column {column} holds "{found}", which is not an SDMX period like 2014, 2014-Q1 or 2014-03.'
        )
    return spelled


def _check_observations(rows: Rows, key: dict[str, str], dataflow: str) -> None:
    """A database keeps the last of two observations with one key, and takes an empty code for "all"."""
    codes = f"[{', '.join([*key.values(), dataflow])}]"
    faults = rows.engine.connection.execute(
        f"SELECT count(*), codes FROM (SELECT {codes} AS codes FROM ({rows.sql})) GROUP BY codes "
        "HAVING count(*) > 1 OR len(list_filter(codes, lambda code: coalesce(code, '') = '')) > 0 "
        "ORDER BY codes LIMIT 1"
    ).fetchall()
    for count, values in faults:
        for name, value in zip([*key, "the dataflow"], values, strict=True):
            if not value:
                raise UsageError(f"Every observation needs its full key, but {name} is empty in some rows.")
        shared = ", ".join(f"{name}={value}" for name, value in zip(key, values, strict=False))
        raise UsageError(
            f"{count:,} rows would be one observation{f' ({shared})' if shared else ''}. Give the dataset "
            "a key, or name each column that tells the rows apart with --dimension."
        )
