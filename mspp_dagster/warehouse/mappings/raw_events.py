"""Takes in raw IT events. They are kept as they came, so that edited mappings can be run on them again."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from mspp_dagster.engines.engine import Engine
from mspp_dagster.errors import DataError, suggest
from mspp_dagster.formats.readers.delivery import printable
from mspp_dagster.formats.readers.headings import loosely
from mspp_dagster.formats.readers.spellings import spellings
from mspp_dagster.formats.readers.spellings.times import date_order
from mspp_dagster.model.tables import sql_type
from mspp_dagster.warehouse.extraction import snapshots
from mspp_dagster.warehouse.extraction.records import TIME, Extract, RawRecords
from mspp_dagster.warehouse.extraction.times import TimeParser
from mspp_dagster.warehouse.extraction.values import converted, frame_type
from mspp_dagster.warehouse.identity import by_id, is_new
from mspp_dagster.warehouse.intake import ID_TAKEN, Intake, first_reason, with_origin
from mspp_dagster.warehouse.mappings.program import MappingProgram
from mspp_dagster.warehouse.mappings.running import Changes, first_phase, second_phase
from mspp_dagster.warehouse.relations import Relations, stacked
from mspp_dagster.work.running.leases import now

_CONTENT = ("time", "fields")
_KEPT = ("rejects", "alerts", "names", "image")
"""The relations that do not follow from the mappings."""


class RawIntake(Intake):
    """The intake of a workflow whose sources are raw events, which its mappings interpret."""

    def __init__(self, program: MappingProgram, relations: Relations) -> None:
        super().__init__(program.workflow, relations)
        self.program = program

    def expected(self, source: str) -> list[str]:
        own = self.workflow.source(source)
        return [name for name in (own.time, *own.key) if name]

    def definition(self) -> str:
        return self.program.digest

    def rebuild(self) -> None:
        """Runs the present mappings on every event that has ever come."""
        self.program.check()
        raw = self.relations.read("raw")
        self.workflow_store.drop(
            [f for f in self.workflow_store.files if f.relation.partition(".")[0] not in _KEPT]
        )
        self.workflow_store.state.pop("totals", None)
        for (source,), group in (
            raw.sort("arrival").partition_by("source", as_dict=True).items() if raw.height else ()
        ):
            records = RawRecords.stored(group.drop("source", "id"), self._needed(source))
            self.take(Extract(source, "the stored events", [records], checks_columns=False, is_replay=True))
        self.replay()

    def _needed(self, source: str) -> list[str]:
        own = self.workflow.source(source)
        names = (own.time, own.type, own.id, *own.key, *self.workflow.events.fields)
        return list(dict.fromkeys(_field(name) for name in names if name))

    def _take(self, extract: Extract, chunks: Iterator[RawRecords], clock: TimeParser) -> None:
        chunks = (self.with_plain_names(extract, records) for records in chunks)
        if self.workflow.source(extract.source).key and not extract.is_replay:
            chunks = self._snapshot_changes(extract, chunks)
        with closing(Engine(self.workflow_store.scratch)) as engine:
            read = [self.interpret(engine, extract, records, clock) for records in chunks]
            about, events = (stacked([frames[n] for frames in read]) for n in (0, 1))
            if about.height and (changes := self.admit(engine, extract, about, events)):
                second_phase(engine, self.program, self.relations, changes)

    def admit(self, engine: Engine, extract: Extract, about: pl.DataFrame, events: pl.DataFrame) -> Changes:
        """Keeps the events that are new and of use. Returns the changes that they cause, if there are any."""
        new = self._new_ones(extract, about)
        about, events = about.filter(new), events.filter(new)
        if not about.height:
            return {}
        changes, reasons = first_phase(engine, self.program, events)
        self.reject(extract, RawRecords({}, about.drop("id")), reasons)
        about = about.filter(reasons.is_null())
        self.tally.added += about.height
        self.relations.add("raw", with_origin(about, extract))
        return changes if about.height else {}

    def with_plain_names(self, extract: Extract, records: RawRecords) -> RawRecords:
        """The records with their columns named as fields, so that the spelling of a heading makes no other
        event.

        Raises DataError if an expected column is missing.
        """
        for name in self.expected(extract.source) if extract.checks_columns else ():
            if records.name_of(name) is None:
                hint = suggest(name, map(printable, records.columns))
                raise DataError(f'{extract.name}: there is no column "{name}".{hint}')
        columns = {_field(name): column for name, column in records.columns.items()}
        return replace(records, columns=columns) if len(columns) == len(records.columns) else records

    def _snapshot_changes(self, extract: Extract, chunks: Iterator[RawRecords]) -> Iterator[RawRecords]:
        source = self.workflow.source(extract.source)
        states = snapshots.states(chunks, source.key)
        changes = snapshots.compared(self.relations, extract, states, source.key)
        if extract.is_whole and extract.may_be_old:
            self._note_snapshot(extract, snapshots.digest_of(states), has_changes=bool(changes.height))
        if changes.height:
            moment = (extract.at or now()).astimezone(UTC)
            if extract.is_whole:
                self._advance_snapshot(extract, moment)
            deletes = changes.filter(type="delete")
            deletes = deletes.with_columns(
                arrival=self._arrivals(deletes.height), record=pl.lit(None, pl.Int64)
            )
            changes = stacked([changes.filter(pl.col("type") != "delete"), deletes])
            snapshots.remember(self.relations, extract.source, changes)
            self.tally.read += deletes.height
            taken = pl.lit(moment.replace(tzinfo=None), TIME)
            is_undated = pl.col("type") == "delete" if source.time else pl.col("key").is_not_null()
            about = changes.with_columns(time=pl.when(is_undated).then(taken)).drop("key")
            yield RawRecords.stored(about, self._needed(extract.source))

    def _note_snapshot(self, extract: Extract, digest: str, has_changes: bool) -> None:
        """One that is known and yet changes something has been replaced since, and would undo that."""
        offset = f"snapshot {extract.source} {digest}"
        if (
            has_changes
            and not extract.is_forced
            and (extract.was_loaded or offset in self.workflow_store.offsets)
        ):
            raise DataError(
                f"{extract.name}: this snapshot was loaded before and has since been replaced, so it would "
                "undo the later changes. Take it away or, if the rows really are as they were then, load it "
                "again with --force."
            )
        self.workflow_store.offsets[offset] = True

    def _advance_snapshot(self, extract: Extract, taken: datetime) -> None:
        """An older snapshot would undo the changes since, and pass for the present state."""
        latest = self.workflow_store.state.setdefault("snapshots", {})
        last = datetime.fromisoformat(latest.get(extract.source, taken.isoformat()))
        if extract.at and taken < last:
            raise DataError(
                f"{extract.name}: a snapshot of {last:%Y-%m-%d %H:%M:%S} UTC is loaded, and this is older. "
                f"To load them all again in order: mspp events reset {self.workflow.name}"
            )
        latest[extract.source] = taken.isoformat()

    def interpret(
        self, engine: Engine, extract: Extract, records: RawRecords, clock: TimeParser
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The usable records as they are stored, and as the table `it_events`."""
        source, fields = self.workflow.source(extract.source), self.workflow.events.fields
        instants = [name for name, form in fields.items() if form == "timestamp"]
        time, *times = clock.read([records.column(name) for name in (source.time, *instants)])
        kind, about = records.text(source.type), records.about
        if "time" in about:
            time = about["time"].zip_with(about["type"].eq_missing("delete") & bool(source.key), time)
            time, kind = time.fill_null(about["time"]), kind.fill_null(about["type"])
        if "not_before" in about:
            is_early = (time < about["not_before"]).fill_null(False)
            time = about["not_before"].zip_with(is_early, time)
            # It is kept only where it counts, so that an edited time zone still moves all other changes.
            records = records.noting(not_before=pl.when(is_early).then("not_before"))
        records = records.noting(time=time, type=kind, fields=records.fields())

        typed = dict(zip(instants, times, strict=True))
        typed |= {
            n: self._typed(engine, extract, records.text(n), form)
            for n, form in fields.items()
            if n not in typed
        }
        checks = {f"{name} is empty": records.column(name).is_null() for name in source.key}
        checks[f"{source.time} is empty"] = time.is_null() & records.column(source.time).is_null()
        checks[f"{source.time} is not a time"] = time.is_null()
        for name, values in typed.items():
            checks[f"{name} is no {fields[name]}"] = values.is_null() & records.column(name).is_not_null()
        reasons = first_reason(checks)
        self.reject(extract, records, reasons)

        own = self.workflow.entry.sources.get(extract.source)
        scope = f"{extract.source}:" if own and own.id else ""  # Each system has its own series of ids.
        about = records.about.with_columns(id=scope + records.text(source.id))
        events = about.select(
            *(values.alias(name) for name, values in typed.items()),
            _arrival="arrival",
            _time="time",
            _type="type",
            _source=pl.lit(extract.source or None, pl.String),
            _snapshot=pl.lit(bool(source.key)),
        )
        return about.filter(reasons.is_null()), events.filter(reasons.is_null())

    def _typed(self, engine: Engine, extract: Extract, texts: pl.Series, form: str) -> pl.Series:
        """One event cannot show what 1,234 or 01/02/2024 means, so only the model may say."""
        options, target = self.workflow.options(extract.source), frame_type(sql_type(form))
        if form == "text" or not texts.count():
            return texts if form == "text" else pl.repeat(None, texts.len(), dtype=target, eager=True)
        date_format = options.date_format if "%" in (options.date_format or "") else None
        settled = (None, options.decimal, date_order(date_format))
        forms = spellings(form, options.decimal, date_format, False)
        return converted(
            texts,
            [[spelling for spelling in forms if spelling.plain or spelling.convention in settled]],
            target,
            engine,
        )[0]

    def _new_ones(self, extract: Extract, about: pl.DataFrame) -> pl.Series:
        new = pl.repeat(True, about.height, eager=True)
        if self.workflow.source(extract.source).key:
            return new  # The comparison has left only what is new.
        named, unnamed = about["id"].is_not_null().arg_true(), about["id"].is_null().arg_true()
        if unnamed.len():
            stored = self.relations.find("raw", "time", about["time"].gather(unnamed))
            new.scatter(unnamed, is_new(*self._comparable(extract, about[unnamed], stored), _CONTENT))
        if named.len():
            stored = self.relations.find("raw", "id", about["id"])
            first, conflicts = by_id(*self._comparable(extract, about[named], stored), _CONTENT)
            new.scatter(named, first)
            self.reject(extract, RawRecords({}, about[named].drop("id")), first_reason({ID_TAKEN: conflicts}))
        return new

    def _comparable(
        self, extract: Extract, offered: pl.DataFrame, stored: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Without what differs between formats: the spelling of the time, and zeros that end a number."""
        if not stored.height and offered["id"].drop_nulls().is_unique().all():
            return offered, stored  # Nothing will be compared.

        def member(name: str) -> str:
            return f'[{{,]{pl.escape_regex(json.dumps(_field(name)))}:"'

        fields = pl.col("fields")
        if time := self.workflow.source(extract.source).time:
            fields = fields.str.replace(f'({member(time)})[^"]*', "${1}")
        if self.workflow.options(extract.source).decimal != ",":
            for name, form in self.workflow.events.fields.items():
                if frame_type(sql_type(form)).is_numeric():
                    number = rf'({member(name)}-?\d+)(?:(\.\d*[1-9])0+|\.0+)"'
                    fields = fields.str.replace(number, '${1}${2}"')
        return offered.with_columns(fields), stored.with_columns(fields) if stored.height else stored


def _field(name: str) -> str:
    return loosely(name).replace(" ", "_")
