import random

import pytest

from mspp_dagster.errors import DataError
from tests.formats.readers.test_workbooks import xlsx


def column(values):
    return "n;v\n" + "".join(f"{n};{value}\n" for n, value in enumerate(values.split()))


@pytest.mark.parametrize("values", ["10.2 47.11 10.20", "10.20 10.2", "12 12.0 12.00", "10,2 10,20"])
def test_two_spellings_of_one_number_stay_apart_as_text(load, values):
    table = load(column(values))
    assert table["v"] == values.split()
    assert "two codes, or else one number" in table.remarks[0]


def test_two_spellings_are_refused_where_text_would_sort_wrongly(refusal):
    message = refusal(column("9.5 10.5 10.50 100"))
    assert 'line 4, column v: "10.5" and "10.50" are two codes, or else one number. Declare' in message


@pytest.mark.parametrize(
    "values",
    [
        "9.5 10.25 100",
        "9.50 10.00 0 100.25",
        "9.5 10.0 0.25",
        "9.5 10.50 7",
        "0 0.0 0.00 1.5",
        "1.5 1.50 -2.25",
        "1.5 1.50 1.5e3",
        "1.5 1.50 0.333333333",
    ],
)
def test_measurements_stay_numbers(load, values):
    table = load(column(values))
    assert (table["v"], table.remarks) == (list(map(float, values.split())), [])


def test_a_thousands_mark_is_not_taken_for_a_second_spelling(load):
    assert load('v,w\n1.2,a\n"1,200",b\n"1,234.5",c\n')["v"] == [1.2, 1200, 1234.5]


@pytest.mark.parametrize(
    ("form", "expected"), [("number", [10.5, 10.5, 9]), ("text", ["10.5", "10.50", "9"])]
)
def test_a_declared_type_settles_it(load, form, expected):
    table = load(column("10.5 10.50 9"), {"v": form})
    assert (table["v"], table.remarks) == (expected, [])


@pytest.mark.parametrize("values", ["10.1 10.2", "10.20", "9.1 10.20", "1.1 1.10 10.2", "10.2 10.20 -1.5"])
def test_a_key_of_codes_keeps_its_spelling(load, values):
    assert load(column(values), key=("v",))["v"] == values.split()


@pytest.mark.parametrize("values", ["0.5 2.5 10.5", "0.5 1.0 1.5", "12.0 13.0", "-10.5 10.50"])
def test_a_key_of_measurements_stays_numbers(load, values):
    assert load(column(values), key=("v",))["v"] == list(map(float, values.split()))


def test_a_key_that_could_be_either_is_refused(refusal):
    assert 'line 2, column v: values such as "10.00"' in refusal(column("10.00 2.50"), key=("v",))


def test_a_number_cell_does_not_merge_with_a_text_cell(load):
    assert load(xlsx({"a": [["v"], [10.2], ["10.20"]]}), name="a.xlsx")["v"] == ["10.2", "10.20"]


def test_numbers_that_json_stores_as_numbers_are_numbers(load):
    assert load('{"v": 1}\n{"v": 1.0}\n{"v": 10.50}\n{"v": 10.5}\n', name="a.jsonl")["v"] == [
        1,
        1,
        10.5,
        10.5,
    ]


def test_codes_never_merge_and_what_is_kept_as_text_sorts_as_numbers_do(load):
    chance = random.Random(15)
    for _ in range(40):
        wholes = chance.choice([["10", "12"], ["9", "10"]])
        values = [chance.choice(wholes) + chance.choice(["", ".0", ".2", ".20", ".25"]) for _ in range(4)]
        try:
            stored = load(column(" ".join(values)))["v"]
        except DataError:
            assert len(set(map(float, values))) < len(set(values))
            continue
        assert len(set(stored)) == len(set(values))
        assert list(map(float, sorted(stored))) == sorted(map(float, values))
