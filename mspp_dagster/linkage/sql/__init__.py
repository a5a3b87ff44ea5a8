"""The rates and the join as SQL, for a database that holds the data."""

from collections.abc import Sequence

import sqlglot

from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.linkage.sql.rate_query import rate_query
from mspp_dagster.linkage.sql.tables import Tables
from mspp_dagster.model.linkage.integrability import IdentifierLink
from mspp_dagster.model.linkage.pairs import Pair

_DIALECTS = {"duckdb": "duckdb", "postgresql": "postgres", "spark": "spark", "sqlserver": "tsql"}
_OTHER_NAMES = {"postgres": "postgresql", "tsql": "sqlserver", "mssql": "sqlserver", "sparksql": "spark"}


def dialect_named(name: str) -> str:
    """SQLGlot's name for a dialect. Raises UsageError for one that is not supported."""
    plain = "".join(filter(str.isalpha, name.lower()))
    if (known := _OTHER_NAMES.get(plain, plain)) not in _DIALECTS:
        raise UsageError(f'"{name}" is not a dialect.{suggest(name, _DIALECTS)}')
    return _DIALECTS[known]


def rates_sql(tables: Tables, pair: Pair, links: Sequence[IdentifierLink], dialect: str) -> str:
    """The statement that gives a pair's rates, in a dialect."""
    return _statement(tables, *rate_query(tables, pair, links), dialect)


def rows_sql(tables: Tables, links: Sequence[IdentifierLink], dialect: str) -> str:
    """The statements that give the joined rows: a left join for each two keys."""
    keys = dict.fromkeys((left, right) for link in links for left in link.left for right in link.right)
    statements = []
    for left, right in keys:
        own, other = tables.side(left, "l", [left, right]), tables.side(right, "r", [left, right])
        joined = f"({other.source})" if other.period else other.source
        select = f"SELECT l.*, r.* FROM {own.source} LEFT JOIN {joined} ON {own.as_left().linking(other)}"
        statements.append(_statement(tables, {}, select, dialect))
    return "\n\n".join(statements)


def _statement(tables: Tables, steps: dict[str, str], select: str, dialect: str) -> str:
    named = ", ".join(f"{name} AS ({query})" for name, query in (tables.take_steps() | steps).items())
    recursive = "RECURSIVE " if any(name.startswith("_above") for name in steps) else ""
    sql = f"WITH {recursive}{named} {select}" if named else select
    return sqlglot.transpile(sql, read="duckdb", write=dialect, pretty=True, max_text_width=100)[0] + ";"
