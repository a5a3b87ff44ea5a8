"""The periods that a page offers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from mspp_dagster.errors import UsageError
from mspp_dagster.model.periods.period import Span, label
from mspp_dagster.model.selection import asked_span

_NEARBY = 200


@dataclass(frozen=True)
class PeriodChoice:
    """The period that a page shows, and the others that it offers."""

    chosen: str
    """Empty where there are no periods."""
    series: list[str]
    """All of the chosen one's frequency, earliest first."""
    options: list[str]
    """Those near it, and the latest of other frequencies."""

    def neighbour(self, by: int) -> str | None:
        place = self.series.index(self.chosen) + by if self.chosen else -1
        return self.series[place] if 0 <= place < len(self.series) else None


def choose_of(name: str, span: Span | None, asked: str) -> PeriodChoice:
    """The choice among the periods of one dataset or process. Raises UsageError if it has none yet."""
    if span is not None and not span:
        raise UsageError(f"{name} has no period yet. Its first is {span.first}, which has not come.")
    return choose([span], asked)


def choose(spans: Iterable[Span | None], asked: str) -> PeriodChoice:
    """The choice among the periods of several spans.

    By default the latest period of the frequency that most of the spans have.
    """
    counts = Counter(spans)
    frequencies: Counter[str] = Counter()
    for span in filter(None, counts):
        frequencies[span.frequency] += counts[span]
    series = {
        frequency: sorted(
            {label(period) for span in filter(None, counts) if span.frequency == frequency for period in span}
        )
        for frequency, _ in frequencies.most_common()
    }
    if not series:
        return PeriodChoice("", [], [])
    wanted = asked_span(asked or None)
    own = next(iter(series.values())) if wanted is None else series.get(wanted.frequency, [])
    chosen = own[-1] if wanted is None else str(wanted)
    if chosen not in own:
        raise UsageError(f"There is no period {chosen} here.")
    place = own.index(chosen)
    others = [period for labels in series.values() if labels is not own for period in labels[:-_NEARBY:-1]]
    return PeriodChoice(chosen, own, own[max(0, place - _NEARBY) : place + _NEARBY][::-1] + others)
