"""The second level: a logical mapping as one set-based query, in DuckDB's dialect."""

from collections.abc import Mapping

from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.errors import ModelError, suggest
from mspp_dagster.model.tables import sql_type
from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.warehouse.mappings.logical import FIRST_PHASE, Logical

_SIGNAL = dict.fromkeys(["instance", "task", "lifecycle", "resource"], "VARCHAR")


def query(workflow: Workflow, logical: Logical) -> str:
    """The SELECT that gives the changes or the signals of one logical mapping."""
    written = _written(workflow, logical)
    columns = [f"{value} AS {identifier(name)}" for name, value in written.items()]
    if logical.type == FIRST_PHASE:
        columns += ["_time", "_arrival", f"{logical.rank} AS _rank"]
        # An event that lacks a value leaves the attribute alone. A snapshot's row says that it is empty.
        for name in workflow.entry.entities[logical.entity].attributes:
            sets = f"({written[name]} IS NOT NULL OR _snapshot)" if name in logical.steps[-1][1] else "FALSE"
            columns.append(f"{sets} AS {identifier(f'_sets_{name}')}")
    else:
        columns += ["_time", "_arrival", "_rank", "_key", f"{literal(logical.entity)} AS _entity"]
        columns += [f"{logical.rank} AS _effect", f"{logical.part} AS _part", f"{logical.parts} AS _parts"]
    return f"SELECT {', '.join(columns)} FROM {_rows(logical, len(logical.steps) - 1)}"


def failures(workflow: Workflow, logical: Logical) -> str:
    """A query for the arrival numbers of the events on which one of a mapping's expressions raises an
    error.
    """
    found = []
    for end, (operator, operand) in enumerate(logical.steps):
        if operator in ("filter", "derive", "write"):
            values = _written(workflow, logical) if operator == "write" else operand
            expressions = [operand] if operator == "filter" else values.values()
            fails = " OR ".join(f"TRY(({expression}\n) IS NULL) IS NULL" for expression in expressions)
            found.append(f"SELECT _arrival FROM {_rows(logical, end, 'TRY')} WHERE {fails}")
    return " UNION ".join(found)


def _rows(logical: Logical, end: int, guard: str = "") -> str:
    """The result of the steps before this one, as a table. An expression may end in a comment."""
    table = ""
    for number, (operator, operand) in enumerate(logical.steps[:end]):
        if operator == "read":
            table = identifier(operand)
            continue
        if operator == "filter":
            sql = f"SELECT * FROM {table} WHERE {guard}({operand}\n)"
        elif operator == "derive":
            added = ", ".join(f"{guard}({value}\n) AS {identifier(name)}" for name, value in operand.items())
            sql = f"SELECT *, {added} FROM {table}"
        else:
            sql = f"WITH incoming AS (SELECT * FROM {table}) SELECT * FROM ({operand}\n) AS outgoing"
        table = f"({sql}) AS step_{number}"
    return table


def _written(workflow: Workflow, logical: Logical) -> Mapping[str, str]:
    """Each column of the mapping's target, with its value."""
    target, given = _SIGNAL, logical.steps[-1][1]
    if logical.type == FIRST_PHASE:
        attributes = workflow.entry.entities[logical.entity].attributes
        target = {"_key": "VARCHAR", "_deletes": "BOOLEAN"} | {n: sql_type(t) for n, t in attributes.items()}
        given = {"_deletes": "FALSE"} | given
    for name in given.keys() - target.keys():
        message = f'mapping {logical.mapping}: its template writes the unknown column "{name}".'
        raise ModelError([logical.place.problem(message + suggest(name, target))])
    return {name: f"CAST({given.get(name, 'NULL')}\nAS {form})" for name, form in target.items()}
