"""Takes in an event log, whose rows name their instance and task themselves."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

from mspp_dagster.errors import DataError, suggest
from mspp_dagster.formats.readers.delivery import printable, shown
from mspp_dagster.model.workflows.definitions import Workflow
from mspp_dagster.warehouse.definition import log_definition, time_reading
from mspp_dagster.warehouse.extraction.records import Extract, RawRecords
from mspp_dagster.warehouse.extraction.times import TimeParser
from mspp_dagster.warehouse.extraction.xes import XES_NAMES
from mspp_dagster.warehouse.facts import ATTRIBUTE
from mspp_dagster.warehouse.identity import by_id, is_new
from mspp_dagster.warehouse.intake import ID_TAKEN, Intake, first_reason
from mspp_dagster.warehouse.lifecycles import LifecycleKind, is_standard, kind_of, standard
from mspp_dagster.warehouse.posting import NAMED, post, stored_events
from mspp_dagster.warehouse.relations import Relations, recoded, stacked

_REQUIRED = ("instance", "task", "time")
_CONTENT = ("instance_key", "task_key", "time", "lifecycle_key", "resource_key", "started")
_RUNNING = " running"
"""Ends the id of a row that has a start time and no end yet. The finished row will have the same id."""


class LogIntake(Intake):
    """The intake of a workflow whose sources are event logs, and need no mappings."""

    def __init__(self, workflow: Workflow, relations: Relations, is_journal: bool) -> None:
        super().__init__(workflow, relations)
        self._is_journal = is_journal

    def definition(self) -> str:
        return log_definition(self.workflow)

    def _declared(self, source: str) -> dict[str, str | None]:
        log, own = self.workflow.log, self.workflow.source(source)
        return {role: getattr(log, role) for role in XES_NAMES} | {"time": own.time, "id": own.id}

    def expected(self, source: str) -> list[str]:
        return [name for name in self._declared(source).values() if name]

    def _take(self, extract: Extract, chunks: Iterator[RawRecords], clock: TimeParser) -> None:
        events = stacked([self.interpret(extract, records, clock) for records in chunks])
        if not events.height:
            return
        lifecycles = self.workflow_store.rows("names.lifecycle")
        with ThreadPoolExecutor(2) as pool:
            keys = list(
                pool.map(partial(self.relations.keys, tidy=True), NAMED, events.select(NAMED).iter_columns())
            )
        events = events.drop(NAMED).with_columns(key.alias(f"{key.name}_key") for key in keys)
        if self.workflow_store.rows("names.lifecycle") > lifecycles and not self._is_journal:
            self.warn_of_lifecycles(extract, after=lifecycles)
        self.add(extract, self.without_known_ids(extract, events))

    def add(self, extract: Extract, events: pl.DataFrame) -> None:
        """Add those of the events that are new, and work out their instances' facts again.

        The events have their keys, and no id that is known.

        All those of their instances are among them.
        """
        former = stored_events(self.relations, events["instance_key"]) if events.height else pl.DataFrame()
        events = _without_known_content(events, former).drop("record", strict=False)
        if not events.height:
            return
        if former.height:
            former = former.filter(pl.col("instance_key").is_in(events["instance_key"].unique().implode()))
        current, is_added = stacked([former, events]), pl.int_range(pl.len()) >= former.height
        if "started" in current:
            stands = ~_is_finished(current, self.relations.names("lifecycle"))
            self.tally.added += current.select((is_added & stands).sum()).item()
            current = current.filter(stands)
        else:
            self.tally.added += events.height
        self.workflow_store.state.setdefault("times", {})[extract.source] = time_reading(
            self.workflow, extract.source
        )
        post(self.relations, current, former)

    def warn_of_lifecycles(self, extract: Extract, after: int) -> None:
        """Warn of the unknown lifecycle values among those whose keys are above `after`."""
        new = [name for key, name in self.relations.names("lifecycle").items() if key > after]
        if odd := [shown(name) for name in new if not is_standard(name)]:
            self.tally.warnings.append(
                f"{extract.name}: these lifecycle values start and end no task: {', '.join(odd[:10])}. "
                "If they should, give their meaning under `lifecycles`."
            )

    def _columns(self, extract: Extract, records: RawRecords) -> dict[str, str | None]:
        """The column that has each role: the declared one, else that with its XES name."""
        found = {}
        for role, declared in self._declared(extract.source).items():
            names = (records.name_of(name) for name in (declared, XES_NAMES.get(role)) if name)
            found[role] = next(filter(None, names), None)
            is_needed = role in _REQUIRED or (declared and not records.is_sparse)
            if found[role] is None and is_needed and extract.checks_columns:
                name = declared or XES_NAMES[role]
                advice = "" if declared else f" Or name the column of the {role} under `log:`."
                hint = suggest(name, map(printable, records.columns))
                raise DataError(f'{extract.name}: there is no column "{name}".{hint}{advice}')
            lack = f'{extract.name}: no record has "{declared}", which is declared as the {role}.'
            if found[role] is None and declared and not extract.is_replay and lack not in self.tally.warnings:
                self.tally.warnings.append(lack)
        return found

    def interpret(self, extract: Extract, records: RawRecords, clock: TimeParser) -> pl.DataFrame:
        """The usable records as events. The others are rejected, each with its reason."""
        columns = self._columns(extract, records)
        label = {role: name or self._declared(extract.source)[role] or role for role, name in columns.items()}
        texts = {
            role: records.column(columns[role])
            for role in ("time", "started")
            if role == "time" or columns[role]
        }
        times = dict(zip(texts, clock.read(list(texts.values())), strict=True))
        events = records.about.select(pl.selectors.by_name("record", "arrival", "stream", require_all=False))
        events = events.with_columns(**times, **{role: records.text(columns[role]) for role in NAMED})
        events = events.cast({role: _coded(role) for role in NAMED})
        events = events.with_columns(lifecycle=self._lifecycles(events["lifecycle"]))
        if columns["id"]:
            events = events.with_columns(id=records.text(columns["id"]))
        if "started" in times:
            events = _with_running_tasks(events, texts["time"].is_null() & times["started"].is_not_null())

        checks = {f"{label['instance']} is empty": events["instance"].is_null()}
        if not self._is_journal:  # Some of its entries are about no run.
            checks[f"{label['task']} is empty"] = events["task"].is_null()
        for role, text in texts.items():
            checks[f"{label[role]} is not a time"] = text.is_not_null() & times[role].is_null()
        checks[f"{label['time']} is empty"] = events["time"].is_null()
        if "started" in times:
            checks["it ends before it starts"] = times["started"] > times["time"]
        reasons = first_reason(checks)
        self.reject(extract, records, reasons)
        events = events.with_columns(self._attributes(records, set(columns.values())))
        return events if reasons.null_count() == reasons.len() else events.filter(reasons.is_null())

    def _lifecycles(self, values: pl.Series) -> pl.Series:
        own = {name.lower(): meaning for name, meaning in self.workflow.log.lifecycles.items()}

        def translate(names: pl.Series) -> pl.Series:
            return pl.Series(
                [own.get(name.lower()) or standard(name) for name in names], dtype=_coded("lifecycle")
            )

        return recoded(values.fill_null("complete"), translate)

    def _attributes(self, records: RawRecords, used: set[str | None]) -> list[pl.Series]:
        listed = self.workflow.log.attributes
        kept = records.columns.keys() - used if listed is None else set(map(records.name_of, listed))
        names = [name for name, column in records.columns.items() if name in kept and column.count()]
        keys = self.relations.keys("attribute", pl.Series(names, dtype=pl.String))
        return [records.text(name).alias(f"{ATTRIBUTE}{key}") for name, key in zip(names, keys, strict=True)]

    def without_known_ids(self, extract: Extract, events: pl.DataFrame) -> pl.DataFrame:
        """The events whose id is new, or that have none.

        One that differs from the first with its id is rejected.
        """
        if "id" not in events:
            return events
        unnamed, named = events.filter(pl.col("id").is_null()), events.drop_nulls("id")
        new, conflicts = by_id(named, self.relations.find("events", "id", named["id"]), _CONTENT)
        if conflicts.any():
            self._reject_conflicts(extract, named.filter(conflicts))
        return stacked([named.filter(new), unnamed])

    def _reject_conflicts(self, extract: Extract, events: pl.DataFrame) -> None:
        """Their text has been let go by now, so it is put together again."""
        declared, columns = self._declared(extract.source), {}
        for role in (*NAMED, "time", "started", "id"):
            if role in NAMED:
                column = events[f"{role}_key"].replace_strict(self.relations.names(role), default=None)
            elif role not in events:
                continue
            else:
                column = events[role] if role == "id" else events[role].dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
            columns[declared[role] or XES_NAMES[role]] = column
        records = RawRecords(columns, events.select("record", "arrival"))
        self.reject(extract, records, pl.repeat(ID_TAKEN, events.height, eager=True))


def _without_known_content(events: pl.DataFrame, former: pl.DataFrame) -> pl.DataFrame:
    """An event without an id is known by its content."""
    if not former.height:
        return events
    if "id" not in events:
        return events.filter(is_new(events, former, _CONTENT))
    unnamed = events.filter(pl.col("id").is_null())
    return stacked([events.drop_nulls("id"), unnamed.filter(is_new(unnamed, former, _CONTENT))])


def _coded(role: str) -> pl.Categorical:
    """Columns that shared their codes could not be encoded side by side."""
    return pl.Categorical(pl.Categories(role, "mspp"))


def _with_running_tasks(events: pl.DataFrame, is_running: pl.Series) -> pl.DataFrame:
    """A row with a start time and no end is a start."""
    changed = {"time": pl.col("started"), "lifecycle": pl.lit("start", _coded("lifecycle"))}
    if "id" in events:
        changed["id"] = pl.col("id") + _RUNNING
    return events.with_columns(
        pl.when(is_running).then(new).otherwise(name).alias(name) for name, new in changed.items()
    )


def _is_finished(events: pl.DataFrame, lifecycles: dict[int, str]) -> pl.Series:
    """Marks the rows of running tasks whose finished row has come since, and takes their place.

    That is the row with the same id or, where either has none, with the same task and start time.
    """

    def of_kind(*kinds: LifecycleKind) -> pl.Series:
        return events["lifecycle_key"].is_in([k for k, name in lifecycles.items() if kind_of(name) in kinds])

    is_running = of_kind(LifecycleKind.START) & events["started"].is_not_null()
    if not is_running.any():
        return is_running
    finished = events.filter(of_kind(LifecycleKind.COMPLETE, LifecycleKind.ABORT))

    def is_like(others: pl.DataFrame) -> pl.Series:
        task = ["instance_key", "task_key", "started"]
        marked = others.select(task).unique().with_columns(like=True)
        return events.select(task).join(marked, task, "left", maintain_order="left")["like"].is_not_null()

    found = is_like(finished)
    if "id" in events:
        is_same = events["id"].str.strip_suffix(_RUNNING).is_in(finished["id"].implode())
        is_named = events["id"].str.ends_with(_RUNNING).fill_null(False)
        found = (is_same | is_like(finished.filter(pl.col("id").is_null()))).zip_with(is_named, found)
    return found & is_running
