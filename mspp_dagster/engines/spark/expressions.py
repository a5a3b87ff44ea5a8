"""A bound expression of DuckDB as one of Spark."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal

import duckdb

from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.spark import casts, functions
from mspp_dagster.engines.spark.values import (
    Node,
    UntranslatableError,
    Value,
    digits_of,
    failure,
    kind_of,
    spark_type,
    text,
    type_of,
)

_OPERATORS: dict[str, Callable[..., str]] = {
    "CONJUNCTION_AND": lambda *parts: " AND ".join(parts),
    "CONJUNCTION_OR": lambda *parts: " OR ".join(parts),
    "OPERATOR_NOT": "NOT {}".format,
    "OPERATOR_IS_NULL": "{} IS NULL".format,
    "OPERATOR_IS_NOT_NULL": "{} IS NOT NULL".format,
    "OPERATOR_COALESCE": lambda *parts: f"coalesce({', '.join(parts)})",
    "COMPARE_IN": lambda first, *others: f"{first} IN ({', '.join(others)})",
    "COMPARE_NOT_IN": lambda first, *others: f"{first} NOT IN ({', '.join(others)})",
}
_LONGEST_LABEL = 100


def name_of(node: Node) -> str:
    return str(node["qname"]["path"][-1])


def label_of(name: str, arguments: Sequence[Value]) -> str:
    labels = [argument.label if len(argument.label) < _LONGEST_LABEL else "..." for argument in arguments]
    return (
        f" {name} ".join(labels)
        if len(labels) == 2 and not name.isidentifier()
        else f"{name}({', '.join(labels)})"
    )


@contextmanager
def naming(what: str, node: Node, arguments: Sequence[Value] = ()) -> Iterator[None]:
    """A block that adds to a refusal where it arose, unless something within has said so."""
    try:
        yield
    except UntranslatableError as error:
        if error.what:
            raise
        types = " and ".join(dict.fromkeys(argument.type for argument in arguments))
        raise UntranslatableError(
            error.advice, f"{what}, on {types}" if types else what, node.get("query_location")
        ) from None


class Expressions:
    """The translator of one plan's expressions from DuckDB to Spark."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        """The connection works out what is constant."""
        self._connection = connection
        self._in_message = False

    def of(self, node: Node, columns: Sequence[Value]) -> Value:
        kind = node["expression_class"]
        if kind == "BOUND_REF":
            column = columns[node["index"]]
            return column if column.label else replace(column, label=node.get("alias", "..."))
        if kind == "BOUND_CONSTANT":
            return self._constant(node)
        if kind == "BOUND_FUNCTION":
            return self._call(node, columns)
        form = type_of(node.get("return_type", {"id": "BOOLEAN"}))
        with naming(node["type"].removeprefix("OPERATOR_").removeprefix("BOUND_"), node):
            if kind == "BOUND_CASE":
                checks = (
                    f"WHEN {self.of(case['when_expr'], columns)} THEN {self.of(case['then_expr'], columns)}"
                    for case in node["case_checks"]
                )
                otherwise = self.of(node["else_expr"], columns)
                # In parentheses, nested ones would take Spark's parser several times as long.
                return Value(f"CASE {' '.join(checks)} ELSE {otherwise} END", form, "CASE ... END")
            if node["type"] not in _OPERATORS:
                raise UntranslatableError
            parts = [self.key(child, columns) for child in node["children"]]
            spell = _OPERATORS[node["type"]]
            return Value(f"({spell(*map(str, parts))})", form, spell(*(part.label for part in parts)))

    def order(self, orders: Sequence[Node], columns: Sequence[Value]) -> str:
        """The place of NULL is always spelled out, since the engines' defaults are opposite."""
        return ", ".join(
            f"{self.key(order['expression'], columns)} "
            f"{order['type'].removesuffix('ENDING')} {order['null_order']}"
            for order in orders
        )

    def key(self, node: Node, columns: Sequence[Value]) -> Value:
        """A value that rows are sorted, grouped or matched by."""
        value = self.of(node, columns)
        with naming(value.label, node):
            spark_type(type_of(node.get("return_type", {"id": "BOOLEAN"})))
        return value

    def _call(self, node: Node, columns: Sequence[Value]) -> Value:
        name, form = name_of(node), type_of(node["return_type"])
        outside, self._in_message = self._in_message, self._in_message or name == "error"
        try:
            arguments = [self.of(child, columns) for child in node.get("children", ())]
        finally:
            self._in_message = outside
        if name == "__cast":
            return self._cast(node, arguments[0], form)
        label = label_of(name, arguments)
        with naming(label, node, arguments):
            is_known = (name in functions.FUNCTIONS and name != "error") or name in functions.OF_CONSTANTS
            if (
                is_known
                and all(argument.constant is not None for argument in arguments)
                and name[:2] not in ("__", "IS")
            ):
                return self._folded(
                    f"{identifier(name)}({', '.join(map(_for_duckdb, arguments))})", form, label
                )
            if not all(
                node.get("function_data", {}).get(f"{end}_inclusive", True) for end in ("lower", "upper")
            ):
                raise UntranslatableError
            sql = functions.spelled(name, arguments)
            return Value(sql if kind_of(form) == "L" else f"CAST({sql} AS {spark_type(form)})", form, label)

    def _cast(self, node: Node, value: Value, form: str) -> Value:
        if value.type == form:
            return value
        is_tried = node["function_data"]["try_cast"]
        cast = "TRY_CAST" if is_tried else "CAST"
        if self._in_message and form == "VARCHAR":
            return Value(f"CAST({value} AS STRING)", form, value.label)
        with naming(f"{cast}({value.label} AS {form})", node, [value]):
            if value.constant is not None:
                return self._folded(f"{cast}({_for_duckdb(value)} AS {form})", form, value.label)
            return Value(f"({casts.converted(value, form, is_tried)})", form, value.label)

    def _constant(self, node: Node) -> Value:
        form, held = type_of(node["value"]["type"]), node["value"].get("value")
        kind = kind_of(form)
        if isinstance(held, dict) and "upper" in held:
            held = held["upper"] * 2**64 + held["lower"]
        with naming(f"a constant of the type {form}", node):
            if node["value"]["is_null"]:
                return _literal(None, form, "NULL")
            if kind == "L":
                items = ("NULL" if child["is_null"] else text(child["value"]) for child in held["children"])
                return Value(f"array({', '.join(items)})", form, "[...]")
            if kind == "I":
                spelled = "{months} months {days} days {micros} microseconds".format(**held)
                return _literal(spelled, form, "INTERVAL")
            if kind in "DTZ":
                sql = f"DATE '1970-01-01' + {int(held)}" if kind == "D" else f"make_timestamp({int(held)})"
                return self._folded(sql, form, form)
            if kind == "d":
                held = f"{Decimal(f'{held}E-{digits_of(form)[1]}'):f}"
            spelled = str(held).lower() if kind == "b" else str(held)
            return _literal(spelled, form, literal(spelled) if kind == "s" else spelled)

    def _folded(self, sql: str, form: str, label: str) -> Value:
        spelled = "CAST(v AS VARCHAR)"
        if form == "INTERVAL":
            spelled = (
                "(year(v) * 12 + month(v)) || ' months ' || day(v) || ' days ' || "
                "((hour(v) * 60 + minute(v)) * 60000000 + microsecond(v)) || ' microseconds'"
            )
        else:
            spark_type(form)
        try:
            query = f"SELECT {spelled} FROM (SELECT CAST({sql} AS {form}) AS v)"
            return _literal(self._connection.execute(query).fetchall()[0][0], form, label)
        except duckdb.InterruptException:
            raise
        except duckdb.Error as error:  # It is an error only if a row gets that far.
            message = text(str(error).splitlines()[0])
            return Value(f"CAST({failure(message)} AS {spark_type(form)})", form, label)


def _literal(spelled: str | None, form: str, label: str) -> Value:
    if form == "INTERVAL" and spelled is not None:
        return Value(UntranslatableError("Add it to a date or a time.", "an INTERVAL"), form, label, spelled)
    if spelled is not None and form == "VARCHAR":
        return Value(text(spelled), form, label, spelled)
    return Value(
        f"CAST({'NULL' if spelled is None else text(spelled)} AS {spark_type(form)})", form, label, spelled
    )


def _for_duckdb(value: Value) -> str:
    return f"CAST({literal(value.fixed)} AS {value.type})"
