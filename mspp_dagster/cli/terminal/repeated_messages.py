"""One line for a trouble that many periods share, so that the others are not scrolled out of sight."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from mspp_dagster.work.running.reports import Failed, WaitingWork

Trouble = TypeVar("Trouble", "Failed", "WaitingWork")

_FEWEST = 4


@dataclass(frozen=True)
class RepeatedMessage(Generic[Trouble]):
    first: Trouble
    periods: Sequence[str] = ()
    """All that it stands for, if they are several."""

    @property
    def remark(self) -> str:
        if not self.periods:
            return ""
        return f"\n  Likewise in {len(self.periods) - 1:,} more periods, up to {self.periods[-1]}."

    def widen(self, step: str) -> str:
        """A range over a gap would reach a period that was not named, and the step may be an approval."""
        from mspp_dagster.model.periods.period import parse_period

        periods = list(map(parse_period, self.periods))
        is_unbroken = periods and all(earlier.shift(1) == later for earlier, later in pairwise(periods))
        return f"{step}..{periods[-1]}" if is_unbroken and step.endswith(f" -p {periods[0]}") else step


def folded(troubles: Sequence[Trouble], text: Callable[[Trouble], str]) -> Iterator[RepeatedMessage[Trouble]]:
    """Those of one process are alike if their texts differ only in their own period and the one before."""
    from mspp_dagster.model.periods.period import parse_period

    groups: dict[tuple[str, str], list[Trouble]] = {}
    for trouble in troubles:
        form = text(trouble)
        if trouble.period:
            form = form.replace(trouble.period, "\0").replace(
                str(parse_period(trouble.period).shift(-1)), "\1"
            )
        groups.setdefault((trouble.process, form), []).append(trouble)
    for group in groups.values():
        group.sort(key=lambda member: member.period_label)
        if len(group) < _FEWEST:
            yield from map(RepeatedMessage, group)
        else:
            yield RepeatedMessage(group[0], [str(member.period) for member in group])
