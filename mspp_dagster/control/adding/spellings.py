"""The ways in which a file's name spells a period."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from mspp_dagster.model.periods.period import Period, parse_period

YEAR_FIRST, DAY_FIRST = 0, 1


class PeriodInName(NamedTuple):
    """One way to write a period in a file's name, such as 2024Q1 or 31.03.2024."""

    template: str
    """What stands for it in `file`."""
    pattern: str
    """The named groups are the parts of the period."""
    rank: int = YEAR_FIRST
    date_format: str = ""
    """Set for a day, which may stand for the longer period that it starts or ends."""

    def period(self, text: str) -> Period | None:
        """The period that the whole text spells in this way, or None."""
        match = re.fullmatch(self.pattern, text, re.ASCII)
        try:
            if match and self.date_format:
                return Period.containing(datetime.strptime(text, self.date_format).date(), "day")
            if match:
                parts = match.groupdict()
                year = parts.pop("year")
                return parse_period(year + "".join(f"-{unit}{number}" for unit, number in parts.items()))
        except ValueError:
            pass
        return None


def _days() -> Iterator[PeriodInName]:
    forms = [(mark.join(["%Y", "%m", "%d"]), YEAR_FIRST) for mark in ("-", "_", ".", "")]
    forms += [("%y%m%d", YEAR_FIRST), ("%d%m%y", DAY_FIRST), ("%d.%m.%Y", YEAR_FIRST)]
    for mark in ("-", "_", ""):
        forms += [(mark.join([*order, "%Y"]), DAY_FIRST) for order in (("%d", "%m"), ("%m", "%d"))]
    for form, rank in forms:
        pattern = re.sub("%[ymd]", "[0-9]{2}", form.replace(".", r"\.")).replace("%Y", "[0-9]{4}")
        yield PeriodInName("{period}" if form == "%Y-%m-%d" else f"{{period:{form}}}", pattern, rank, form)


def _longer() -> Iterator[PeriodInName]:
    year, month = "(?P<year>[0-9]{4})", "(?P<M>[0-9]{2})"
    yield PeriodInName("{period}", year)
    yield PeriodInName("{period}", f"{year}-H(?P<H>[12])")
    for mark in ("-", "_", " ", ".", ""):
        sign = re.escape(mark)
        for letter in "QqKT":
            template = f"{{period.year}}{mark}{letter}{{period.quarter}}"
            yield PeriodInName(
                "{period}" if mark + letter == "-Q" else template, f"{year}{sign}{letter}(?P<Q>[1-4])"
            )
        for letter in "Qq":
            yield PeriodInName(
                f"{letter}{{period.quarter}}{mark}{{period.year}}", f"{letter}(?P<Q>[1-4]){sign}{year}"
            )
        for letter in ("", "M", "m"):
            template = "{period}" if mark + letter == "-" else f"{{period:%Y{mark}{letter}%m}}"
            yield PeriodInName(template, f"{year}{sign}{letter}{month}")
        if mark:
            yield PeriodInName(f"{{period:%m{mark}%Y}}", f"{month}{sign}{year}")
        for letter in "Ww":
            template = "{period}" if mark + letter == "-W" else f"{{period:%G{mark}{letter}%V}}"
            yield PeriodInName(template, f"{year}{sign}{letter}(?P<W>[0-9]{{2}})")


SPELLINGS = [*_days(), *_longer()]
