"""Which period a value of a `period_column` stands for."""

from collections.abc import Iterable
from typing import Any

from mspp_dagster.control.intake.accidents.stray_periods import IMPOSSIBLE, has_impossible_year
from mspp_dagster.errors import DataError
from mspp_dagster.model.definitions import Dataset
from mspp_dagster.model.periods.period import EXAMPLES, Frequency, Period, is_coarser, label
from mspp_dagster.model.periods.spellings import period_named


def by_period(values: Iterable[Any], column: str, dataset: Dataset) -> dict[str, list[Any]]:
    """The column's values by the label of their period, or under `IMPOSSIBLE`.

    No row may be dropped, so a value that names no period is an error.
    """
    found: dict[str, list[Any]] = {}
    frequency = dataset.frequency
    assert frequency is not None
    for value in values:
        if has_impossible_year(value, dataset):
            found.setdefault(IMPOSSIBLE, []).append(value)
            continue
        period = _period(value, frequency)
        if period is None:
            what = "is empty in some rows" if value is None else f"holds {str(value)[:60]!r}"
            expected = f"a date or a period like {EXAMPLES[frequency]}"
            raise DataError(
                f"column {column} {what}, and must hold {expected} to put a row in its {frequency}."
            )
        found.setdefault(label(period), []).append(value)
    return found


def _period(value: Any, frequency: Frequency) -> Period | None:
    if (named := period_named(value)) is None:
        return None
    return None if is_coarser(named.frequency, frequency) else Period.containing(named.anchor, frequency)
