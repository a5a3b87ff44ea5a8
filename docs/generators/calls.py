"""Every call of the HTTP API, from its OpenAPI document."""

from collections.abc import Iterator

from docs.generators.markdown import page, prose, table
from mspp_dagster.console.api import CALLS
from mspp_dagster.console.api.reference.description import NOT_OFFERED, openapi, operations
from mspp_dagster.console.api.reference.operations import Operation


def api_reference() -> str:
    topics = operations(openapi(CALLS))
    return page(
        "API reference",
        "[The HTTP API](../api.md) explains tokens, statuses and tasks. "
        "A call that is a task also takes `wait`.",
        *(
            part
            for topic, found in topics.items()
            for part in (f"## {topic}", *(part for call in found for part in _section(call)))
        ),
        "## Commands without a route",
        table(["Command", "Why"], [[f"`mspp {name}`", why] for name, why in NOT_OFFERED.items()]),
    )


def _section(call: Operation) -> Iterator[str]:
    yield f"### `{call.method} {call.path}`"
    right = f"Right: `{call.right}`." if call.right else "It needs no token."
    task = " It is a task." if call.is_task else ""
    yield f"{prose(call.description)} {right}{task}"
    rows = [
        [
            f"`{argument.name}`, required" if argument.is_required else f"`{argument.name}`",
            argument.place,
            argument.type,
            prose(argument.description),
        ]
        for argument in call.arguments
        if argument.place != "path" and not (call.is_task and argument.name == "wait")
    ]
    yield table(["Argument", "In", "Type", "Meaning"], rows) if rows else ""
    yield f"Answers with {', '.join(f'`{name}`' for name in call.fields)}." if call.fields else ""
