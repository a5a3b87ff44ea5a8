"""Turns dataset entries into datasets."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from mspp_dagster.errors import Problem
from mspp_dagster.model.definitions import Dataset, ProjectOrigin
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.periods.calendars import calendar_of
from mspp_dagster.model.periods.period import EXAMPLES, Frequency, Period, Span, parse_period
from mspp_dagster.model.resolution.origins import resolve_origin
from mspp_dagster.model.schema import model_file
from mspp_dagster.model.schema.periods_entry import NO_PERIODS, PeriodsEntry
from mspp_dagster.model.schema.read_entry import ReadEntry
from mspp_dagster.model.schema.values import CURRENT_PERIOD
from mspp_dagster.model.tables import PERIOD_COLUMN, Shape
from mspp_dagster.model.yaml.document import Place

MAX_PERIODS = 100_000

_FEWEST_DAYS: dict[Frequency, int] = {
    "year": 365,
    "half": 181,
    "quarter": 90,
    "month": 28,
    "week": 7,
    "day": 1,
}


@dataclass(frozen=True)
class ColumnMeanings:
    """What the rest of the model says about columns, as far as that bears on reading them."""

    identifiers: Collection[str]
    """The concepts that name an identifier or a part of one."""
    strata: Collection[str]
    measures: Collection[str]
    labels: Mapping[str, Sequence[str]]
    """By dataset, the lower-case names of its scopes, and of its members if it is a hierarchy."""


def last_period(to: str | None, frequency: Frequency, today: date) -> tuple[Period, bool]:
    """The period that `to` names, and whether it moves on with time."""
    current = Period.containing(today, frequency)
    if to is None:
        return current.shift(-1), True
    if match := CURRENT_PERIOD.fullmatch(to):
        return current.shift(int(match[1] + match[2]) if match[1] else 0), True
    return Period.containing(parse_period(to).end, frequency), False


def resolve_periods(
    own: PeriodsEntry | None,
    default: PeriodsEntry | None,
    today: date,
    files: ModelFiles,
    deadline: timedelta | None = None,
) -> Span | None:
    """Lay `own` over the model's default. Raises ValueError with a message for the user."""
    if own is NO_PERIODS or (own is None and (default is None or default is NO_PERIODS)):
        return None
    own, default = own or PeriodsEntry(), default or PeriodsEntry()
    start = own.first or default.first
    if start is None:
        raise ValueError("periods need a start, like {frequency: quarter, from: 2014-Q1}.")
    frequency = own.frequency or default.frequency or parse_period(start).frequency
    if own.frequency is None:
        check_spelling(own, frequency)
    first = Period.containing(parse_period(start).start, frequency)
    to = own.to or default.to
    if to is None and deadline is not None and deadline < timedelta(0):
        # What is due before its period ends must be there to deliver.
        to = f"current+{min(999, -deadline // timedelta(days=_FEWEST_DAYS[frequency]))}"
    span = Span(first, *last_period(to, frequency, today))
    if not span.grows and len(span) == 0:
        raise ValueError(f"periods end at {span.last}, before they start at {span.first}.")
    if len(span) > MAX_PERIODS:
        raise ValueError(f"periods {span} are more than the limit of {MAX_PERIODS:,}.")
    # A default for days would turn the deadline of a monthly roll-up into working days, unasked.
    usual = default.frequency or (default.first and parse_period(default.first).frequency)
    inherited = default if frequency in ("day", usual) else PeriodsEntry()
    weekdays = inherited.weekdays if own.weekdays is None else own.weekdays
    exceptions = inherited.exceptions if own.exceptions is None else own.exceptions
    span = span.within(calendar_of(weekdays or (), exceptions or (), files))
    if not span.grows and span.last < span.first:
        raise ValueError("weekdays and except leave none of its periods.")
    return span


def check_spelling(entry: PeriodsEntry, frequency: Frequency) -> None:
    """Refuse a bound that is finer than an inherited frequency: the author forgot to override it."""
    for bound in (entry.first, entry.to):
        if bound and not CURRENT_PERIOD.fullmatch(bound):
            named = parse_period(bound)
            containing = Period.containing(named.start, frequency)
            if (
                named.frequency != frequency
                and containing.start <= named.start <= named.end <= containing.end
            ):
                raise ValueError(
                    f"periods are by {frequency}, but {bound} is a {named.frequency}. "
                    f"Write it like {EXAMPLES[frequency]}, or add frequency: {named.frequency}."
                )


def resolve_dataset(
    name: str,
    entry: model_file.DatasetEntry,
    place: Place,
    periods: Span | None,
    owners: list[str],
    settings: model_file.SettingsEntry,
    meanings: ColumnMeanings,
    problems: list[Problem],
) -> Dataset:
    def report(key: str, message: str) -> None:
        problems.append((place / key).problem(f"dataset {name}: {message}"))

    origin = resolve_origin(name, entry, place, periods, settings.connections, report)
    if entry.deadline is not None and periods is None:
        report("deadline", "a deadline counts from the end of a period, and this dataset has no periods.")
    for key, columns in (("columns", list(entry.columns)), ("key", entry.key)):
        lowered = [column.lower() for column in columns]
        if len(set(lowered)) < len(lowered):
            report(key, f"{key} names a column twice. Letter case does not tell columns apart.")
        if PERIOD_COLUMN in lowered and periods is not None:
            report(key, f"{PERIOD_COLUMN} is added when several periods are read. Choose another name.")
    if entry.optional and not (entry.columns and origin and not isinstance(origin, ProjectOrigin)):
        report(
            "optional",
            "optional needs a file or a table, and columns, which are those of an absent delivery.",
        )
    read = entry.read or ReadEntry()
    if read.header == 0 and not entry.columns:
        report("read", "header: false needs columns, to name them in the file's order.")
    for column, form in entry.columns.items():
        if form.type is None and (not form.concept or read.header == 0 or read.widths):
            problems.append((place / "columns" / column).problem(f"dataset {name}: {column} needs a type."))
    types = {column: form.type for column, form in entry.columns.items() if form.type}

    def untyped(concepts: Collection[str]) -> tuple[str, ...]:
        return tuple(
            column.lower()
            for column, form in entry.columns.items()
            if column not in types and any(concept in concepts for concept in form.concept)
        )

    shape = Shape(
        types,
        tuple(entry.key),
        identifiers=untyped(meanings.identifiers),
        keeps_offsets=settings.timezone != "UTC",
        labels=(*untyped(meanings.strata), *meanings.labels.get(name, ())),
        measures=untyped(meanings.measures),
    )
    return Dataset(
        name,
        place,
        periods,
        title=entry.title,
        description=entry.description,
        origin=origin,
        options=read.options(),
        shape=shape,
        deadline=entry.deadline,
        optional=entry.optional,
        optional_columns=frozenset(map(str.lower, entry.optional_columns)),
        group=entry.group,
        renamed_from=tuple(entry.renamed_from),
        owners=tuple(owners if entry.owners is None else entry.owners),
        column_notes={column: form.description for column, form in entry.columns.items()},
    )
