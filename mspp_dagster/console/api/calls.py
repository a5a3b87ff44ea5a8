"""How a call of the API is declared, and the arguments that calls share."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, get_origin

from fastapi import Depends, Query, Request, params
from fastapi.dependencies.utils import get_flat_params
from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo
from starlette.datastructures import ImmutableMultiDict

from mspp_dagster.console.rights import OperationRights
from mspp_dagster.console.routes import Handler, Right, Routes
from mspp_dagster.errors import UsageError, suggest

MOST = 10**9

Name = Annotated[str, Field(min_length=1)]
"""An empty one is refused: a script's unset variable must not come to mean "all"."""
AnyName = Annotated[str | None, Field(min_length=1)]
Period = Annotated[
    str | None, Field(min_length=1, description="2014-Q1, or 2014-Q1..2014-Q4. By default every period.")
]
Number = Annotated[int, Field(ge=1, le=MOST)]
AnyNumber = Annotated[int | None, Field(ge=1, le=MOST)]
Reason = Annotated[str, Field(description="Why, for the record.")]
Stale = Annotated[bool, Query(description="Hand it out although it is not current.")]
Everything = Annotated[bool, Query(alias="all")]
Repeated = Annotated[list[str], Query(default_factory=list)]
Commas = Annotated[list[str], Query(default_factory=list, description="Repeat it, or separate with commas.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _only_text(cls, data: Any) -> Any:
        _check_text(data)
        return data


def _check_text(value: object) -> None:
    if isinstance(value, dict | list):
        for inner in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_text(inner)
    elif isinstance(value, str) and ("\0" in value or value.encode(errors="replace").decode() != value):
        raise UsageError("The request holds a NUL character, or text that is not Unicode.")


def split(given: list[str]) -> list[str]:
    return [name.strip() for text in given for name in text.split(",")]


async def _only_known(request: Request) -> None:
    """FastAPI ignores what it does not expect, and a `period` that was ignored would mean every period."""
    route = request.scope["route"]
    known = {parameter.alias: parameter.field_info for parameter in get_flat_params(route.dependant)}
    _check(request.query_params, known, " Send it in the body." if request.method == "POST" else "")
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if route.body_field and not isinstance(route.body_field.field_info, params.Form):
        if not kind.endswith("json") and await request.body():
            raise UsageError("This call takes JSON, with the header Content-Type: application/json.")
    elif route.body_field:
        if kind not in ("multipart/form-data", "application/x-www-form-urlencoded"):
            raise UsageError("This call takes a multipart form, as curl -F sends it.")
        form: Any = route.body_field.field_info.annotation
        _check(await request.form(), form.model_fields)


def _check(given: ImmutableMultiDict[str, Any], known: Mapping[str, FieldInfo], hint: str = "") -> None:
    for name in given:
        _check_text(values := given.getlist(name))
        if name not in known:
            raise UsageError(f'"{name}" is not an argument here.{hint or suggest(name, known)}')
        if "" in values:
            raise UsageError(f"{name} is empty. Give it a value, or leave it out.")
        if len(values) > 1 and get_origin(known[name].annotation) is not list:
            raise UsageError(f"Give {name} only once.")


class Calls(Routes):
    """The routes of one topic of the API.

    Paths are below `/api`. The option `gives` is the type of the answer, for OpenAPI.

    The API's reference lists the calls under `topic`, unless one has an option of that name.
    """

    def __init__(self, topic: str) -> None:
        self.topic = topic

    def route(
        self, method: str, path: str, needs: Right | OperationRights, *, large: bool = False, **options: Any
    ) -> Callable[[Handler], Handler]:
        gives = options.pop("gives", None)
        described = {
            "tags": [options.pop("topic", self.topic)],
            "operation_id": "_".join(word.strip("{}") for word in path.split("/")[1:]).replace("-", "_"),
            "summary": path[1:].replace("/", " "),
            "dependencies": [Depends(_only_known)],
            "responses": {200: {"model": gives}} if gives else {},
            "response_description": "Done.",
        }
        return super().route(method, f"/api{path}", needs, large=large, **described | options)
