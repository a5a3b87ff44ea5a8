"""Periods as they are spelled in data, which is more freely than in a model."""

import math
import re
from datetime import date
from decimal import Decimal

from mspp_dagster.model.periods.period import Period, parse_period


def period_named(value: object) -> Period | None:
    """The day of a date or a time, or the period that a text or a number spells. Else None."""
    if isinstance(value, date):
        return Period.containing(date(value.year, value.month, value.day), "day")
    if isinstance(value, float | Decimal) and math.isfinite(value) and value == int(value):
        value = int(value)
    # 201403 and 20140301 are a month and a day. A time of day is left out, if it has no offset.
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)?$", lambda m: "-".join(filter(None, m.groups())), str(value).strip())
    try:
        return parse_period(re.sub(r"[ T]\d\d:\d\d[\d:.]*$", "", text))
    except ValueError:
        return None
