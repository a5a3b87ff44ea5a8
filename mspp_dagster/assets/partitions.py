"""A dataset's periods as partitions, and its deadline as a freshness policy."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import dagster as dg

from mspp_dagster.model.definitions import Dataset, Model
from mspp_dagster.model.periods.period import Frequency, Period, Span
from mspp_dagster.resources.periods import KEY_FORMATS, key_of

_STARTS: dict[Frequency, str] = {
    "year": "0 0 1 1 *",
    "half": "0 0 1 1,7 *",
    "quarter": "0 0 1 1,4,7,10 *",
    "month": "0 0 1 * *",
    "week": "0 0 * * 1",
    "day": "0 0 * * *",
}
_MOST_DAYS: dict[Frequency, int] = {"year": 366, "half": 184, "quarter": 92, "month": 31, "week": 7, "day": 1}


def partitions_of(model: Model, dataset: Dataset) -> dg.TimeWindowPartitionsDefinition | None:
    """A dataset's periods as time windows, without its calendar's days off. None if it has no periods."""
    span = dataset.periods
    if span is None:
        return None
    zone = model.settings.timezone
    last_ended = Period.containing(datetime.now(ZoneInfo(zone)).date(), span.frequency).shift(-1)
    # Dagster counts the offset in the partitions that it has.
    ahead = len(Span(last_ended.shift(1), span.last).within(span.calendar))
    ahead -= len(Span(span.last.shift(1), last_ended).within(span.calendar))
    return dg.TimeWindowPartitionsDefinition(
        start=key_of(span.first),
        end=None if span.grows else key_of(span.last.shift(1)),
        end_offset=ahead if span.grows else max(0, ahead),
        fmt=KEY_FORMATS[span.frequency],
        cron_schedule=_STARTS[span.frequency],
        timezone=zone,
        exclusions=_exclusions(span, ZoneInfo(zone)),
    )


def _exclusions(span: Span, zone: ZoneInfo) -> list[str | datetime]:
    if span.calendar is None:
        return []
    touched = {Period.containing(day, span.frequency) for day in span.calendar.holidays}
    closed = sorted(period for period in touched if period > span.first and period not in span.calendar)
    weekdays = sorted((day + 1) % 7 for day in range(7) if day not in span.calendar.weekdays)
    weekly = [f"0 0 * * {','.join(map(str, weekdays))}"] if weekdays and span.frequency == "day" else []
    return [*weekly, *(datetime.combine(period.start, time(), zone) for period in closed)]


def freshness_of(dataset: Dataset) -> dg.FreshnessPolicy | None:
    """The freshness policy of a dataset with a deadline.

    A dataset that is always on time goes at most a period and its deadline between two builds.

    Dagster's policy knows no days off, so one with a calendar has none.
    """
    if dataset.deadline is None or dataset.frequency is None or dataset.calendar or dataset.optional:
        return None
    return dg.FreshnessPolicy.time_window(
        timedelta(days=_MOST_DAYS[dataset.frequency]) + abs(dataset.deadline)
    )
