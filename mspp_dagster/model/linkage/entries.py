"""The keys of a concept, and of the model's `linkage` section."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mspp_dagster.errors import suggest
from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.schema.values import Name, Texts, as_list

Role = Literal["identifier", "stratum", "measure", "time", "valid_from", "valid_to"]
Function = Literal["sum", "count", "count_distinct", "mean"]

AGGREGATES: dict[str, Function] = {
    "sum": "sum",
    "count": "count",
    "count_distinct": "count_distinct",
    "distinct_count": "count_distinct",
    "distinct": "count_distinct",
    "mean": "mean",
    "avg": "mean",
}
"""Each accepted spelling. Reports repeat the model's."""


def _aggregate(value: str) -> str:
    if value not in AGGREGATES:
        raise ValueError(
            f'"{value}" is not an aggregate.{suggest(value, dict.fromkeys(AGGREGATES.values()))}'
        )
    return value


Aggregates = Annotated[
    list[Annotated[str, AfterValidator(_aggregate)]],
    BeforeValidator(as_list, json_schema_input_type=list[str] | str),
]


class ConceptEntry(Entry):
    role: Role = Field(description="What linkage does with its columns.")
    description: str = Field(default="", description="A longer text for people.")
    parts: Texts = Field(default=[], description="For a composite identifier, the concepts that make it up.")
    hierarchy: str | None = Field(
        default=None, description="For a stratum, a dataset with the columns member and parent."
    )
    map: str | None = Field(default=None, description="For a stratum, a GeoJSON file of its values' areas.")
    map_key: str | None = Field(
        default=None, description="The property of a feature that holds the value. By default its id does."
    )
    aggregates: Aggregates = Field(
        default=[], description="For a measure: sum, which is the default, count, count_distinct or mean."
    )
    variables: Texts = Field(
        default=[], description="The SMCube variables that mean it. By default, the one of its own name."
    )

    @model_validator(mode="before")
    @classmethod
    def _role_alone(cls, data: Any) -> Any:
        return {"role": data} if isinstance(data, str) else data


class LinkageEntry(Entry):
    tables: dict[Name, Texts] = Field(
        default={}, description="Datasets that are made of several tables, each with its tables."
    )
    roles: Texts = Field(default=["microdata"], description="Roles with the right to the data.")
    minimum_identifiers: int = Field(
        default=5,
        ge=1,
        description="Without that right, no rate is built on fewer identifiers. It is also the "
        "least number of records or instances behind a viewer's figure of quality or of a workflow.",
    )


class RateEntry(Entry):
    """The overall rate of a subject's dataset, as a quality dimension."""

    right: str = Field(description="The dataset in which its identifiers are looked up.")
    identifier: str | None = Field(default=None, description="Needed if the two share several.")
    column: str | None = Field(default=None, description="Needed if several of its columns hold that one.")
    measure: str | None = Field(default=None, description="A concept or a column, for a weighted rate.")
    aggregate: str | None = Field(default=None, description="Needed if the measure has several.")


Rate = Annotated[
    RateEntry,
    BeforeValidator(
        lambda value: {"right": value} if isinstance(value, str) else value,
        json_schema_input_type=RateEntry | str,
    ),
]
