"""Rates, as they are reported."""

import json
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from mspp_dagster.linkage.metrics import Breakdown, LinkMetrics, Weights
from mspp_dagster.linkage.stored import StoredMetrics
from mspp_dagster.model.linkage.entries import AGGREGATES
from mspp_dagster.model.periods.period import public_period

if TYPE_CHECKING:
    import pandas as pd

Number = int | float | Decimal
Figure = tuple[Number | None, Number | None, float | None]
"""The total, the linked part and the rate."""


class Rate(NamedTuple):
    """One linkage rate or weighted rate of a pair in a period, overall or for one value of a stratum."""

    left: str
    right: str
    identifier: str
    period: str | None
    stratum: str | None
    stratum_value: str | None
    measure: str | None
    aggregate: str | None
    total: Number | None
    linked: Number | None
    rate: float | None
    """None where the denominator is empty or zero."""
    left_column: str | None
    """None for a dataset of several tables that hold the identifier."""
    right_column: str | None
    """None when any of several columns counts."""
    stratum_column: str | None
    level: int | None
    """In the stratum's hierarchy, from 1 at the top."""
    measure_column: str | None
    time: str
    timeliness: str
    suppressed: bool
    computed: datetime


@dataclass(frozen=True)
class Rates:
    """The rows of a linkage report, with what is missing from them."""

    rows: Sequence[Rate]
    caveats: Sequence[str]
    """What is missing, withheld or not current. Empty when nothing is."""

    def __iter__(self) -> Iterator[Rate]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def to_pandas(self) -> "pd.DataFrame":
        """The rates as a pandas frame.

        `total` and `linked` hold Python's numbers, so that no integer becomes a float.
        """
        import pandas as pd

        frame = pd.DataFrame(list(self.rows), columns=list(Rate._fields), dtype=object)
        return frame.astype({"rate": "Float64", "level": "Int64", "suppressed": bool})

    def as_json(self) -> Iterator[str]:
        """One object for each rate, with decimals as exact numbers."""
        encode = json.JSONEncoder(ensure_ascii=False).encode
        for row in self.rows:
            fields = row._asdict() | {"computed": row.computed.isoformat()}
            if isinstance(row.total, Decimal):
                exact = {name: fields.pop(name) for name in ("total", "linked")}
                spelled = (
                    f'"{name}": {"null" if value is None else f"{value:f}"}' for name, value in exact.items()
                )
                yield f"{encode(fields)[:-1]}, {', '.join(spelled)}}}"
            else:
                yield encode(fields)


class Withheld(NamedTuple):
    """The cells of one series whose total is not shown, and those whose linked part is not."""

    totals: Set[int] = frozenset()
    linked: Set[int] = frozenset()


def rates_of(
    stored: StoredMetrics,
    timeliness: str,
    link: LinkMetrics,
    breakdown: Breakdown,
    weights: Weights | None,
    withheld: Withheld,
) -> Iterator[Rate]:
    """The linkage rates of a breakdown, or its weighted rates for one measure."""
    levels = breakdown["tree"]["levels"] if "tree" in breakdown else [None] * len(breakdown["values"])
    measure, column = (weights["measure"], weights["column"]) if weights else (None, None)
    start = stored.left, stored.right, link["identifier"], public_period(stored.period), breakdown["stratum"]
    columns = link["left_column"], link["right_column"], breakdown["column"]
    for aggregate in weights["aggregates"] if weights else [None]:
        cells = zip(breakdown["values"], levels, _figures(breakdown, weights, aggregate), strict=True)
        for cell, (value, level, figure) in enumerate(cells):
            suppressed = cell in withheld.linked
            if cell in withheld.totals and breakdown["stratum"] is not None:
                continue  # Even the number of withheld cells would help to work them out.
            if suppressed:
                figure = None if cell in withheld.totals else figure[0], None, None
            what = value, measure, aggregate
            yield Rate._make(
                (
                    *start,
                    *what,
                    *figure,
                    *columns,
                    level,
                    column,
                    link["time"],
                    timeliness,
                    suppressed,
                    stored.computed,
                )
            )


def _figures(breakdown: Breakdown, weights: Weights | None, aggregate: str | None) -> Iterator[Figure]:
    if weights is None or aggregate is None:
        return map(_share, *breakdown["support"]["identifiers"])
    counts = weights.get("support", breakdown["support"])["rows"]
    match AGGREGATES[aggregate]:
        case "count":
            return map(_share, *counts)
        case "count_distinct":
            return map(_share, *weights["distinct"])
        case "sum":
            shares = map(_share, *weights["sum"])
            return (_scaled(share, weights["scale"]) for share in shares) if "scale" in weights else shares
        case "mean":
            unit = 10 ** weights.get("scale", 0)
            return (_means(unit, *cell) for cell in zip(*weights["sum"], *counts, strict=True))


def exact_rate(overall: Breakdown, weights: Weights | None, aggregate: str | None) -> Fraction | None:
    """The overall rate as a fraction that is never rounded, for bands to judge.

    None where there is no rate.
    """
    is_mean = aggregate is not None and AGGREGATES[aggregate] == "mean"
    shares = []
    for name in ("sum", "count") if is_mean else [aggregate]:
        total, linked, rate = next(_figures(overall, weights, name))
        if total is None or linked is None or rate is None:
            return None
        shares.append(Fraction(linked) / Fraction(total))
    return (shares[0] / shares[1] if shares[1] else None) if is_mean else shares[0]


def _share(total: float, linked: float) -> Figure:
    return total, linked, linked / total + 0.0 if total else None  # Adding zero turns -0.0 into 0.0.


def _scaled(figure: Figure, scale: int) -> Figure:
    return Decimal(f"{figure[0]}E-{scale}"), Decimal(f"{figure[1]}E-{scale}"), figure[2]


def _means(unit: int, total: float, linked: float, rows: float, linked_rows: float) -> Figure:
    if not linked_rows:
        return total / (rows * unit) if rows else None, None, None
    return _share(total / (rows * unit), linked / (linked_rows * unit))
