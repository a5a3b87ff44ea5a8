"""The `periods` key, which datasets, processes and subjects share."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, WrapSerializer

from mspp_dagster.model.periods.period import Frequency
from mspp_dagster.model.schema import values
from mspp_dagster.model.schema.base import Entry


class PeriodsEntry(Entry):
    frequency: Frequency | None = Field(default=None, description="The length of a period.")
    first: values.FirstPeriod | None = Field(default=None, alias="from", description="The first period.")
    to: values.LastPeriod | None = Field(
        default=None,
        description="The last period, or current, or current+1. By default the last that has ended.",
    )
    weekdays: values.Texts | None = Field(default=None, description="The working days, like mon-fri.")
    exceptions: values.Texts | None = Field(
        default=None, alias="except", description="Days, periods and ranges to leave out, or a file of dates."
    )


NO_PERIODS = PeriodsEntry.model_construct()
"""What `periods: none` becomes. Compare by identity: an empty mapping overrides nothing."""


def _none_or_mapping(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lower() == "none":
        return NO_PERIODS
    raise ValueError("Write none, or a mapping like {frequency: quarter, from: 2014-Q1}.")


def _as_written(value: PeriodsEntry, usual: SerializerFunctionWrapHandler) -> Any:
    return "none" if value is NO_PERIODS else usual(value)


Periods = Annotated[
    PeriodsEntry,
    BeforeValidator(_none_or_mapping, json_schema_input_type=PeriodsEntry | Literal["none"]),
    WrapSerializer(_as_written),
]
