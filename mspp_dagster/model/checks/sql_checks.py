"""What can be told about a query without running it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from mspp_dagster.errors import Problem, suggest
from mspp_dagster.model.checks.keywords import keyword_hint
from mspp_dagster.model.clock import clock_parts
from mspp_dagster.model.definitions import Process, Query
from mspp_dagster.model.templates import query_problem

_ROW_MAKERS = {"generate_series", "range", "unnest", "repeat", "repeat_row", "json_each", "json_tree"}
_RANDOM_NAMES = {"uuidv4", "uuidv7"}


@dataclass(frozen=True)
class QueryFindings:
    """Names in a query, each with its line."""

    error: tuple[str, int] | None = None
    tables: tuple[tuple[str, int], ...] = ()
    table_functions: tuple[tuple[str, int], ...] = ()
    volatile: tuple[tuple[str, int], ...] = ()


def check_query(process: Process, query: Query, sql: str) -> Iterator[Problem]:
    findings = _analyse(sql)
    aliases = [read.alias for read in process.reads]
    if findings.error:
        text, line = findings.error
        yield query_problem(query, line, f"process {process.name}: {text}")
    for name, line in findings.tables if process.all_reads_known else ():
        if name.lower() not in map(str.lower, aliases):
            renamed = [read.alias for read in process.reads if read.dataset == name]
            hint = f' It is read as "{renamed[0]}".' if renamed else suggest(name, aliases)
            advice = hint if renamed or "Did you" in hint else " Add it to reads."
            message = f'process {process.name} uses the table "{name}", which is not in its reads.{advice}'
            yield query_problem(query, line, message)
    for name, line in findings.table_functions:
        advice = "SQL reaches its reads and nothing else: declare the data as a dataset."
        yield query_problem(query, line, f"process {process.name} reads from {name}(). {advice}")


def warn_of_query(process: Process, query: Query, sql: str) -> Iterator[Problem]:
    for name, line in _analyse(sql).volatile:
        effect = "so each rerun can make a new version and lose its acceptance"
        yield query_problem(query, line, f"process {process.name} uses {name}, {effect}.")
    for name, _ in clock_parts(sql):
        effect = "so it runs again each day until its result is accepted, archival or released"
        yield query_problem(query, 1, f"process {process.name} uses {name}, {effect}.")


@lru_cache(maxsize=4096)
def _analyse(sql: str) -> QueryFindings:
    if error := _syntax_error(sql):
        return QueryFindings(error)
    try:
        tree = sqlglot.parse_one(sql, read="duckdb")
    except (SqlglotError, RecursionError):
        # Valid DuckDB that SQLGlot does not know. The engine still offers it only the declared reads.
        return QueryFindings()
    tables, functions, volatile = [], [], []
    for node in tree.walk():
        if isinstance(node, exp.Table):
            if isinstance(node.this, exp.Func):
                if _function_name(node.this) not in _ROW_MAKERS:
                    functions.append((_function_name(node.this), _line(node)))
            elif node.name and (node.db or not _is_local(node)):
                tables.append((".".join(part.name for part in node.parts), _line(node)))
        elif _is_random(node):
            volatile.append((node.sql("duckdb").lower(), _line(node)))
        elif isinstance(node, exp.TableSample) and not node.args.get("seed"):
            volatile.append(("a sample without a seed", _line(node)))
    return QueryFindings(None, tuple(tables), tuple(functions), tuple(volatile))


def _is_random(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _RANDOM_NAMES
    return isinstance(node, exp.Rand | exp.Uuid)


def _syntax_error(sql: str) -> tuple[str, int] | None:
    """DuckDB has the last word on syntax: SQLGlot accepts more in some places and less in others."""
    import duckdb

    try:
        statements = duckdb.extract_statements(sql)
    except duckdb.Error as error:
        first, _, rest = str(error).partition("\n")
        line = rest.partition("LINE ")[2].partition(":")[0]
        return f"the SQL is not valid: {first.removeprefix('Parser Error: ')}.{keyword_hint(sql)}", int(
            line or 1
        )
    # A PIVOT is parsed into several steps.
    queries = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)
    if len(statements) != 1 or statements[0].type not in queries:
        return "the SQL must be one query, such as SELECT or WITH. Its result becomes the target.", 1
    return None


def _is_local(table: exp.Table) -> bool:
    """Whether the name is that of a common table expression which the table can see."""
    name = table.name.lower()
    node: exp.Expr = table
    while node.parent is not None:
        outer = node.parent
        if isinstance(outer, exp.With):
            visible = outer.expressions if outer.recursive else outer.expressions[: node.index]
        else:
            visible = (
                []
                if isinstance(node, exp.With)
                else [
                    cte
                    for clause in outer.iter_expressions()
                    if isinstance(clause, exp.With)
                    for cte in clause.expressions
                ]
            )
        if any(cte.alias.lower() == name for cte in visible):
            return True
        node = outer
    return False


def _function_name(function: exp.Func) -> str:
    return (function.name if isinstance(function, exp.Anonymous) else function.sql_name()).lower()


def _line(node: exp.Expr) -> int:
    return next((inner.meta["line"] for inner in node.walk() if "line" in inner.meta), 1)
