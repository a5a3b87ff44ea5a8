"""Rules and queries as trees. They come from DuckDB's own parser, so what is checked is what runs."""

import json
import secrets
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import duckdb

from mspp_dagster.engines.json_text import parse_plan
from mspp_dagster.engines.quoting import literal
from mspp_dagster.model.checks.keywords import keyword_hint

Node = dict[str, Any]

_LOCK = threading.Lock()
_PLACES = ("query_location", "query_location_length")
_DEEPEST = 200
"""Of nested JSON values. It keeps every walk of a tree within Python's recursion limit."""
_DEEPEST_REWRITTEN = 280
_DEEPEST_WRITTEN = 150


class NotAllowedError(Exception):
    """A rule or a query has a form that may not run.

    Its text continues a sentence that starts with the rule or the query.
    """


def enclosed(sql: str) -> str:
    """The SQL in parentheses that a closing comment cannot swallow."""
    return f"(\n{sql}\n)"


def bare_query(sql: str) -> str:
    """The query without a closing semicolon."""
    return sql.rstrip("; \t\r\n")


def folded(name: str) -> str:
    """A name as DuckDB compares it: only ASCII letters lose their case."""
    return name.encode(errors="replace").lower().decode()


def expression_of(sql: str) -> Node:
    """The tree of one expression, or NotAllowedError.

    Text that closes a parenthesis of its own accord parses only one of the two ways.
    """
    bare = _statement(f"SELECT\n{sql}\n")
    try:
        wrapped = _statement(f"SELECT {enclosed(sql)}")
    except NotAllowedError:
        wrapped = None
    if bare != wrapped or len(bare.get("select_list", ())) != 1 or bare["from_table"]["type"] != "EMPTY":
        raise NotAllowedError("must be one condition, such as births >= 0.")
    expression: Node = bare["select_list"][0]
    return expression


def query_of(sql: str) -> Node:
    """The tree of one SELECT, or NotAllowedError."""
    bare = _statement(bare_query(sql))
    try:
        wrapped = _statement(f"FROM {enclosed(bare_query(sql))}")["from_table"]["subquery"]["node"]
    except (NotAllowedError, KeyError):
        wrapped = None
    if bare != wrapped:
        raise NotAllowedError("must be one SELECT.")
    return bare


def check_depth(tree: Node, deepest: int = _DEEPEST) -> None:
    """Raise NotAllowedError if a tree is nested more deeply than `deepest`."""
    level = [tree]
    for _ in range(deepest):
        if not (level := [child for node in level for child in children(node)]):
            return
    raise NotAllowedError("is nested too deeply. Split it, or use a lookup.")


def plan_of(sql: str) -> Node:
    """The bound plan of a query that reads no table. It says under "error" whether there is none."""
    plan: Node = parse_plan(_call("json_serialize_plan", sql, ", optimize := false, skip_null := true"))
    return plan


def written(expression: Node) -> str:
    """A tree as SQL.

    DuckDB reads no JSON as deep as a long sum, so the deep parts are written on their own.
    """
    deep_parts: dict[str, str] = {}

    def shallow(value: Any, depth: int) -> Any:
        if isinstance(value, list):
            return [shallow(inner, depth + 1) for inner in value]
        if not isinstance(value, dict):
            return value
        if depth > _DEEPEST_WRITTEN and value.get("class") in ("CASE", "FUNCTION") and not value["alias"]:
            deep_parts[name := f"part_{secrets.token_hex(8)}"] = written(value)
            return expression_of("part") | {"column_names": [name]}
        return {key: shallow(inner, depth + 1) for key, inner in value.items()}

    statement = _statement("SELECT 1") | {"select_list": [shallow(expression, 0)]}
    document = json.dumps({"error": False, "statements": [{"node": statement}]})
    sql = _call("json_deserialize_sql", document).removeprefix("SELECT ")
    for name, part in deep_parts.items():
        sql = sql.replace(name, part)
    return sql


def text_of(expression: Node) -> str:
    """A tree as SQL, which is read back to make sure that it means the same."""
    sql = written(expression)
    if _meaning(expression_of(sql)) != _meaning(expression):
        raise NotAllowedError("has a form that DuckDB does not write back as it read it. Reword it.")
    return sql


def _meaning(value: Any) -> Any:
    """A tree without what writing it out and reading it again changes."""
    if isinstance(value, list):
        return list(map(_meaning, value))
    if not isinstance(value, dict):
        return value
    if value.get("alias") == "valueslist" and value["type"] == "SUBQUERY":
        select = value["subquery"]["node"]
        if select == _statement("FROM t") | {"from_table": select.get("from_table")}:
            return _meaning(select["from_table"])
    if value.keys() == {"name", "expression"}:
        value = value | {"expression": value["expression"] | {"alias": value["name"]}}
    return {key: _meaning(inner) for key, inner in value.items() if key != "is_operator"}


def children(node: Node) -> Iterator[Node]:
    """The nodes directly below a node, in order."""
    pending = list(node.values())[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
        elif isinstance(value, list):
            pending += value[::-1]


def walk(node: Node, into_subqueries: bool = True) -> Iterator[Node]:
    """Every node of a tree, parents before their children."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        skipped = None if into_subqueries else node.get("subquery")
        pending += [child for child in children(node) if child is not skipped][::-1]


def _statement(sql: str) -> Node:
    try:
        parsed = json.loads(_serialized(sql), object_hook=_without_place)
    except (duckdb.Error, RecursionError):
        raise NotAllowedError("is nested too deeply, or is not SQL.") from None
    if parsed["error"] and parsed["error_type"] == "parser":
        fault = parsed["error_message"].splitlines()[0].rstrip(".")
        raise NotAllowedError(f"is not valid SQL: {fault}.{keyword_hint(sql)}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise NotAllowedError("holds a statement other than one SELECT.")
    node: Node = parsed["statements"][0]["node"]
    check_depth(node, _DEEPEST_REWRITTEN)
    return node


def _without_place(node: Node) -> Node:
    for key in _PLACES:
        node.pop(key, None)
    return node


@lru_cache(maxsize=1024)
def _serialized(sql: str) -> str:
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in sql):
        raise NotAllowedError("holds a character that is not text.")
    return _call("json_serialize_sql", sql)


def _call(function: str, text: str, options: str = "") -> str:
    with _LOCK:
        return str(_parser().execute(f"SELECT {function}({literal(text)}{options})").fetchall()[0][0])


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    closed = ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions")
    return duckdb.connect(config={"threads": 1, **dict.fromkeys(closed, False)})
