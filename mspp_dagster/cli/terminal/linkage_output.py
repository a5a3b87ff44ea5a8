"""Linkage as tables for the terminal."""

from collections.abc import Sequence
from decimal import ROUND_DOWN, Decimal

from mspp_dagster.cli.terminal.output import named, print_filled, print_table, say
from mspp_dagster.linkage.diagnosis.findings import (
    CAUSE_NAMES,
    Diagnosis,
    IdentifierSuggestion,
    LinkageExplanation,
)
from mspp_dagster.linkage.reports.rates import Number, Rate, Rates
from mspp_dagster.model.linkage.entries import AGGREGATES
from mspp_dagster.model.linkage.integrability import Integrable
from mspp_dagster.model.statuses import CURRENT
from mspp_dagster.texts import counted

_PAIRS_LISTED = 60
_PLACES = Decimal("0.0001")


def print_pairs(pairs: Sequence[Integrable]) -> None:
    rows = [
        (pair.left, pair.right, pair.identifier, ", ".join(pair.left_columns), ", ".join(pair.right_columns))
        for pair in pairs[:_PAIRS_LISTED]
    ]
    if rows:
        print_table(["left", "right", "identifier", "left columns", "right columns"], rows, clip=True)
    if len(pairs) > len(rows):
        say(f"... and {len(pairs) - len(rows):,} more. --json lists them all.")
    say(f"{counted(len({frozenset((pair.left, pair.right)) for pair in pairs}), 'pair')} can be integrated.")


def print_rates(rates: Rates) -> None:
    """A concept is followed by its column where that is needed to tell rows apart."""
    columns: dict[tuple[str, ...], set[object]] = {}
    for rate in rates:
        columns.setdefault((rate.left, rate.right, rate.identifier), set()).add(
            (rate.left_column, rate.right_column)
        )
        columns.setdefault((rate.left, rate.stratum or ""), set()).add(rate.stratum_column)
        columns.setdefault((rate.left, rate.measure or ""), set()).add(rate.measure_column)

    def concept(name: str | None, column: str | None, *owners: str) -> str | None:
        return f"{name} ({column})" if name and len(columns[*owners, name]) > 1 else name

    def line(row: Rate) -> list[object]:
        value = "  " * ((row.level or 1) - 1) + (
            "(empty)" if row.stratum_value is None else row.stratum_value
        )
        digits = 7 if AGGREGATES.get(row.aggregate or "") == "mean" else 13
        way = f"{row.left_column or 'any'} in {row.right_column or 'any'}"
        notes = ["withheld"] if row.suppressed else []
        if row.timeliness != CURRENT:
            notes.append(row.timeliness.replace("_", " "))
        measure = concept(row.measure, row.measure_column, row.left)
        return [
            *(row.left, row.right, concept(row.identifier, way, row.left, row.right), row.period),
            *(concept(row.stratum, row.stratum_column, row.left), value if row.stratum else None),
            f"{row.aggregate} of {measure}" if row.measure else None,
            *(
                _amount(row.total, digits),
                _amount(row.linked, digits),
                _rate(row.rate),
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


def print_explanation(found: LinkageExplanation) -> None:
    for diagnosis in found.links:
        _print_diagnosis(diagnosis)
    if found.routes:
        say("Routes through a third dataset:")
        rows = [
            (
                f"{route.left}.{route.left_column}",
                f"{route.bridge}: {' to '.join(route.bridge_columns)}",
                *(route.right, route.period, route.total, route.bridged, route.linked, _rate(route.rate)),
            )
            for route in found.routes
        ]
        print_filled(["from", "through", "to", "period", "total", "bridged", "linked", "rate"], rows)
    elif not found.links:
        say("No link and no route was found.")


def _print_diagnosis(diagnosis: Diagnosis) -> None:
    right = (
        f"{diagnosis.right}.{diagnosis.right_column}"
        if diagnosis.right_column
        else f"any {diagnosis.identifier} of {diagnosis.right}"
    )
    rate = "" if diagnosis.rate is None else f", a rate of {_rate(diagnosis.rate)}"
    say(
        f"{named(f'{diagnosis.left}.{diagnosis.left_column}', diagnosis.period)} in {right}: "
        f"{diagnosis.linked:,} of "
        f"{counted(diagnosis.total, 'identifier')} link{rate}, "
        f"in {diagnosis.linked_rows:,} of {counted(diagnosis.rows, 'row')}."
    )
    rows = [
        (CAUSE_NAMES[each.cause], each.rows, each.identifiers, _rate(each.gain), ", ".join(each.examples[:3]))
        for each in diagnosis.causes
    ]
    if rows:
        print_table(["cause", "rows", "identifiers", "gain", "examples"], rows, clip=True)
    for warning in diagnosis.warnings:
        say(f"Warning: {warning}")
    say()


def print_suggestions(found: Sequence[IdentifierSuggestion]) -> None:
    rows = [
        (
            *(
                f"{suggestion.left}.{suggestion.left_column}",
                f"{suggestion.right}.{suggestion.right_column}",
                suggestion.shared,
            ),
            *(_rate(suggestion.left_rate), _rate(suggestion.right_rate), suggestion.concept),
        )
        for suggestion in found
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
