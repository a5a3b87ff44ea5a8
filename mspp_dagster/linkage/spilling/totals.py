"""Adds up the breakdowns of pieces, cell by cell."""

from collections.abc import Hashable, Sequence
from typing import Any

from mspp_dagster.linkage.kernel.arrays import Flags
from mspp_dagster.linkage.kernel.measures import without_noise
from mspp_dagster.linkage.kernel.tallies import CellTally
from mspp_dagster.linkage.metrics import Breakdown, Figures, Heading, Support, Weights

Values = Sequence[str | None]


class Totals:
    """The running sums of one stratum's cells, or of the overall cell.

    A piece has only the cells that its rows are in.
    """

    def __init__(self) -> None:
        self.named: set[Any] = set()
        """The stratum's values, as they are stored."""
        self._sums: dict[Hashable, dict[str | None, tuple[int | float, int | float]]] = {}
        self._weights: dict[int, Weights] = {}
        """For each measure, every entry that any piece had."""

    def add(self, tally: CellTally, linked: Flags) -> None:
        """Add the counts and sums of one piece."""
        piece = tally.of(linked)
        values = piece["values"]
        self.named.update(tally.cells.named)
        self._add_support(None, values, piece["support"])
        for number, (weights, noise) in enumerate(zip(piece["weights"], tally.noises(linked), strict=True)):
            self._weights[number] = self._weights.get(number, weights) | weights
            self._add_support(number, values, weights.get("support", piece["support"]))
            if "sum" in weights:
                self._add(("sum", number), values, weights["sum"])
            if noise is not None:
                self._add(("noise", number), values, noise)

    def add_distinct(self, number: int, piece: Breakdown) -> None:
        """Add a measure's distinct counts, from a piece that was cut by its value and has no other
        measure.
        """
        self._add(("distinct", number), piece["values"], piece["weights"][0]["distinct"])

    def merge(self, other: "Totals") -> None:
        """Add the totals of other pieces."""
        self.named |= other.named
        for number, weights in other._weights.items():
            self._weights[number] = self._weights.get(number, weights) | weights
        for name, cells in other._sums.items():
            self._add(
                name,
                list(cells),
                Figures([cell[0] for cell in cells.values()], [cell[1] for cell in cells.values()]),
            )

    def breakdown(self, heading: Heading) -> Breakdown:
        """The totals as a breakdown with the cells of this heading."""
        values, found = heading["values"], []
        for number, seen in self._weights.items():
            weights = Weights(measure=seen["measure"], column=seen["column"], aggregates=seen["aggregates"])
            if "support" in seen:
                weights["support"] = self._support(number, values)
            if "sum" in seen:
                sums = self._figures(("sum", number), values)
                if ("noise", number) in self._sums:
                    sums = Figures(*map(without_noise, sums, self._figures(("noise", number), values)))
                weights["sum"] = sums
            if "scale" in seen:
                weights["scale"] = seen["scale"]
            if "distinct" in seen:
                weights["distinct"] = self._figures(("distinct", number), values)
            found.append(weights)
        return {**heading, "support": self._support(None, values), "weights": found}

    def _add_support(self, number: int | None, values: Values, support: Support) -> None:
        self._add(("rows", number), values, support["rows"])
        self._add(("identifiers", number), values, support["identifiers"])

    def _support(self, number: int | None, values: Values) -> Support:
        return {
            "rows": self._figures(("rows", number), values),
            "identifiers": self._figures(("identifiers", number), values),
        }

    def _add(self, name: Hashable, values: Values, figures: Figures) -> None:
        sums = self._sums.setdefault(name, {})
        for value, total, linked in zip(values, *figures, strict=True):
            before = sums.get(value, (0, 0))
            sums[value] = before[0] + total, before[1] + linked

    def _figures(self, name: Hashable, values: Values) -> Figures:
        cells = [self._sums.get(name, {}).get(value, (0, 0)) for value in values]
        return Figures([total for total, _ in cells], [linked for _, linked in cells])
