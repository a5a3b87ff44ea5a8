"""The keys of a quality subject.

A subject has this form whether it comes from the model, a DQME message or a workbook, and the
repository stores each version of it as this form's JSON.
"""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from mspp_dagster.model.linkage.entries import Rate
from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.schema.periods_entry import Periods
from mspp_dagster.model.schema.values import Text, Texts
from mspp_dagster.model.statuses import BUILT_IN, QUALITY

State = Literal["any", "normal", "warning", "critical", "undefined"]


def as_number(value: str) -> str:
    if not re.fullmatch(r"[+-]?(\d{1,40}(\.\d{0,60})?|\.\d{1,60})([eE][+-]?\d{1,2})?", value, re.ASCII):
        raise ValueError(f'"{value}" is not a number. Write one like 0.97.')
    return value


def _ranges(value: Any) -> Any:
    is_one = isinstance(value, list | tuple) and not any(isinstance(item, list | tuple) for item in value)
    ranges = [value] if is_one else value
    if not isinstance(ranges, list) or any(
        not isinstance(span, list | tuple) or len(span) != 2 for span in ranges
    ):
        raise ValueError("Write a range like [0.97, 1], or several like [[0.9, 0.95], [1.05, 1.1]].")
    return ranges


def _samples(value: str) -> str:
    if not re.fullmatch(r"all|\d{1,9}", value, re.ASCII):
        raise ValueError(f'"{value}" is neither a number of rows nor all.')
    return value


Number = Annotated[str, AfterValidator(as_number), WithJsonSchema({"type": ["number", "string"]})]
"""Kept as it was written, so that it is exact."""
Range = tuple[Number, Number]
Ranges = Annotated[list[Range], BeforeValidator(_ranges, json_schema_input_type=Range | list[Range])]
Samples = Annotated[str, AfterValidator(_samples), WithJsonSchema({"type": ["integer", "string"]})]


class RuleEntry(Entry):
    sql: str | None = Field(default=None, description="A condition that a good row meets.")
    unique: Texts = Field(default=[], description="Columns whose values no two rows may share.")
    english: Text | None = Field(default=None, description="A rule that is evaluated elsewhere.")
    lang: Text | None = Field(default=None, description="The language of that rule, if it is another.")
    nulls: Literal["fail", "skip"] = Field(default="fail", description="For a row on which it gives NULL.")
    description: Text = Field(default="", description="A longer text for people.")


Rule = Annotated[
    RuleEntry,
    BeforeValidator(
        lambda value: {"sql": value} if isinstance(value, str) else value,
        json_schema_input_type=RuleEntry | str,
    ),
]


class BandsEntry(Entry):
    normal: Ranges = Field(default=[], description="The values that are normal.")
    warning: Ranges = Field(default=[], description="The values that are a warning.")
    critical: Ranges = Field(default=[], description="The values that are critical.")


class ActionEntry(Entry):
    start: State = Field(default="any", description="The state that the dimension leaves.")
    end: State = Field(default="any", description="The state that it enters.")
    type: Text = Field(description="email, alert or report.")
    params: dict[str, Text] = Field(default={}, description="What the type takes, such as email_address.")
    repeat: bool = Field(default=True, description="With start: any, fire for each new version or period.")
    recovery: bool = Field(default=False, description="Also fire when the end state gives way to a better.")


class ContextEntry(Entry):
    assess: BandsEntry = Field(description="The bands for this use.")
    actions: list[ActionEntry] = Field(default=[], description="What a change of state in this use fires.")


class DimensionEntry(Entry):
    description: Text = Field(default="", description="A longer text for people.")
    metric: Text | None = Field(default=None, description="In DQMDL. Without one, it is measured elsewhere.")
    linkage: Rate | None = Field(default=None, description="A linkage rate, in place of a metric.")
    metric_name: Text | None = Field(default=None, description="The metric's name in DQME.")
    lang: Text | None = Field(default=None, description="For a metric that is not in DQMDL, and is not run.")
    assess: BandsEntry = Field(description="The bands that turn a value into a state.")
    contexts: dict[str, ContextEntry] = Field(default={}, description="Other bands, for other uses.")
    actions: list[ActionEntry] = Field(default=[], description="What a change of state fires.")


class ElementEntry(Entry):
    datasource: Text | None = Field(default=None, description="The source system.")
    database: Text | None = Field(default=None, description="A database of it.")
    table: Text | None = Field(default=None, description="A table in that.")
    column: Text | None = Field(default=None, description="A column of that.")


class DataItemEntry(Entry):
    description: Text = Field(default="", description="A longer text for people.")
    elements: list[ElementEntry] = Field(default=[], description="Where its values come from.")


class SubjectEntry(Entry):
    description: Text = Field(default="", description="A longer text for people.")
    reads: Texts = Field(default=[], description="The first is judged, and the others are lookups.")
    sql: str | None = Field(
        default=None, description="A query over the reads, whose rows are judged instead."
    )
    periods: Periods | None = Field(default=None, description="Narrows the periods of what it judges.")
    categories: Texts = Field(default=[], description="Groups that it belongs to.")
    scopes: Texts = Field(default=[], description="Columns by which counts are broken down.")
    samples: Samples = Field(default="100", description="Violating rows kept per rule, or all.")
    items: dict[str, DataItemEntry] = Field(default={}, description="By default, what it reads.")
    rules: dict[str, Rule] = Field(
        default={}, description="What good rows meet. Text alone is short for sql."
    )
    dimensions: dict[str, DimensionEntry] = Field(
        default={}, description="By default validity, the share of rows that pass."
    )


def same_name(name: str) -> str:
    """What is left of a name when letter case, spaces and underscores do not tell names apart."""
    return "_".join(name.replace("_", " ").split()).casefold()


def context_statuses(subjects: Iterable[SubjectEntry]) -> dict[str, tuple[str, ...]]:
    contexts = (
        name
        for subject in subjects
        for dimension in subject.dimensions.values()
        for name in dimension.contexts
    )
    return {f"{QUALITY}.{name}": BUILT_IN[QUALITY] for name in contexts}
