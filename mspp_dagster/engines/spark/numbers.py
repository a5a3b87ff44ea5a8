"""Arithmetic on which the engines differ, spelled so that Spark gives DuckDB's result to the last bit."""

from mspp_dagster.engines.spark.values import UntranslatableError, Value, digits_of, double, once, text

_SPLITTER = 2.0**27 + 1
_MOST_DIGITS = 22
"""The last power of ten that a DOUBLE holds exactly."""
NAN, INFINITY = (f"CAST({text(name)} AS DOUBLE)" for name in ("NaN", "Infinity"))


def quotient(left: Value, right: Value) -> str:
    """SQL for a division of doubles.

    By zero it is infinite or NaN, where Spark's own fails. The power keeps the sign of the zero.
    """
    return once(
        left, lambda a: once(right, lambda b: f"coalesce(try_divide({a}, {b}), {a} * power({b}, -1D))")
    )


def remainder(left: Value, right: Value) -> str:
    return once(right, lambda b: f"{left} % IF({b} = 0, {NAN}, {b})")


def wide_quotient(left: Value, right: Value) -> str:
    """SQL for the integer division of wide integers. Spark's div has only 64 bits."""
    return once(left, lambda a: once(right, lambda b: f"({a} - {a} % {b}) / {b}"))


def floor(value: object) -> str:
    """SQL for the floor of a double, as a double.

    Spark's own gives an integer, which a large number does not fit.
    """
    return once(value, lambda x: f"IF(rint({x}) > {x}, rint({x}) - 1, rint({x}))")


def half_away(value: object) -> str:
    return once(value, lambda x: f"IF(abs({x} - rint({x})) = 0.5D, {x} + signum({x}) / 2, rint({x}))")


def rounded(value: Value, digits: Value | None = None) -> str:
    """SQL that rounds a double as DuckDB does.

    DuckDB rounds the binary number, in which 0.155 is below the half. Spark rounds its spelling.
    """
    places = int(digits.fixed) if digits else 0
    if abs(places) > _MOST_DIGITS:
        raise UntranslatableError(f"Round to at most {_MOST_DIGITS} digits.")
    if value.kind != "f":
        return f"round({value}, {places})"
    if not places:
        return half_away(value)
    unit = 10.0 ** abs(places)
    scale, unscale = "*/" if places > 0 else "/*"

    def body(x: str) -> str:
        scaled = f"({x} {scale} {double(unit)})"
        whole = half_away(scaled)
        if places > 0:
            away = f"transform(array({x}), t -> IF(signum({_lost('t', unit)}) = -signum(t), -0.5D, 0.5D))[0]"
            tie = f"signum({x}) * (abs({scaled}) + {away})"
            whole = f"IF(abs({scaled} - rint({scaled})) = 0.5D, {tie}, rint({scaled}))"
        return f"IF(abs({scaled}) < {INFINITY}, {whole} {unscale} {double(unit)}, {x})"

    return once(value, body)


def _lost(x: str, factor: float) -> str:
    """What rounding takes from a product, exactly. Each factor is split into halves that multiply exactly."""
    spread = f"{x} * {double(_SPLITTER)}"
    high = f"({spread} - ({spread} - {x}))"
    low = f"({x} - {high})"
    upper = factor * _SPLITTER - (factor * _SPLITTER - factor)
    first, second = double(upper), double(factor - upper)
    return (
        f"({high} * {first} - {x} * {double(factor)} + {high} * {second} + {low} * {first} "
        f"+ {low} * {second})"
    )


def as_decimal(value: Value, form: str, cast: str) -> str:
    """SQL that casts a double to a decimal as DuckDB does.

    DuckDB scales a DOUBLE, rounds it and takes all its digits. Spark would take the shortest spelling.
    """
    scale, word = digits_of(form)[1], 2**63
    if scale > _MOST_DIGITS:
        raise UntranslatableError(f"Keep at most {_MOST_DIGITS} digits after the point.")

    def digits(whole: str) -> str:
        def high(unit: int) -> str:
            return f"{cast}({whole} / {double(unit)} AS BIGINT) * {unit}BD"

        in_two_words = f"{high(word)} + {cast}({whole} % {double(word)} AS BIGINT)"
        too_large = f"{cast}({whole} * 2 AS DECIMAL(38,0))"
        return (
            f"CASE WHEN abs({whole}) < {double(2**120)} THEN {in_two_words} "
            f"WHEN abs({whole}) <= 1E38D THEN {high(4 * word)} ELSE {too_large} END"
        )

    whole = once(half_away(f"({value} * {double(10.0**scale)})"), digits)
    return f"{cast}(({whole}) * 1E-{scale}BD AS {form})"
