"""Rows whose `period_column` puts them outside the dataset's periods."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from zoneinfo import ZoneInfo

from mspp_dagster.control.intake.suspicions import RowSearch, Suspicion, key_of
from mspp_dagster.model.definitions import Dataset, Model
from mspp_dagster.model.periods.period import Period, has_period, parse_period
from mspp_dagster.texts import counted
from mspp_dagster.work.running.leases import now

IMPOSSIBLE = "impossible"
"""Stands where a period's label would, for the rows whose year cannot be right."""

_YEARS = range(1500, 9000)
_FAR = timedelta(days=2 * 365)
_FEW = 0.01
"""Up to this share of the rows, several that lie far off together may be one slip, copied down."""


def has_impossible_year(value: object, dataset: Dataset) -> bool:
    """Whether a date's year is before 1500 or from 9000 on.

    An early one is right if the dataset starts by then.
    """
    written = re.match(r"\s*(\d{4,6})-[\dQHSWM]", str(value), re.IGNORECASE)
    if written is None or int(written[1]) in _YEARS:
        return False
    first_year = dataset.periods.first.year if dataset.periods else _YEARS.start
    return not first_year <= int(written[1]) < _YEARS.stop


def stray_periods(
    model: Model,
    dataset: Dataset,
    rows: Mapping[str, int],
    values_of: Callable[[str], Sequence[object]],
    search: Callable[[Sequence[str]], RowSearch | None],
) -> list[Suspicion]:
    """Suspicions about rows with an impossible year, and about a few rows that lie years into the future.

    `rows` counts by label, `values_of` gives the column's values for one, and `search` finds them.
    """
    today = now().astimezone(ZoneInfo(model.settings.timezone)).date()
    found = []
    for labels, fault in (
        (list(rows.keys() & {IMPOSSIBLE}), "has an impossible year"),
        (_far_future(rows, dataset, today), "is in the future, and years from the other rows"),
    ):
        if values := sorted(str(value) for label in labels for value in values_of(label)):
            count = sum(rows[label] for label in labels)
            what = f"the date {values[0][:40]} {fault}."
            if count > 1:
                what = f"in {count:,} rows the date {fault}, such as {values[0][:40]}."
            # By the rows and not the file, so that a source that keeps them is not refused each time.
            key = key_of("stray period", values, count)
            found.append(
                Suspicion(
                    key, what, "Correct the date, since such a row belongs to no period.", search(values)
                )
            )
    return found


def _far_future(rows: Mapping[str, int], dataset: Dataset, today: date) -> list[str]:
    """The periods to come that the dataset lacks, and whose few rows are years from all the others."""
    groups: list[list[Period]] = []
    for period in sorted(parse_period(label) for label in rows if label not in ("", IMPOSSIBLE)):
        if groups and period.start - groups[-1][-1].start < _FAR:
            groups[-1].append(period)
        else:
            groups.append([period])
    few = max(1, _FEW * sum(rows.values()))
    return [
        str(period)
        for group in groups
        if group[0].start > today
        and sum(rows[str(period)] for period in group) <= few
        and not any(has_period(dataset.periods, period) for period in group)
        for period in group
    ]


def left_out(delivery: str, rows: Mapping[str, int], dataset: Dataset) -> str | None:
    """A sentence that counts the rows which no collection gets. `rows` has their numbers by period."""
    beyond = sorted(
        label
        for label in rows
        if label not in ("", IMPOSSIBLE) and not has_period(dataset.periods, parse_period(label))
    )
    parts = []
    if beyond:
        span = beyond[0] if len(beyond) == 1 else f"{beyond[0]} to {beyond[-1]}"
        lacking = counted(sum(rows[label] for label in beyond), "row")
        parts.append(f"{lacking} of {counted(len(beyond), 'period')} that {dataset.name} lacks ({span})")
    if IMPOSSIBLE in rows:
        parts.append(f"{counted(rows[IMPOSSIBLE], 'row')} with an impossible year")
    return f"Left out of {delivery}: {' and '.join(parts)}." if parts else None
