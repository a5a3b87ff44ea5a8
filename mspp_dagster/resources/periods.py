"""Between periods and Dagster's partition keys.

Dagster spells a key with `strftime`, which has no quarter and no half, and cannot parse an ISO week
without its day. So a half or a quarter is keyed by its first month, and a week by its Monday.
"""

from datetime import datetime

from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.model.periods.period import Frequency, Period, label, period_of

KEY_FORMATS: dict[Frequency, str] = {
    "year": "%Y",
    "half": "%Y-%m",
    "quarter": "%Y-%m",
    "month": "%Y-%m",
    "week": "%G-W%V-%u",
    "day": "%Y-%m-%d",
}


def key_of(period: Period) -> str:
    return period.start.strftime(KEY_FORMATS[period.frequency])


def partition_of(collection: Collection) -> str | None:
    period = period_of(collection.period)
    return None if period is None else key_of(period)


def collection_of(dataset: Dataset, partition: str | None) -> Collection:
    if dataset.frequency is None:
        return Collection(dataset.name, "")
    if partition is None:
        raise UsageError(f"{dataset.name} has periods. Choose a partition.")
    start = datetime.strptime(partition, KEY_FORMATS[dataset.frequency]).date()
    return Collection(dataset.name, label(Period.containing(start, dataset.frequency)))
