"""Names the rule or the query in an error of the engine."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from mspp_dagster.dq.profiling.syntax import NotAllowedError
from mspp_dagster.dq.profiling.workspace import ROW
from mspp_dagster.engines.engine import explained
from mspp_dagster.errors import RunError


class UnboundError(RunError):
    """The SQL does not fit the names or the types of the columns."""


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Put `culprit`, such as "rule x", at the start of an error that the engine or the guard raises."""
    try:
        with explained():
            yield
    except NotAllowedError as error:
        raise RunError(f"{culprit} {error}") from None
    except RunError as error:
        if error.__cause__ is None or isinstance(error.__cause__, duckdb.InterruptException):
            raise
        kind = UnboundError if isinstance(error.__cause__, duckdb.BinderException) else RunError
        text = str(error).replace(f', "{ROW}"', "").replace(f'"{ROW}", ', "")
        raise kind(f"{culprit} cannot run: {text}") from error
