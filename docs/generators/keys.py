"""Every key of a model file, from its JSON Schema."""

import json
from collections.abc import Iterator
from typing import Any

from docs.generators.markdown import page, prose, table
from mspp_dagster.model.schema.model_file import json_schema

Form = dict[str, Any]

_TOP = "Top level"
_SCALARS = {"string": "text", "integer": "integer", "number": "number", "boolean": "`true` or `false`"}


def model_reference() -> str:
    schema = _with_choices_in_place(json_schema())
    paths: dict[str, str] = {}
    _name_forms(schema, "", schema["$defs"], paths)
    forms = {_TOP: schema} | {path: schema["$defs"][name] for name, path in paths.items()}
    return page(
        "Model reference",
        "Every key of `mspp.yaml`. [The model](../model.md) explains how they work together. "
        "In a heading, `NAME` "
        "is a name that you choose. A list of one may be written without brackets, "
        "unless it holds mappings or is "
        "`command` or `widths`.",
        *(part for path, form in forms.items() for part in _section(path, form, paths)),
    )


def _with_choices_in_place(schema: Form) -> Form:
    """An enumeration is defined apart like a mapping, but needs no section."""
    choices = {f"#/$defs/{name}": form for name, form in schema["$defs"].items() if "enum" in form}

    def in_place(form: Form) -> Form:
        named = form.get("$ref")
        return {**choices[named], **form, "$ref": None} if named in choices else form

    placed: Form = json.loads(json.dumps(schema), object_hook=in_place)
    return placed


def _name_forms(form: Form, path: str, forms: dict[str, Form], paths: dict[str, str]) -> None:
    """Each form is named by the first path that leads to it.

    One that the parent holds too is the parent's.
    """
    found = {}
    for key, value in form["properties"].items():
        for name, steps in _references(value):
            if name not in paths:
                paths[name] = found[name] = f"{path}.{key}{steps}".lstrip(".")
    for name, inner in found.items():
        paths[name] = paths.pop(name)  # So that its section comes right before those of its parts.
        _name_forms(forms[name], inner, forms, paths)


def _references(value: Any, steps: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        if value.get("$ref"):
            yield value["$ref"].rpartition("/")[2], steps
        for inner in [*value.get("anyOf", ()), value.get("items")]:
            yield from _references(inner, steps)
        for inner in [value.get("additionalProperties"), *value.get("patternProperties", {}).values()]:
            yield from _references(inner, f"{steps}.NAME")


def _section(path: str, form: Form, paths: dict[str, str]) -> list[str]:
    rows = [
        [
            f"`{key}`",
            _takes(value, paths),
            "Required" if key in form.get("required", ()) else _default(value.get("default")),
            prose(value.get("description", "")),
        ]
        for key, value in form["properties"].items()
    ]
    about = "" if path == _TOP else prose(form.get("description", ""))
    return [f"## {path}", about, table(["Key", "Takes", "Default", "Meaning"], rows)]


def _takes(value: Form, paths: dict[str, str]) -> str:
    if value.get("$ref"):
        path = paths[value["$ref"].rpartition("/")[2]]
        return f"[keys](#{path.replace('.', '').lower()})"
    if "anyOf" in value:
        options = [option for option in value["anyOf"] if option.get("type") != "null"]
        listed = [option.get("items") for option in options]
        return " or ".join(dict.fromkeys(_takes(option, paths) for option in options if option not in listed))
    if "enum" in value or "const" in value:
        return ", ".join(f"`{choice}`" for choice in value.get("enum") or [value["const"]])
    if "prefixItems" in value:
        return "`[low, high]`"
    if value["type"] == "array":
        return f"list of {_takes(value['items'], paths)}"
    if value["type"] == "object":
        inner = value.get("additionalProperties") or next(iter(value["patternProperties"].values()))
        return f"name: {_takes(inner, paths)}"
    kinds = [value["type"]] if isinstance(value["type"], str) else value["type"]
    return "text" if "string" in kinds else " or ".join(_SCALARS[kind] for kind in kinds)


def _default(value: Any) -> str:
    if value is None or value in ("", [], {}):
        return ""
    return "`" + (value if isinstance(value, str) else json.dumps(value).replace('"', "")) + "`"
