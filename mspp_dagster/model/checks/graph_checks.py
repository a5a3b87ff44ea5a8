"""Checks of the model as a whole: writers and the reach of reads."""

import re
from collections.abc import Collection as Names
from collections.abc import Iterator
from itertools import combinations

from mspp_dagster.errors import Problem
from mspp_dagster.model.definitions import Collection, Dataset, Model, Process, TableOrigin
from mspp_dagster.model.periods.period import Span
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.reads import NAME, Read


def check_writers(model: Model, excused: Names[str]) -> Iterator[Problem]:
    """Every collection has exactly one writer. Datasets in `excused` may have one that is unusable."""
    for name, dataset in model.datasets.items():
        writers = model.writers[name]
        for first, second in combinations(writers, 2):
            shared = (
                None if first.periods is None or second.periods is None else first.periods & second.periods
            )
            if shared is None or len(shared):
                yield (second.place / "writes").problem(
                    f"processes {first.name} and {second.name} both write "
                    f"{Collection(name, str(shared or ''))}. "
                    "Remove one, or give them periods that do not overlap."
                )
        if name in excused:
            continue
        if not writers:
            yield dataset.place.problem(
                f"nothing writes dataset {name}. Give it a file or a table, or list it under the writes "
                "of a process."
            )
        elif dataset.periods is not None and (gaps := _gaps(dataset.periods, writers)):
            yield dataset.place.problem(
                f"nothing writes {name} {', '.join(map(str, gaps))}. "
                f"Widen the periods of {writers[0].name}, add a process, or narrow those of the dataset."
            )
        for writer in writers:
            if fault := _origin_fault(dataset, writer, writers):
                yield (writer.place / "writes").problem(f"process {writer.name} {fault}")


def _origin_fault(dataset: Dataset, writer: Process, writers: list[Process]) -> str | None:
    name, origin = dataset.name, dataset.origin
    if writer.kind == "external" and origin is None:
        return f"loads its targets on finish, but {name} has no file or table."
    if writer.kind == "procedure" and not isinstance(origin, TableOrigin):
        return f"leaves its result in the database, but {name} has no table to read it from."
    is_read = {"load", "external", *(("procedure", "command") if isinstance(origin, TableOrigin) else ())}
    if (
        origin is not None
        and writer is writers[0]
        and not any(process.kind in is_read for process in writers)
    ):
        return (
            f"computes {name}, so its source would never be loaded. Remove that, or give the process kind: "
            "external."
        )
    return None


def check_renames(model: Model) -> Iterator[Problem]:
    """A history goes to one dataset."""
    heirs: dict[str, str] = {}
    for name, dataset in model.datasets.items():
        for old in dataset.renamed_from:
            if not re.fullmatch(NAME, old):
                fault = "that is not the name of a dataset"
            elif old in model.datasets:
                fault = f"{old} is still a dataset. Remove one of the two"
            elif heirs.setdefault(old, name) != name:
                fault = f"so is {heirs[old]}. Only one can have its history"
            else:
                continue
            yield (dataset.place / "renamed_from").problem(
                f"dataset {name} is renamed from {old}, but {fault}."
            )


def check_publications(model: Model) -> Iterator[Problem]:
    """A problem for each two processes that replace the same rows, and so would undo each other."""
    publishers = [process for process in model.processes.values() if process.publish]
    for first, second in combinations(publishers, 2):
        assert first.publish is not None
        assert second.publish is not None
        same_table = (first.publish.connection, first.publish.table) == (
            second.publish.connection,
            second.publish.table,
        )
        if first.periods is not None and second.periods is not None and first.frequency == second.frequency:
            same_table &= len(first.periods & second.periods) > 0
        if same_table:
            yield (second.place / "publish").problem(
                f"processes {first.name} and {second.name} both publish to {first.publish.table}. Give each "
                "its own table."
            )


def _gaps(periods: Span, writers: list[Process]) -> list[Span]:
    if any(span is not None and span.calendar for span in (periods, *(writer.periods for writer in writers))):
        unwritten = set(periods).difference(*(writer.periods or () for writer in writers))
        return [Span(period, period) for period in sorted(unwritten)[:3]]
    gaps, position = [], periods.first
    for span in sorted((writer.periods for writer in writers if writer.periods), key=lambda span: span.first):
        gaps.append(Span(position, span.first.shift(-1)))
        position = max(position, span.last.shift(1))
    return [gap for gap in [*gaps, Span(position, periods.last)] if len(gap)]


def check_reach(model: Model) -> Iterator[Problem]:
    """A problem for each read of a period that its source will never have.

    One that is yet to come is waited for.
    """
    readers: list[Process | Subject] = [*model.processes.values(), *model.subjects.values()]
    for reader in readers:
        noun = "process" if isinstance(reader, Process) else "subject"
        for read in reader.reads:
            if message := _overreach(noun, reader.periods, read, model.datasets[read.dataset].periods):
                yield (reader.place / "reads").problem(f"{noun} {reader.name} reads {read}, {message}")


def _overreach(noun: str, own: Span | None, read: Read, source: Span | None) -> str | None:
    if source is None or own is None:
        return None
    for period in own if source.calendar else ():
        if not len(read.periods(period, source)):
            return (
                f"which for {period} has no period: the calendar of {read.dataset} leaves it out. "
                f"Give the {noun} "
                f"the same weekdays and except, or read the last working day with {read.dataset}@-1..0.last."
            )
    first, last = read.periods(own.first, source).first, read.periods(own.last, source).last
    if first < source.first:
        return (
            f"which for {own.first} is {read.dataset} {first}, but {read.dataset} starts at {source.first}. "
            f"Give {read.dataset} periods: {{from: {first}}}, or start the {noun} later with its own periods."
        )
    if len(own) and last > source.last and not source.grows:
        return (
            f"which for {own.last} is {read.dataset} {last}, but {read.dataset} ends at {source.last}. "
            f"Give {read.dataset} periods: {{to: {last}}}, or end the {noun} earlier."
        )
    return None
