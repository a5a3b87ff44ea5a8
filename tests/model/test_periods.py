from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mspp_dagster.model.periods.period import FREQUENCIES, Period, Span, parse_period, parse_span
from mspp_dagster.model.reads import parse_read, parse_recorded_read

days = st.dates(date(1900, 1, 1), date(2200, 1, 1))
frequencies = st.sampled_from(FREQUENCIES)


@pytest.mark.parametrize(
    ("typed", "written", "start", "end"),
    [
        ("2014", "2014", "2014-01-01", "2014-12-31"),
        ("2014-S2", "2014-H2", "2014-07-01", "2014-12-31"),
        ("2014q1", "2014-Q1", "2014-01-01", "2014-03-31"),
        ("2016-M02", "2016-02", "2016-02-01", "2016-02-29"),
        ("2015-W01", "2015-W01", "2014-12-29", "2015-01-04"),
        ("2020w53", "2020-W53", "2020-12-28", "2021-01-03"),
        ("2014-03-01", "2014-03-01", "2014-03-01", "2014-03-01"),
    ],
)
def test_every_spelling_names_its_days(typed, written, start, end):
    period = parse_period(typed)
    assert (str(period), str(period.start), str(period.end), period.year) == (
        written,
        start,
        end,
        int(typed[:4]),
    )


@pytest.mark.parametrize(
    "text", ["2014-Q5", "2014-13", "2021-W53", "2015-02-29", "14", "", "2015..2014", "2014..2014-Q1"]
)
def test_what_is_not_a_period_is_refused(text):
    with pytest.raises(ValueError, match=f'"{text}"'):
        parse_span(text)


@given(days, frequencies)
def test_periods_tile_the_calendar_and_read_back(day, frequency):
    period = Period.containing(day, frequency)
    assert period.start <= day <= period.end < period.next_start == period.shift(1).start
    assert parse_period(str(period)) == period
    assert str(period) < str(period.shift(1))


def taken(read, period, source):
    any_span = Span(*[Period.containing(date(2000, 1, 1), source)] * 2)
    return parse_read(read).periods(period, any_span)


@pytest.mark.parametrize(
    ("read", "period", "source", "expected"),
    [
        ("x@-1", "2014-Q1", "quarter", "2013-Q4"),
        ("x@-3..0 as y", "2014-02", "month", "2013-11..2014-02"),
        ("x@+1", "2014", "year", "2015"),
        ("x", "2014-Q2", "month", "2014-04..2014-06"),
        ("x@-1", "2014-Q2", "month", "2014-01..2014-03"),
        ("x", "2014-05", "year", "2014"),
        ("x", "2014-03", "week", "2014-W10..2014-W13"),
        ("x overlapping", "2014-03", "week", "2014-W09..2014-W14"),
        ("x@-1 as y OVERLAPPING pinned", "2014-04", "week", "2014-W09..2014-W14"),
        ("x as overlapping", "2014-03", "week", "2014-W10..2014-W13"),
        ("x", "2020", "week", "2020-W01..2020-W53"),
        ("x", "2021-Q1", "week", "2021-W01..2021-W12"),
        ("x", "2025-W01", "year", "2025"),
        ("x overlapping", "2025-W01", "year", "2024..2025"),
        ("x", "2024-W05", "month", "2024-02"),
        ("x@0.first", "2024-W05", "month", "2024-02"),
        ("x", "2024-W05", "day", "2024-01-29..2024-02-04"),
        ("x", "2024-01-29", "week", "2024-W05"),
        ("x@month", "2024-01-29", "week", "2024-W01..2024-W04"),
        ("x@week-1", "2024-03", "week", "2024-W09"),
        ("x@week+1", "2024-01", "week", "2024-W05"),
        ("x@year-1", "2024-W01", "week", "2023-W01..2023-W52"),
        ("x@ytd", "2023-01", "week", "2023-W01..2023-W04"),
        ("x@ytd", "2025-W02", "month", "2025-01"),
        ("x@ytd", "2023-01-09", "week", "2023-W01..2023-W02"),
        ("x@ytd", "2024-12-31", "week", "2024-W01..2024-W52"),
        ("x@ytd", "2023-01-01", "week", "2022-W52"),
        ("x@year-1", "2014-05", "year", "2013"),
        ("x@year-1", "2015-W01", "year", "2014"),
        ("x@year-1", "2014-05", "month", "2013-01..2013-12"),
        ("x@year-1.last", "2014-05", "month", "2013-12"),
        ("x@year.first", "2014-05", "month", "2014-01"),
        ("x@year-2..-1", "2014-05", "year", "2012..2013"),
        ("x@year-1.last", "2020", "week", "2019-W52"),
        ("x@year.first", "2021", "week", "2021-W01"),
        ("x@month-1", "2014", "month", "2013-12"),
        ("x@ytd", "2014-Q2", "month", "2014-01..2014-06"),
        ("x@ytd", "2016-W02", "week", "2016-W01..2016-W02"),
    ],
)
def test_a_read_takes_these_periods(read, period, source, expected):
    assert str(taken(read, parse_period(period), source)) == expected


@given(
    days,
    frequencies,
    frequencies,
    st.sampled_from(["", "@-1", "@-2..0", "@ytd", "@year-1", "@month", "@week-1"]),
)
def test_a_read_that_takes_several_periods_has_the_period_column(day, own, source, offset):
    several = len(taken(f"x{offset}", Period.containing(day, own), source)) > 1
    assert parse_read(f"x{offset}").can_span(own, source) or not several


@given(days, st.sampled_from(["month", "quarter", "half", "year"]))
def test_a_week_and_the_period_of_its_thursday_read_each_other_and_no_other(day, frequency):
    week = Period.containing(day, "week")
    home = Period.containing(date.fromisocalendar(*day.isocalendar()[:2], 4), frequency)
    assert list(taken("x", week, frequency)) == [home]
    assert [near for near in Span(home.shift(-1), home.shift(1)) if week in taken("x", near, "week")] == [
        home
    ]


@given(
    days,
    frequencies,
    frequencies,
    st.sampled_from(["", "@-1", "@ytd", "@year-1", "@month.last", "@week-1", "@week+1", "@day-3..0"]),
    st.sampled_from(["", " overlapping"]),
)
def test_a_line_of_a_recipe_gives_back_the_periods_that_were_read(day, own, source, offset, word):
    read, period = parse_read(f"x{offset}{word}"), Period.containing(day, own)
    span = Span(*[Period.containing(day, source)] * 2)
    assert parse_recorded_read(read.in_recipe(period, span)).periods(period, span) == read.periods(
        period, span
    )
    assert len(read.periods(period, span)) > 0
    assert parse_read(read.in_full) == read
