"""A quality subject with its names resolved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mspp_dagster.model.linkage.entries import RateEntry
from mspp_dagster.model.periods.period import Frequency, Span
from mspp_dagster.model.quality.bands import Bands
from mspp_dagster.model.quality.dqmdl import Metric
from mspp_dagster.model.quality.entries import ActionEntry, RuleEntry, SubjectEntry, same_name
from mspp_dagster.model.reads import Read
from mspp_dagster.model.yaml.document import Place

KIND = "quality"
"""The kind of work item that an assessment is."""
DEFAULT = ""
"""The context that has no name."""


@dataclass(frozen=True)
class Use:
    """What one context requires of a dimension."""

    bands: Bands
    actions: Sequence[ActionEntry] = ()


@dataclass(frozen=True)
class Dimension:
    """One aspect of a subject's quality: its metric, and what each context requires of it."""

    name: str
    metric: Metric | None
    """None for one that is measured elsewhere."""
    uses: Mapping[str, Use]
    """By context, the default first."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A quality subject: the data that it judges, its rules and its dimensions."""

    name: str
    place: Place
    entry: SubjectEntry
    """With the text of its query in place of a file's name."""
    reads: tuple[Read, ...]
    """Empty when it has no dataset here."""
    periods: Span | None
    dimensions: Mapping[str, Dimension]
    imported: int = 0
    """The version of its definition, for one that came in a message."""
    fault: str | None = None
    """Why an imported one no longer fits the model."""

    @cached_property
    def key(self) -> str:
        return same_name(self.name)

    @cached_property
    def build_name(self) -> str:
        """The name in its assessments' build keys, which no dataset can have."""
        return f"{KIND}:{self.key}"

    @property
    def judged(self) -> str | None:
        return self.reads[0].dataset if self.reads else None

    @property
    def frequency(self) -> Frequency | None:
        return None if self.periods is None else self.periods.frequency

    @cached_property
    def own_rules(self) -> Mapping[str, RuleEntry]:
        """The rules that run here, and are not evaluated elsewhere."""
        return {name: rule for name, rule in self.entry.rules.items() if self.reads and runs(rule)}

    @cached_property
    def rates(self) -> Mapping[str, RateEntry]:
        """The dimensions that are linkage rates."""
        return {
            name: dimension.linkage for name, dimension in self.entry.dimensions.items() if dimension.linkage
        }

    @cached_property
    def has_actions(self) -> bool:
        return any(use.actions for dimension in self.dimensions.values() for use in dimension.uses.values())

    @cached_property
    def takes_messages(self) -> bool:
        """Whether any of its counts or values come from elsewhere."""
        return len(self.own_rules) < len(self.entry.rules) or any(
            (dimension.metric is None and name not in self.rates) or not self.reads
            for name, dimension in self.dimensions.items()
        )


def runs(rule: RuleEntry) -> bool:
    return bool(rule.sql or rule.unique)
