"""Recognises the period in a file's name, and the files beside it that belong to the same series."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from mspp_dagster.control.adding.spellings import SPELLINGS, YEAR_FIRST, PeriodInName
from mspp_dagster.errors import UsageError
from mspp_dagster.model.periods.period import Frequency, Period, Span

_FIRST_YEAR = 1900
_LONGER: tuple[Frequency, ...] = ("year", "half", "quarter", "month")
# What is left of a period beside the part that was recognised: 2014|-S1, 2014|-15, H1_|2014, Jan_|2014.
_MONTHS = "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
_UNIT = rf"([hsqmwt]?\d\d?|\d[hsq]|{_MONTHS}|nov(ember)?|dec(ember)?)"
_BEFORE = re.compile(rf"(?<![a-z0-9]){_UNIT}[-_. ]?$", re.IGNORECASE)
_AFTER = re.compile(rf"[-_. ]?{_UNIT}(?![a-z0-9])", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    """The files of one folder whose names differ only in the period: `before`, a period spelled as
    `template`, then `after`.
    """

    before: str
    template: str
    after: str
    period: Period
    """Of the file that was asked about."""
    files: dict[Period, str]
    rank: int

    @property
    def first_and_last_files(self) -> list[str]:
        """The first and last of the other files: where a change of layout shows, without reading them all."""
        return [self.files[end] for end in sorted({min(self.files), max(self.files)} - {self.period})]


def find_series(
    name: str, neighbours: Sequence[str], today: date, default: Span | None, wanted: Period | None
) -> tuple[Series | None, list[str]]:
    """The series that a file belongs to, if its name can be read as only one, and warnings about that
    reading.
    """
    found = list(_readings(name, neighbours, today, default, wanted))
    if wanted is not None:
        found = [series for series in found if series.period == wanted]
        if not found:
            raise UsageError(
                f"The name {name} does not spell {wanted}. Add it with -p none, and edit `file`."
            )
        return max(found, key=lambda series: (len(series.files), -series.rank)), []
    # A year is no reading of its own where it is a part of a longer spelling.
    shortest = min((len(series.before + series.after) for series in found), default=0)
    whole = [series for series in found if len(series.before + series.after) == shortest]
    found = [
        series for series in found if series in whole or not any(_is_within(series, other) for other in whole)
    ]
    rivals = found
    if len({(series.before, series.after) for series in found}) == 1:
        rivals = found = [
            series for series in found if len(series.files) == max(len(two.files) for two in found)
        ]
        year_first = [series for series in found if series.rank == YEAR_FIRST]
        found = year_first if year_first or len(found[0].files) == 1 else found
        found = [series for series in found if default and series.period in default] or found
        if len(found) == 1 and not _is_partial(found[0]):
            others = [rival for rival in rivals if rival.period != found[0].period]
            doubt = f"{name} is taken for {found[0].period}. If that is wrong, {_remedy(others)}"
            return found[0], [doubt] if others else []
    doubt = f"{name} spells no certain period, and gets none. If it has one, {_remedy(rivals)}"
    return None, [doubt] if rivals else []


def _remedy(choices: Sequence[Series]) -> str:
    options = " or ".join(dict.fromkeys(f"-p {choice.period}" for choice in choices))
    return f"edit the entry, or remove it and add the file with {options}."


def _is_within(inner: Series, outer: Series) -> bool:
    return len(inner.before) >= len(outer.before) and len(inner.after) >= len(outer.after)


def _is_partial(series: Series) -> bool:
    is_year = series.template == "{period}" and series.period.frequency == "year"
    return is_year and bool(_BEFORE.search(series.before) or _AFTER.match(series.after))


def _readings(
    name: str, neighbours: Sequence[str], today: date, default: Span | None, wanted: Period | None
) -> Iterator[Series]:
    for spelling in SPELLINGS:
        for match in re.finditer(rf"(?<!\d)(?=({spelling.pattern})(?!\d))", name):
            before, after = name[: match.start(1)], name[match.end(1) :]
            own = spelling.period(match[1])
            if own is None or (wanted is None and not _is_plausible(own, today)):
                continue
            files = {own: name}
            for other in neighbours:
                if other.startswith(before) and other.endswith(after):
                    period = spelling.period(other[len(before) : len(other) - len(after)])
                    if period and _is_plausible(period, today):
                        files[period] = other
            series = Series(before, spelling.template, after, own, files, spelling.rank)
            yield _widened(series, spelling, default, wanted) if spelling.date_format else series


def _is_plausible(period: Period, today: date) -> bool:
    return _FIRST_YEAR <= period.year <= today.year + 1


def _widened(days: Series, spelling: PeriodInName, default: Span | None, wanted: Period | None) -> Series:
    """A series of days as one of longer periods, where its dates allow that.

    Files that are all dated at the end of a quarter are quarterly, and likewise for other periods.
    """
    if wanted is not None:
        frequencies: Sequence[Frequency] = [wanted.frequency]
    else:
        frequencies = [*([default.frequency] if default else []), *(_LONGER if len(days.files) > 1 else [])]
    for frequency in frequencies:
        if frequency == "day":
            break
        for edge, part in (("start", "period"), ("end", "period.end")):
            files = {
                period: name
                for day, name in days.files.items()
                if getattr(period := Period.containing(day.start, frequency), edge) == day.start
            }
            own = Period.containing(days.period.start, frequency)
            if own in files and (wanted or len(files) == len(days.files)):
                template = f"{{{part}:{spelling.date_format}}}"
                return Series(days.before, template, days.after, own, files, days.rank)
    return days
