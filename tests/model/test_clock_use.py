"""Every spelling of DuckDB's clock is found, and nothing that only looks like one."""

import duckdb
import pytest

from mspp_dagster.model.clock import ClockUse, clock_use

PEOPLE = "(SELECT DATE '2000-01-01' AS born, 1 AS age, 2 AS now, 3 AS today, 4 AS \"localtime\") AS people"


def use_in(expression):
    duckdb.connect().execute(f"SELECT {expression}\nFROM {PEOPLE}")
    return clock_use([f"SELECT {expression}\nFROM people"], {"born", "age", "now", "today", "localtime"})


@pytest.mark.parametrize(
    "expression",
    [
        *("current_date", "CURRENT_DATE", "current_date()", '"current_date"', "current_date.year()"),
        *("today()", "main.today()", "Today /* none */ ( )", "localtimestamp", "current_localtime()"),
        *(
            "current_localtimestamp()",
            "age(born)",
            "born.age()",
            "people.born.age()",
            "main.age(born) AS years",
        ),
        *("age(coalesce(born, born))", "age([born, born][1])", "'--' || today()", "e'\\'' || today()"),
    ],
)
def test_the_local_clock_is_found(expression):
    assert use_in(expression) is ClockUse.LOCAL


@pytest.mark.parametrize(
    "expression",
    [
        *("now()", '"now"()', "current_timestamp", "current_time", "get_current_timestamp()"),
        *("get_current_time()", "transaction_timestamp()", "ago(INTERVAL 1 DAY)", "today() < now()"),
    ],
)
def test_the_clock_that_gives_an_instant_is_found(expression):
    assert use_in(expression) is ClockUse.INSTANT


@pytest.mark.parametrize(
    "expression",
    [
        *("age", "now + today", "localtime", 'people."localtime"', "'now()'", "'it''s today()'", "$$now()$$"),
        *(
            "1 -- now()",
            "1 /* current_date */",
            'born AS "today()"',
            "born AS current_date",
            "age(born, born)",
        ),
        *("born.age(born)", "(WITH age(years) AS (SELECT 1) FROM age)", "(FROM (SELECT 1) AS age(years))"),
        "(SELECT current_date FROM (SELECT born AS current_date))",
    ],
)
def test_a_column_a_text_or_a_comment_is_no_clock(expression):
    assert use_in(expression) is ClockUse.NONE


def test_each_macro_of_duckdb_that_uses_the_clock_is_known():
    query = (
        "SELECT function_name, parameters, macro_definition FROM duckdb_functions() "
        "WHERE function_type = 'macro'"
    )
    calls = [
        f"{name}({', '.join(parameters)})"
        for name, parameters, body in duckdb.connect().execute(query).fetchall()
        if clock_use([body])
    ]
    assert calls
    assert [call for call in calls if not clock_use([call])] == []
