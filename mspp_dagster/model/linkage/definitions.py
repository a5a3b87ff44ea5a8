"""Concepts as they apply to datasets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mspp_dagster.model.linkage.entries import ConceptEntry, LinkageEntry
from mspp_dagster.model.yaml.document import Place


class Key(NamedTuple):
    """Where a dataset holds an identifier: one column, or one for each part of a composite."""

    dataset: str
    identifier: str
    columns: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.dataset}.{self.label}"

    @property
    def label(self) -> str:
        return "+".join(self.columns)


class Stratum(NamedTuple):
    """A column by which a dataset's rates are broken down, with its concept and hierarchy."""

    concept: str
    column: str
    hierarchy: str | None


class Measure(NamedTuple):
    """A column by which a dataset's rates are weighted, with the aggregates to compute."""

    concept: str
    column: str
    aggregates: tuple[str, ...]


class Timing(NamedTuple):
    """The columns that say when a row holds."""

    time: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None

    @property
    def columns(self) -> list[str]:
        return [column for column in self if column]


@dataclass(frozen=True)
class Profile:
    """What one dataset's columns mean."""

    keys: tuple[Key, ...]
    strata: tuple[Stratum, ...]
    measures: tuple[Measure, ...]
    timing: Timing
    tagged: frozenset[str]
    """Lower-case names of the columns that have a concept."""


@dataclass(frozen=True)
class Semantics:
    """The model's concepts, and what they say about the columns of each dataset."""

    concepts: Mapping[str, ConceptEntry]
    profiles: Mapping[str, Profile]
    """For each dataset that has a concept on any column."""
    settings: LinkageEntry
    maps: Mapping[str, Place] = field(default_factory=dict)
    """The concepts that name a map, and where."""
