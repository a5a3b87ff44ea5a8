"""The API's description of itself: OpenAPI, and the page that is made from that."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.responses import Response

from mspp_dagster.console.api.answers import answer
from mspp_dagster.console.api.reference.examples import examples
from mspp_dagster.console.api.reference.operations import Argument, Operation
from mspp_dagster.console.request_context import Visit
from mspp_dagster.console.routes import Right, Routes
from mspp_dagster.errors import ModelError
from mspp_dagster.project import json_results
from mspp_dagster.project.verbs.for_console.example_names import ExampleNames, example_names

Json = dict[str, Any]

NOT_OFFERED = {
    "demo": "It makes a project, and a server serves one that exists.",
    "init": "It makes a project, and a server serves one that exists.",
    "serve": "It is the server.",
    "worker": "It is a server of its own, on another machine.",
    "restore": "It replaces the repository, with the users, under the running server.",
    "move": "It moves the repository from under the running server.",
    "user": "A token that leaks must not make others. The console has pages for users and tokens.",
}
"""The commands that have no route, and why."""

_FORM = "multipart/form-data"
_HEALTH = {
    "tags": ["Upkeep"],
    "summary": "health",
    "operationId": "health",
    "description": "200 while the server answers and reaches its repository, else 503.",
    "security": [],
    "responses": {
        "200": {"description": "Done."},
        "503": {"description": "The repository cannot be reached."},
    },
}
_RESPONSES = {
    "default": {
        "model": json_results.Error,
        "description": "Refused or failed. Work that ran gives its result.",
    }
}
_STARTED = {
    "description": "The task goes on.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Task"}}},
}


def openapi(calls: Sequence[Routes]) -> Json:
    app = FastAPI(title="mspp-dagster", version=version("mspp-dagster"))
    for call in (declared for routes in calls for declared in routes):
        options: dict[str, Any] = call.options | {
            "responses": call.options["responses"] | _RESPONSES,
            "openapi_extra": {"x-right": call.needs.right.value, **call.options.get("openapi_extra", {})},
        }
        app.add_api_route(call.path, call.handler, methods=[call.method], response_model=None, **options)
    document = app.openapi()
    for operation in (described for methods in document["paths"].values() for described in methods.values()):
        if any(parameter["name"] == "wait" for parameter in operation.get("parameters", ())):
            operation["responses"]["202"] = _STARTED
        # FastAPI does not notice the files within a form's model.
        content = operation.get("requestBody", {}).get("content", {})
        if form := content.pop("application/x-www-form-urlencoded", None):
            content[_FORM] = form
    document["paths"]["/api/health"] = {"get": _HEALTH}
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"token": []}]}


def operations(document: Json) -> dict[str, list[Operation]]:
    """By topic."""

    def resolved(schema: Json) -> Json:
        schema = next((option for option in schema.get("anyOf", ()) if option.get("type") != "null"), schema)
        return (
            document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
            if "$ref" in schema
            else schema
        )

    def kind(schema: Json) -> str:
        schema = resolved(schema)
        if "items" in schema:
            return f"list of {kind(schema['items'])}"
        is_file = "contentMediaType" in schema or schema.get("format") == "binary"
        return "file" if is_file else " | ".join(schema.get("enum", ())) or schema.get("type", "any")

    def arguments(operation: Json) -> Iterator[Argument]:
        for parameter in sorted(operation.get("parameters", ()), key=lambda entry: not entry["required"]):
            yield Argument(
                parameter["name"],
                parameter["in"],
                kind(parameter["schema"]),
                parameter["required"],
                parameter.get("description", ""),
            )
        for media, content in operation.get("requestBody", {}).get("content", {}).items():
            body = resolved(content.get("schema", {}))
            for name, field in body.get("properties", {}).items():
                place, is_required = "form" if media == _FORM else "JSON", name in body.get("required", ())
                yield Argument(name, place, kind(field), is_required, field.get("description", ""))

    topics: dict[str, list[Operation]] = {}
    for path, methods in document["paths"].items():
        for method, described in methods.items():
            gives = resolved(
                described["responses"]["200"].get("content", {}).get("application/json", {}).get("schema", {})
            )
            topics.setdefault(described["tags"][0], []).append(
                Operation(
                    *(described["operationId"], method.upper(), path, described.get("x-right")),
                    description=" ".join(described["description"].split()),
                    is_task=method == "post" and "202" in described["responses"],
                    arguments=list(arguments(described)),
                    fields=list(resolved(gives.get("items", gives)).get("properties", ())),
                )
            )
    return topics


def routes_about(calls: Sequence[Routes]) -> Routes:
    routes, document = Routes(), cache(lambda: openapi(calls))

    @routes.get("/api/openapi.json", Right.VIEW)
    def as_json() -> Response:
        return answer(document())

    @routes.get("/api", Right.VIEW)
    def as_page(visit: Visit) -> Response:
        topics = operations(document())
        try:
            names = visit.remembered("example names", example_names)
        except ModelError:  # The page is of use while the model is being mended too.
            names = ExampleNames()
        calls = [operation for topic in topics.values() for operation in topic]
        shown = examples(calls, names, str(visit.request.base_url).rstrip("/"))
        return visit.page("api.html", topics=topics, examples=shown, not_offered=NOT_OFFERED)

    return routes
