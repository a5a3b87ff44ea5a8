"""The keys under a dataset's `read:`."""

from dataclasses import replace
from typing import Literal

from pydantic import Field, PositiveInt

from mspp_dagster.model.schema import values
from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.schema.values import Text, Texts
from mspp_dagster.model.tables import ReadOptions


class ReadEntry(Entry):
    encoding: values.Encoding | None = Field(
        default=None, description="For a file that is not UTF-8 and has no BOM."
    )
    delimiter: values.Delimiter | None = Field(default=None, description="The character between fields.")
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    date_format: str | None = Field(default=None, description="A strptime format, such as %d/%m/%Y.")
    missing: Texts = Field(default=[], description="Markers that stand for no value.")
    header: values.HeaderRow | None = Field(default=None, description="The header's row, from 1, or false.")
    skip: int = Field(default=0, ge=0, description="Rows to drop above the data.")
    widths: list[PositiveInt] = Field(
        default=[], description="Each column's characters, in fixed-width text."
    )
    sheet: Text | None = Field(default=None, description="The name of a workbook's sheet.")
    record: str | None = Field(default=None, description="The XML element that stands for a row.")
    member: str | None = Field(default=None, description="The file to read inside a zip.")
    totals: Literal["drop", "keep"] | None = Field(
        default=None, description="Whether a first or last row that sums the others is left out or is data."
    )

    def options(self) -> ReadOptions:
        return replace(ReadOptions(**dict(self)), missing=tuple(self.missing), widths=tuple(self.widths))
