"""The routines and views that a stored procedure uses, at any depth."""

import re
from collections import defaultdict
from collections.abc import Iterator

import sqlalchemy as sa

from mspp_dagster.formats.databases.connections import is_postgres

# What the server or an extension has installed is left out, since upgrading that is no edit.
_POSTGRES = sa.text("""
    WITH own AS (
        SELECT 'pg_proc'::regclass AS catalog, oid, pronamespace AS space, proname AS name,
               pg_function_is_visible(oid) AS is_visible, pg_get_functiondef(oid) AS body
        FROM pg_proc WHERE proname = ANY(:names) AND prokind IN ('f', 'p')
        UNION ALL
        SELECT 'pg_class'::regclass, oid, relnamespace, relname, pg_table_is_visible(oid), pg_get_viewdef(oid)
        FROM pg_class WHERE relname = ANY(:names) AND relkind = 'v'
    )
    SELECT nspname AS schema, name, is_visible, body
    FROM own JOIN pg_namespace ON pg_namespace.oid = space
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = catalog AND objid = own.oid AND deptype = 'e')
""")
_SQL_SERVER = sa.text("""
    SELECT OBJECT_SCHEMA_NAME(object_id) AS [schema], OBJECT_NAME(object_id) AS name, definition AS body
    FROM sys.sql_modules WHERE CHARINDEX(OBJECT_NAME(object_id), :body) > 0
""")
_TEXT_OR_COMMENT = re.compile(r"(?s)('[^']*')|--[^\n]*|/\*.*?\*/")
_WORD = re.compile(r'"([^"\n]+)"|(\w[\w$]*)')


def called_by(connection: sa.Connection, body: str) -> dict[str, str]:
    """The text of each by its full name. Overloads count together. `body` is the procedure's own."""
    bodies: dict[str, set[str]] = defaultdict(set)
    waiting = [body]
    while waiting:
        for callee, text in _named_in(connection, waiting.pop()):
            if text != body and text not in bodies[callee]:
                bodies[callee].add(text)
                waiting.append(text)
    return {callee: "\n".join(sorted(texts)) for callee, texts in bodies.items()}


def _named_in(connection: sa.Connection, body: str) -> Iterator[tuple[str, str]]:
    """It goes by the words of the text, so that a call in dynamic SQL counts too."""
    if is_postgres(connection):
        code = _TEXT_OR_COMMENT.sub(lambda found: found[1] or " ", body)
        words = {quoted or bare.lower() for quoted, bare in _WORD.findall(code)}
        found = connection.execute(_POSTGRES, {"names": sorted(words)})
        rows = [row for row in found if row.is_visible or row.schema in words]
    else:
        rows = list(connection.execute(_SQL_SERVER, {"body": body}))
    return ((f"{row.schema}.{row.name}", row.body or "") for row in rows)
