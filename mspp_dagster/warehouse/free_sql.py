"""What a user's query may call. A SELECT can write too: some table functions turn on logging to a file."""

import json
import re
from typing import Any

from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import literal
from mspp_dagster.errors import UsageError

_ONLY_READS = re.compile(
    r"(duckdb|pragma|parquet)_\w+|read_(parquet|csv|json|text|blob)|json_(each|tree)|histogram(_values)?"
    r"|range|generate_series|unnest|repeat(_row)?|glob|summary|pg_timezone_names"
)


def require_only_reading(engine: Engine, sql: str) -> None:
    """Raise UsageError unless the text is a query whose table functions only read."""

    def check(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("type") == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "")
            if not _ONLY_READS.fullmatch(name.lower()):
                raise UsageError(f"A query can only read, and cannot call {name}().")
        return node

    try:
        tree = json.loads(str(engine.value(f"SELECT json_serialize_sql({literal(sql)})")), object_hook=check)
    except RecursionError:
        raise UsageError("The query is nested too deeply.") from None
    if tree["error"]:
        raise UsageError(f"Give one query, like SELECT * FROM fact_instance. {tree['error_message']}")
