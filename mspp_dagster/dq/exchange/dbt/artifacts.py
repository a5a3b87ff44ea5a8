"""The parts of run_results.json and manifest.json that are read."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mspp_dagster.dq.exchange.limits import MAX_JSON
from mspp_dagster.errors import UsageError
from mspp_dagster.formats.readers.delivery import printable

A = TypeVar("A", bound=BaseModel)


class Metadata(BaseModel):
    """The header of a dbt artifact: which dbt wrote it, and when."""

    dbt_schema_version: str
    generated_at: datetime
    dbt_version: str = ""
    invocation_id: str | None = None


class DbtResult(BaseModel):
    """The result of one node in a dbt run, such as a test."""

    unique_id: str
    status: str
    failures: int | None = None
    message: str | None = None


class RunResults(BaseModel):
    """The contents of run_results.json."""

    metadata: Metadata
    results: list[DbtResult]
    args: dict[str, Any] = {}


class ManifestNode(BaseModel):
    """One node of a dbt project, as its manifest describes it."""

    name: str
    description: str | None = None


class DbtManifest(BaseModel):
    """The contents of manifest.json."""

    metadata: Metadata
    nodes: dict[str, ManifestNode]


def loaded(path: Path, form: type[A], usual_name: str) -> A:
    """Read a dbt artifact as `form`.

    Raises UsageError for one that is too large, unreadable or something else.
    """
    try:
        if path.stat().st_size > MAX_JSON:
            raise UsageError(f"{path.name}: it is larger than {MAX_JSON:,} bytes, which is the limit.")
        # Pydantic's parser bounds the nesting, and refuses text that could not be stored.
        content = path.read_bytes()
        return form.model_validate_json(content.decode(json.detect_encoding(content)))
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{path.name}: the file cannot be read: {error}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = printable(".".join(map(str, first["loc"])))
        reason = f"{where}: {first['msg']}" if where else first["msg"]
        raise UsageError(f"{path.name}: this is not dbt's {usual_name} ({reason}).") from None
