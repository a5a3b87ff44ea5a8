"""What processes and subjects have in common: reads, periods and queries."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from pathlib import Path

from mspp_dagster.errors import Problem, suggest
from mspp_dagster.model.definitions import Dataset, Query
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.periods.calendars import calendar_of
from mspp_dagster.model.periods.period import Period, Span, is_coarser, parse_period
from mspp_dagster.model.reads import Read, parse_read
from mspp_dagster.model.resolution.datasets import check_spelling, last_period
from mspp_dagster.model.schema.periods_entry import NO_PERIODS, PeriodsEntry
from mspp_dagster.model.yaml.document import Place


@dataclass(frozen=True)
class ModelContext:
    """The rest of the model, as far as a process or a subject needs it."""

    files: ModelFiles
    today: date
    default_periods: PeriodsEntry | None
    datasets: Mapping[str, Dataset]
    declared: Collection[str]
    """The names of all datasets, including those whose entries are unusable."""
    statuses: Mapping[str, tuple[str, ...]]
    connections: Collection[str]
    channels: Collection[str]


class Resolver:
    """The base for turning an entry into a process or a subject, with each problem noted at its place."""

    name: str
    place: Place
    whole: bool
    around: ModelContext
    problems: list[Problem]

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._excused: set[str] = set()

    def _report(self, at: Place, message: str) -> None:
        self.problems.append(at.problem(f"{self._noun} {self.name} {message}"))

    def _lacks(self, message: str) -> None:
        if self.whole:
            self._report(self.place, message)

    def _is_dataset(self, name: str, at: Place, verb: str) -> bool:
        if name not in self.around.declared:
            self._report(at, f'{verb} "{name}", which is not a dataset.{suggest(name, self.around.declared)}')
        if name not in self.around.datasets:
            self._excused.add(name)
        return name in self.around.datasets

    def _reads(self, texts: Sequence[str]) -> list[Read]:
        reads: dict[str, Read] = {}
        for index, text in enumerate(texts):
            at = self.place / "reads" / index
            try:
                read = parse_read(text)
            except ValueError as error:
                self._report(at, f'reads "{text}". {error}')
                self._excused.update(re.findall(r"\w+", text))
                continue
            if not self._is_dataset(read.dataset, at, "reads"):
                self._excused.add(read.alias)
            elif read.alias.lower() in reads:
                self._report(at, f'reads two tables named {read.alias}. Rename one: "{read} as previous".')
            elif any(
                earlier.dataset == read.dataset and earlier.pinned != read.pinned
                for earlier in reads.values()
            ):
                self._report(
                    at, f"pins one read of {read.dataset} and not another. Pin all of them, or none."
                )
            else:
                reads[read.alias.lower()] = read
        return list(reads.values())

    @staticmethod
    def _counted_in(reads: Sequence[Read], periods: Span | None) -> list[Read]:
        return [
            replace(read, calendar=periods.calendar) if read.offset and periods is not None else read
            for read in reads
        ]

    def _fits(self, read: Read, periods: Span | None) -> bool:
        source = self.around.datasets[read.dataset].frequency
        if not read.offset:
            return True
        if source is None or periods is None:
            why = f"{read.dataset if source is None else 'it'} has no periods. Remove the offset."
        elif is_coarser(source, periods.frequency) and not (read.unit or read.year_to_date):
            named = f"{read.dataset}@{source}{read.offset}"
            why = (
                f'it runs by {periods.frequency} and {read.dataset} is by {source}. Name the unit: "{named}".'
            )
        else:
            return True
        self._report(self.place / "reads", f"reads {read}, but {why}")
        return False

    def _narrowed(self, own: PeriodsEntry | None, targets: list[Dataset]) -> Span | None:
        frequencies = {f"{target.name} has {target.frequency or 'none'}" for target in targets}
        if len({target.frequency for target in targets}) > 1:
            raise ValueError(f"its targets must share a frequency, but {' and '.join(sorted(frequencies))}.")
        spans = [target.periods for target in targets if target.periods is not None]
        frequency = targets[0].frequency
        if own is NO_PERIODS:
            own, agrees = None, frequency is None
        else:
            agrees = own is None or (frequency is not None and own.frequency in (None, frequency))
        if not agrees:
            raise ValueError(f"it takes its frequency from what it is about, and {min(frequencies)}.")
        if frequency is None:
            return None
        span = reduce(Span.__and__, spans)
        if own is not None:
            check_spelling(own, frequency)
            first = Period.containing(parse_period(own.first).start, frequency) if own.first else span.first
            last = last_period(own.to, frequency, self.around.today) if own.to else (span.last, span.grows)
            span &= Span(first, *last).within(
                calendar_of(own.weekdays or (), own.exceptions or (), self.around.files)
            )
        if len(span) == 0 and not any(target.grows for target in spans):
            raise ValueError(f"none of them is a period of {targets[0].name}, which has {spans[0]}.")
        return span

    def _query(self, text: str, at: Place) -> Query | None:
        name = text.strip()
        if not name.lower().endswith(".sql") or "\n" in name:
            return Query(text, at)
        try:
            return Query(self.around.files.text(name), at, name)
        except OSError as error:
            nearby = (self.around.files.root / name).parent.glob("*.sql")
            hint = suggest(name, [Path(name).with_name(path.name).as_posix() for path in nearby])
            self._report(at, f"cannot read {name}: {error.strerror}.{hint}")
        except UnicodeDecodeError:
            self._report(at, f"cannot read {name}. Save it with the encoding UTF-8.")
        return None
