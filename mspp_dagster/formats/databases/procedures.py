"""Stored procedures. PostgreSQL's functions count as such."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from mspp_dagster.errors import DataError, RunError
from mspp_dagster.formats.databases.connections import Statement, is_postgres

_ROUTINE = sa.text("""
    SELECT p.oid::regproc::text AS name, p.prokind = 'p' AS is_procedure, pg_get_functiondef(p.oid) AS body,
           p.proargmodes::text[] AS modes, p.pronargs AS inputs,
           format_type(p.proargtypes[0], NULL) AS first_type
    FROM pg_proc p WHERE p.oid = to_regproc(:name)
""")
_SQL_SERVER_BODY = sa.text("SELECT OBJECT_DEFINITION(OBJECT_ID(:name))")
_RESULT = "mspp_result"

Log = Callable[[str], None]


def body_of(connection: sa.Connection, name: str) -> str:
    if is_postgres(connection):
        return str(_routine(connection, name).body)
    if connection.dialect.name != "mssql":
        raise RunError(
            f"Procedures can be called on PostgreSQL and SQL Server, not on {connection.dialect.name}."
        )
    body = connection.scalar(_SQL_SERVER_BODY, {"name": name})
    if body is None:
        raise RunError(f"There is no procedure {name}, or this user lacks VIEW DEFINITION on it.")
    return str(body)


def _routine(connection: sa.Connection, name: str) -> Any:
    routine = connection.execute(_ROUTINE, {"name": name}).first()
    if routine is None:
        raise RunError(f"There is no procedure or function {name}, or there are several of that name.")
    return routine


def call(
    connection: sa.Connection, name: str, arguments: dict[str, Any], log: Log, statement: Statement
) -> int:
    """Call a procedure and return its result value.

    `arguments` has the period as `text`, `date` and `integer`, or is empty.
    """
    if is_postgres(connection):
        value = _call_postgres(connection, name, arguments, log, statement)
    else:
        value = _call_sql_server(connection, name, arguments, log, statement)
    if value is None or value == "":  # A procedure without a result, or a function that returns void.
        return 0
    if not isinstance(value, int) or isinstance(value, bool):
        raise DataError(f"{name} must give a whole number or nothing, and it gave {value!r}.")
    return value


class _Notices:
    """A stand-in for a list, which logs each message of the server.

    psycopg2 appends them to whatever it is given, and would keep only 50 in a list.
    """

    def __init__(self, log: Log) -> None:
        self.append = log


def _call_postgres(
    connection: sa.Connection, name: str, arguments: dict[str, Any], log: Log, statement: Statement
) -> Any:
    routine = _routine(connection, name)
    modes = routine.modes or ["i"] * routine.inputs
    given = {}
    if arguments:
        if modes[:1] != ["i"]:
            raise DataError(f"{name} must take the period as its first argument.")
        kind = {"date": "date", "integer": "integer", "smallint": "integer", "bigint": "integer"}.get(
            routine.first_type, "text"
        )
        if kind not in arguments:
            raise DataError(
                f"{name} takes a number, which can only be a year. Give it a text or date argument."
            )
        given["period"] = str(arguments[kind])
    # A procedure is given a placeholder for each argument in which it answers.
    answers = ["NULL"] * sum(mode in "ob" for mode in modes) if routine.is_procedure else []
    listed = ", ".join([*([":period"] if given else []), *answers])
    driver: Any = connection.connection.driver_connection
    driver.notices = _Notices(log)
    with statement.on(connection):
        verb = "CALL" if routine.is_procedure else "SELECT"
        result = connection.execute(
            sa.text(f"{verb} {routine.name.replace(':', chr(92) + ':')}({listed})"), given
        )
        return result.scalar() if result.returns_rows else None


def _call_sql_server(
    connection: sa.Connection, name: str, arguments: dict[str, Any], log: Log, statement: Statement
) -> Any:
    """For a driver with `?` parameters and `cursor.messages`, such as pyodbc."""
    quoted = ".".join(f"[{part.replace(']', ']]')}]" for part in name.split("."))
    batch = (
        f"SET NOCOUNT ON; DECLARE @r int; EXEC @r = {quoted}{' ?' if arguments else ''}; SELECT @r AS "
        f"{_RESULT}"
    )
    cursor: Any = connection.connection.cursor()
    value = None
    with statement.on(connection, cursor):
        cursor.execute(batch, [arguments["text"]] if arguments else [])
        while True:  # The procedure's own result sets, messages and errors all come first.
            for _, message in cursor.messages or ():
                log(message)
            if cursor.description and cursor.description[0][0] == _RESULT:
                value = cursor.fetchone()[0]
            if not cursor.nextset():
                return value
