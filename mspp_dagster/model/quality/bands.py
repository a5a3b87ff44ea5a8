"""The requirement on a dimension: which values are normal, a warning or critical."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from mspp_dagster.model.quality.entries import BandsEntry
from mspp_dagster.model.statuses import CRITICAL, NORMAL, UNDEFINED, WARNING, severity


class Band(NamedTuple):
    """A range of values, and the state that it stands for."""

    state: str
    low: Fraction
    high: Fraction


@dataclass(frozen=True)
class Bands:
    """The ranges that turn a dimension's value into normal, warning or critical."""

    bands: tuple[Band, ...]
    text: str
    """As they were written."""

    @staticmethod
    def of(entry: BandsEntry) -> "Bands":
        """The bands that an entry writes. Raises ValueError with a message for the user."""
        written = [(state, *ends) for state in (NORMAL, WARNING, CRITICAL) for ends in getattr(entry, state)]
        if not written:
            raise ValueError("It needs a range, like {normal: [0.97, 1], critical: [0, 0.97]}.")
        for state, low, high in written:
            if Fraction(low) > Fraction(high):
                raise ValueError(f"The range for {state} runs backwards. Write [{high}, {low}].")
        return Bands(
            tuple(Band(state, Fraction(low), Fraction(high)) for state, low, high in written),
            ", ".join(f"{state} {low} to {high}" for state, low, high in written),
        )

    def assess(self, value: Fraction | None) -> str:
        """The state of a value.

        In several ranges it takes the better, between two the worse, and outside all the nearest.
        """
        if value is None:
            return UNDEFINED
        if inside := [band.state for band in self.bands if band.low <= value <= band.high]:
            return min(inside, key=severity)
        below = max((band.high for band in self.bands if band.high < value), default=None)
        above = min((band.low for band in self.bands if band.low > value), default=None)
        return max((self.assess(edge) for edge in (below, above) if edge is not None), key=severity)

    def shortfall(self, value: Fraction) -> Fraction:
        """How far a value is from the best that the bands know. It orders values from good to bad."""
        best = min((band.state for band in self.bands), key=severity)
        return min(
            max(band.low - value, value - band.high, Fraction(0)) for band in self.bands if band.state == best
        )
