"""The base of every mapping in a model file."""

from collections.abc import Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, model_validator


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @classmethod
    def key_names(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def at(cls, keys: Sequence[str]) -> type["Entry"]:
        """The form of the mapping that these keys lead to."""
        fields = {field.alias or name: field.annotation for name, field in cls.model_fields.items()}
        if not keys or keys[0] not in fields:
            return cls
        pending, rest = [fields[keys[0]]], keys[1:]
        while pending:
            form = pending.pop()
            if isinstance(form, type) and issubclass(form, Entry):
                return form.at(rest)
            rest = rest[1:] if get_origin(form) is dict else rest
            pending += get_args(form)
        return cls

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {
                key: value for key, value in data.items() if value is not None or key not in cls.key_names()
            }
        return {} if data is None else data
