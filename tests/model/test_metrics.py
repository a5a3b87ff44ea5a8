from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mspp_dagster.model.quality.bands import Bands
from mspp_dagster.model.quality.dqmdl import Count, parse_metric
from mspp_dagster.model.quality.entries import BandsEntry

COUNTS = {"Status Records": Count(100, 7), "2nd_check": Count(0, 0)}
PAPER = {"normal": ["0.97", "1"], "warning": ["0.93", "0.96"], "critical": ["0", "0.92"]}


def measure(text):
    return parse_metric(text, COUNTS).measure(COUNTS)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 - Status Records.failed / status_records.total", "0.93"),
        ("1-(Status\n   Records.failed *1.05)/ Status_Records . TOTAL", "0.9265"),
        ("Status_Records.passed + 2nd check.total", "93"),
        ("2 + 3 * 4 - 6 / 4", "12.5"),
        ("10 - 3 - 2", "5"),
        ("2 ^ 3 ^ 2 + -2 ** 2", "508"),
        ("exponent(0.8649, 0.5) + 2 ^ -1", "1.43"),
        ("round(2.5) + round(-0.5) + ROUND(0.925, 2)", "2.93"),
        ("ceil(0.1 * 3 * 10) + floor(-0.5) + ceil(0.921, 2)", "2.93"),
        ("1e-2 + .5 + 1.", "1.51"),
    ],
)
def test_a_metric_is_exact(text, value):
    assert measure(text) == Fraction(value)


@pytest.mark.parametrize(
    "text", ["1 / 2nd_check.total", "0 ^ -1", "(-8) ^ 0.5", "9 ^ 9 ^ 9 ^ 9", "round(1, 1e99)", "10 ^ 400"]
)
def test_what_has_no_value_is_undefined(text):
    assert measure(text) is None


def test_a_name_with_signs_needs_quotes_only_where_it_could_be_arithmetic():
    counts = {"non-negative": Count(10, 1), "1-a": Count(10, 2), "a": Count(10, 5)}
    values = {'"non-negative".failed': 1, "10-non-negative.failed": 9, '"1-a".failed': 2, "1-a.failed": -4}
    assert {text: parse_metric(text, counts).measure(counts) for text in values} == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Status Record.failed", 'Did you mean "Status Records"'),
        ("Status_Records.fails", 'Did you mean "failed"'),
        ("__import__('os')", "It needs a number"),
        ("sqrt(2)", "not a function"),
        ("(1 + 2", "closing parenthesis at its end"),
        ("0,97", 'an operator at ",97"'),
        ("(" * 100 + "1" + ")" * 100, "nested"),
        ("", "at its end"),
    ],
)
def test_a_wrong_metric_says_where(text, message):
    with pytest.raises(ValueError, match=message):
        measure(text)


def expressions():
    def join(parts):
        (left, a), sign, (right, b) = parts
        if a is None or b is None or (sign == "/" and b == 0):
            return f"({left} {sign} {right})", None
        return f"({left} {sign} {right})", {"+": a + b, "-": a - b, "*": a * b, "/": b and a / b}[sign]

    numbers = st.decimals(0, 100, places=2).map(lambda number: (str(number), Fraction(number)))
    leaves = numbers | st.just(("Status_Records.failed", Fraction(7)))
    return st.recursive(leaves, lambda inner: st.tuples(inner, st.sampled_from("+-*/"), inner).map(join))


@given(expressions())
def test_any_expression_has_the_value_of_its_tree(expression):
    assert measure(expression[0]) == expression[1]


@pytest.mark.parametrize(
    ("bands", "value", "state"),
    [
        (PAPER, "0.93", "warning"),
        (PAPER, "0.965", "warning"),
        (PAPER, "0.925", "critical"),
        (PAPER, "0.97", "normal"),
        (PAPER, "1.2", "normal"),
        (PAPER, "-3", "critical"),
        ({"normal": ["0.99", "1"], "critical": ["0", "0.99"]}, "0.99", "normal"),
        ({"normal": ["0", "5"], "critical": ["10", "20"]}, "6", "critical"),
        ({"normal": ["0.95", "1.05"], "warning": [["0.9", "0.95"], ["1.05", "1.1"]]}, "1.07", "warning"),
    ],
)
def test_a_value_between_ranges_takes_the_worse_and_one_on_an_edge_the_better(bands, value, state):
    assert Bands.of(BandsEntry(**bands)).assess(Fraction(value)) == state
