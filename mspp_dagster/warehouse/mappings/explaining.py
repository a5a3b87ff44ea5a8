"""A workflow's mappings at both levels, for people to read and for other databases to run."""

from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import ErrorLevel, exp

from mspp_dagster.engines.quoting import identifier
from mspp_dagster.errors import UsageError
from mspp_dagster.warehouse.mappings.program import MappingProgram

DIALECTS = {"duckdb": "duckdb", "postgresql": "postgres"}


@dataclass(frozen=True)
class ExplainedMapping:
    """One mapping as its logical operators and as its query."""

    mapping: str
    type: str
    entity: str
    task: str | None
    logical: list[dict[str, Any]]
    physical: dict[str, str]
    """Its query, by dialect."""


@dataclass(frozen=True)
class MappingExplanation:
    """A workflow's mappings, and the scripts with which another database can run them."""

    mappings: list[ExplainedMapping]
    scripts: dict[str, str]
    """By dialect: creates the table `it_events`, and every view from there to the facts."""


def explain(program: MappingProgram, only: str | None) -> MappingExplanation:
    """Explain all the mappings, or `only` one. The scripts always cover all."""
    mappings = [
        ExplainedMapping(
            mapping.mapping,
            mapping.type,
            mapping.entity,
            mapping.task,
            [dict([step]) for step in mapping.steps],
            {dialect: translated(program.query(mapping), dialect) for dialect in DIALECTS},
        )
        for mapping in program.logical
        if only in (None, mapping.mapping)
    ]
    statements = [
        program.staging,
        *(f"CREATE VIEW {identifier(n)} AS {sql}" for n, sql in program.views.items()),
    ]
    scripts = {
        name: "\n\n".join(f"{translated(statement, name)};" for statement in statements) for name in DIALECTS
    }
    return MappingExplanation(mappings, scripts)


def translated(sql: str, dialect: str) -> str:
    """DuckDB's SQL in another dialect. Raises UsageError for what that cannot say."""
    try:
        tree = sqlglot.parse_one(sql, read="duckdb")
        # DuckDB ignores case even within quotes, and PostgreSQL only outside them.
        for name in tree.find_all(exp.Identifier) if dialect == "postgresql" else ():
            name.set("this", name.name.lower())
        return tree.sql(DIALECTS[dialect], pretty=True, unsupported_level=ErrorLevel.RAISE)
    except sqlglot.errors.SqlglotError as error:
        cause = str(error).partition("\n")[0]
        raise UsageError(f"The mappings cannot be written for {dialect}: {cause}") from None
