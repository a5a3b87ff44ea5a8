"""A file that is offered for one period under the name of another."""

import re
from string import Formatter

from mspp_dagster.control.intake.suspicions import Suspicion, key_of
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.periods.file_names import file_name
from mspp_dagster.model.periods.period import Period, parse_period, period_of

_ANY_PERIOD = r"\d{4}(?:[-_]?[HSQWM]\d\d?|-\d\d?(?:-\d\d)?)?"


def named_for_another_period(pattern: str, target: Collection, sent_as: str, digest: str) -> list[Suspicion]:
    """A suspicion, if the name that a file was sent under fits the pattern for another period.

    The name may have more around the pattern's, as `Copy of deaths_2015-Q2 (1).csv` has.
    """
    period = period_of(target.period)
    last_part = re.sub(r"\.\w+$", "", pattern.rpartition("/")[2])
    if period is None or "{" not in last_part or len(sent_as) > 255:
        return []
    expression, expected = "", []
    for text, placeholder, form, _ in Formatter().parse(last_part):
        expression += re.escape(text).replace(r"\*", ".*?").replace(r"\?", ".")
        if placeholder is not None:
            expected.append(value := file_name(f"{{{placeholder}:{form}}}", period))
            expression += f"({_ANY_PERIOD if value == str(period) else _like(value, form or '')})"
    # Where the pattern starts with no word of its own, any number in a name would pass for a period.
    words_before = "(?:.*?[ _])??" if last_part[0].isalpha() else ""
    found = re.match(rf"{words_before}{expression}(?![0-9A-Z])", sent_as, re.IGNORECASE)
    if found is None or all(map(_is_same, found.groups(), expected, [period] * len(expected))):
        return []
    return [
        Suspicion(
            key_of("name", sent_as, target.period, digest),
            f"{sent_as} has the name of another period's file: that of {target} is "
            f"{file_name(pattern, period).rpartition('/')[2]}.",
            "Choose the file's own period, or the right file.",
        )
    ]


def _like(value: str, form: str) -> str:
    """An expression for what the same placeholder gives in other periods."""

    def alike(part: re.Match[str]) -> str:
        if part[0].isdigit():
            return r"\d{1,2}" if len(part[0]) <= 2 else rf"\d{{{len(part[0])}}}"
        has_names = re.search("%[aAbB]", form) is not None
        return r"[^\W\d_]{3,9}" if has_names and part[0].isalpha() else re.escape(part[0])

    return re.sub(r"\d+|[^\W\d_]+|.", alike, value)


def _is_same(sent: str, expected: str, period: Period) -> bool:
    if sent.lower().lstrip("0") == expected.lower().lstrip("0"):
        return True
    if expected != str(period):
        return False
    try:
        named = parse_period(sent.replace("_", "-"))
    except ValueError:
        return True
    # A name with the day of sending, or with the year alone, names no other period of the dataset.
    return named == period or named.frequency != period.frequency
