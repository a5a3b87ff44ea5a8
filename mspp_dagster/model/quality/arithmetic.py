"""Exact arithmetic for metrics. What has no value raises ArithmeticError."""

import math
from collections.abc import Callable
from decimal import Decimal, localcontext
from fractions import Fraction

_MOST_BITS = 14_000
"""Python writes no integer of more than 4,300 digits."""
_DIGITS = 60


def bounded(value: Fraction) -> Fraction:
    """A metric may come from a message, and must not be able to fill the memory."""
    if _bits(value) > _MOST_BITS:
        raise OverflowError
    return value


def _bits(value: Fraction) -> int:
    return value.numerator.bit_length() + value.denominator.bit_length()


def power(base: Fraction, exponent: Fraction) -> Fraction:
    """A power, which is exact whenever the result is a fraction. An irrational one has 60 digits."""
    if base in (0, 1):
        return base ** (1 if exponent > 0 else -1 if exponent else 0)
    if _bits(base) * abs(exponent) > _MOST_BITS:
        raise OverflowError
    if exponent.denominator == 1:
        return base**exponent.numerator
    if base < 0:
        raise ArithmeticError
    roots = [_root(part, exponent.denominator) for part in (base.numerator, base.denominator)]
    if roots[0] and roots[1]:
        return Fraction(roots[0], roots[1]) ** exponent.numerator
    with localcontext(prec=_DIGITS):
        return Fraction(_decimal(base) ** _decimal(exponent))


def _decimal(value: Fraction) -> Decimal:
    return Decimal(value.numerator) / value.denominator


def _root(number: int, degree: int) -> int | None:
    if degree >= number.bit_length():
        return 1 if number == 1 else None
    with localcontext(prec=_DIGITS):
        guess = round((+Decimal(number)) ** (Decimal(1) / degree))
    return guess if guess**degree == number else None


def _half_away_from_zero(value: Fraction) -> int:
    """As a spreadsheet rounds."""
    return math.floor(abs(value) + Fraction(1, 2)) * (1 if value >= 0 else -1)


def _to_digits(whole: Callable[[Fraction], int]) -> Callable[..., Fraction]:
    def rounded(value: Fraction, digits: Fraction = Fraction(0)) -> Fraction:
        if digits.denominator != 1:
            raise ArithmeticError
        scale = power(Fraction(10), digits)
        return whole(value * scale) / scale

    return rounded


ceil, floor, nearest = _to_digits(math.ceil), _to_digits(math.floor), _to_digits(_half_away_from_zero)


def as_float(value: Fraction | None) -> float | None:
    try:
        return None if value is None else float(value)
    except OverflowError:
        return None
