"""Workflows as a model declares them. Their keys are imported on use, so other models do not pay for them."""

from typing import Any

from pydantic import GetJsonSchemaHandler

from mspp_dagster.model.schema.base import Entry


def workflow_form() -> type[Entry]:
    from mspp_dagster.model.workflows.entries import WorkflowEntry

    return WorkflowEntry


class DescribedOnly:
    """Marks a value that is checked on its own, and gives it a workflow's JSON Schema."""

    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        (form := workflow_form()).model_rebuild()
        described = handler(form.__pydantic_core_schema__)
        return {"anyOf": [described, {"type": "null"}]}
