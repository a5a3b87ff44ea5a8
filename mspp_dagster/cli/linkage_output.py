"""Linkage as tables for the terminal."""

from collections.abc import Sequence
from decimal import ROUND_DOWN, Decimal

from mspp_dagster.cli.output import named, print_filled, print_table, say
from mspp_dagster.linkage.findings import Diagnosis, Explanation, Reason, Suggestion
from mspp_dagster.linkage.rates import Number, Rate, Rates
from mspp_dagster.model.linkage.entries import AGGREGATES
from mspp_dagster.model.linkage.integrability import Integrable
from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.texts import counted

_PAIRS_LISTED = 60
_PLACES = Decimal("0.0001")
_CAUSES: dict[Reason, str] = {
    "no_identifier": "no identifier",
    "case_and_spaces": "letter case or spaces",
    "leading_zeros": "lost leading zeros",
    "validity_gap": "a validity gap: there at another time",
    "near_match": "a near match",
    "absent": "not there",
}


def print_pairs(pairs: Sequence[Integrable]) -> None:
    rows = [
        (one.left, one.right, one.identifier, ", ".join(one.left_columns), ", ".join(one.right_columns))
        for one in pairs[:_PAIRS_LISTED]
    ]
    if rows:
        print_table(["left", "right", "identifier", "left columns", "right columns"], rows, clip=True)
    if len(pairs) > len(rows):
        say(f"... and {len(pairs) - len(rows):,} more. --json lists them all.")
    say(f"{counted(len({frozenset((one.left, one.right)) for one in pairs}), 'pair')} can be integrated.")


def print_rates(rates: Rates) -> None:
    """A concept is followed by its column where that is needed to tell rows apart."""
    columns: dict[tuple[str, ...], set[object]] = {}
    for one in rates:
        columns.setdefault((one.left, one.right, one.identifier), set()).add(
            (one.left_column, one.right_column)
        )
        columns.setdefault((one.left, one.stratum or ""), set()).add(one.stratum_column)
        columns.setdefault((one.left, one.measure or ""), set()).add(one.measure_column)

    def concept(name: str | None, column: str | None, *owners: str) -> str | None:
        return f"{name} ({column})" if name and len(columns[*owners, name]) > 1 else name

    def line(one: Rate) -> list[object]:
        value = "  " * ((one.level or 1) - 1) + (
            "(empty)" if one.stratum_value is None else one.stratum_value
        )
        digits = 7 if AGGREGATES.get(one.aggregate or "") == "mean" else 13
        way = f"{one.left_column or 'any'} in {one.right_column or 'any'}"
        notes = ["withheld"] * one.suppressed + [one.timeliness.replace("_", " ")] * (
            one.timeliness != CURRENT
        )
        return [
            *(one.left, one.right, concept(one.identifier, way, one.left, one.right), one.period),
            *(concept(one.stratum, one.stratum_column, one.left), one.stratum and value),
            one.measure and f"{one.aggregate} of {concept(one.measure, one.measure_column, one.left)}",
            *(
                _amount(one.total, digits),
                _amount(one.linked, digits),
                _rate(one.rate),
                ", ".join(notes) or None,
            ),
        ]

    header = [
        "left",
        "right",
        "identifier",
        "period",
        "stratum",
        "value",
        "weight",
        "total",
        "linked",
        "rate",
    ]
    print_filled([*header, "note"], list(map(line, rates)))


def print_explanation(found: Explanation) -> None:
    for one in found.links:
        _print_diagnosis(one)
    if found.routes:
        say("Routes through a third dataset:")
        rows = [
            (
                f"{one.left}.{one.left_column}",
                f"{one.bridge}: {' to '.join(one.bridge_columns)}",
                *(one.right, one.period, one.total, one.bridged, one.linked, _rate(one.rate)),
            )
            for one in found.routes
        ]
        print_filled(["from", "through", "to", "period", "total", "bridged", "linked", "rate"], rows)
    elif not found.links:
        say("No link and no route was found.")


def _print_diagnosis(one: Diagnosis) -> None:
    right = f"{one.right}.{one.right_column}" if one.right_column else f"any {one.identifier} of {one.right}"
    rate = "" if one.rate is None else f", a rate of {_rate(one.rate)}"
    say(
        f"{named(f'{one.left}.{one.left_column}', one.period)} in {right}: {one.linked:,} of "
        f"{counted(one.total, 'identifier')} link{rate}, "
        f"in {one.linked_rows:,} of {counted(one.rows, 'row')}."
    )
    rows = [
        (_CAUSES[each.cause], each.rows, each.identifiers, _rate(each.gain), ", ".join(each.examples[:3]))
        for each in one.causes
    ]
    if rows:
        print_table(["cause", "rows", "identifiers", "gain", "examples"], rows, clip=True)
    for warning in one.warnings:
        say(f"Warning: {warning}")
    say()


def print_suggestions(found: Sequence[Suggestion]) -> None:
    rows = [
        (
            *(f"{one.left}.{one.left_column}", f"{one.right}.{one.right_column}", one.shared),
            *(_rate(one.left_rate), _rate(one.right_rate), one.concept),
        )
        for one in found
    ]
    print_filled(["left", "right", "shared", "left rate", "right rate", "concept"], rows)
    say(
        "Give both columns one concept whose role is identifier."
        if found
        else "No columns without a concept look like a shared identifier."
    )


def _amount(value: Number | None, digits: int) -> Number | None:
    """A float is shown without the last digits, which are the noise of adding up."""
    return Decimal(f"{Decimal(f'{value:.{digits}g}'):f}") if isinstance(value, float) else value


def _rate(value: float | None) -> Decimal | None:
    """Only a whole link is shown as 1."""
    if value is None:
        return None
    rounded = Decimal(f"{value:.4f}")
    return Decimal(value).quantize(_PLACES, ROUND_DOWN) if rounded == 1 and value < 1 else rounded
