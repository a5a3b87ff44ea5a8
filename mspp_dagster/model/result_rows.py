"""Bases for the rows of public results, which lead from a row's period back to the one used inside.

Inside, a period is its label, which is empty where there is none. In results and in JSON it is None
instead. `public_period` goes that way, as a function and as a property of collections and items. These
classes come back. They add no field, since the fields of a row are its JSON.
"""

from mspp_dagster.model.definitions import Collection


class PeriodRow:
    """A row that may have a period."""

    __slots__ = ()

    period: str | None

    @property
    def period_label(self) -> str:
        """The period, or an empty text where there is none."""
        return self.period or ""


class CollectionRow(PeriodRow):
    """A row about a dataset in one period."""

    __slots__ = ()

    dataset: str

    @property
    def collection(self) -> Collection:
        """The dataset and period that the row is about."""
        return Collection(self.dataset, self.period_label)


class ProcessRow(PeriodRow):
    """A row about a process in one period."""

    __slots__ = ()

    process: str

    @property
    def title(self) -> str:
        """The process and its period, as messages name them."""
        return f"{self.process} {self.period_label}".rstrip()
