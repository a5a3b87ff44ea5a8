"""Runs the two phases on what a load brings, and on no more of the past than that touches."""

from collections.abc import Iterator, Mapping

import polars as pl

from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.errors import RunError
from mspp_dagster.warehouse.extraction.values import queried
from mspp_dagster.warehouse.mappings import physical
from mspp_dagster.warehouse.mappings.program import MappingProgram
from mspp_dagster.warehouse.posting import NAMED, post, stored_events
from mspp_dagster.warehouse.relations import Relations, stacked

Changes = Mapping[str, pl.DataFrame]
"""By entity."""

ENTITY = ["_entity", "_key"]
_LINK = [*ENTITY, "instance"]
ORDER = ["arrival", "instance", "position"]
"""In which names get their keys."""


def first_phase(engine: Engine, program: MappingProgram, events: pl.DataFrame) -> tuple[Changes, pl.Series]:
    """The changes that the events cause, and for each event the reason why it is of no use, if any."""

    def run(usable: pl.DataFrame) -> dict[str, pl.DataFrame]:
        return {
            name: queried(engine, program.views[f"{name}_changes"], it_events=usable)
            for name in program.entities
        }

    arrival, faults = events["_arrival"], {}
    try:
        changes = run(events)
    except RunError:
        for mapping in program.first_phase:
            failed = queried(engine, physical.failures(program.workflow, mapping), it_events=events)[
                "_arrival"
            ]
            faults[f"mapping {mapping.mapping} fails on its values"] = arrival.is_in(failed.implode())
        changes = run(events.filter(~pl.any_horizontal(*faults.values())))
    for name, frame in changes.items():
        keyless = frame.filter(pl.col("_key").is_null())["_arrival"]
        faults[f"it gives no key of {name}"] = arrival.is_in(keyless.implode())
    matched = pl.concat([frame["_arrival"] for frame in changes.values()])
    faults["no mapping matches it"] = ~arrival.is_in(matched.implode())
    reasons = pl.select(
        pl.coalesce(pl.when(found).then(pl.lit(why)) for why, found in faults.items())
    ).to_series()
    usable = pl.col("_arrival").is_in(arrival.filter(reasons.is_null()).implode())
    return {name: frame.filter(usable) for name, frame in changes.items()}, reasons


def second_phase(engine: Engine, program: MappingProgram, relations: Relations, changes: Changes) -> None:
    """Stores the changes, and works out anew every instance that their entities have or had a part in."""
    changed, known = changed_entities(relations, changes)
    # Planning the query costs more than a small batch does, so the instances' other entities go along with
    # the changed ones, as far as they can be foreseen.
    likely = pl.concat([known["instance"], *_likely_instances(program, changes)])
    wanted = pl.concat([changed, linked(relations, "instance", likely).select(ENTITY)])
    signals = signals_of(engine, program, relations, wanted, changes)

    own = signals.join(changed, ENTITY, "semi")
    keep_uncorrelated(relations, changed, own.filter(pl.col("instance").is_null()))
    instances = keep_changes(relations, changes, own, known)["instance"].unique()
    if not instances.len():
        return
    if (others := linked(relations, "instance", instances).join(wanted, ENTITY, "anti")).height:
        signals = pl.concat([signals, signals_of(engine, program, relations, others, without_rows(changes))])

    progress = progress_of(engine, program, signals, instances)
    events = progress.select(
        "time", "arrival", *(relations.keys(n, progress[n]).alias(f"{n}_key") for n in NAMED)
    )
    keys = relations.find("names.instance", "name", instances)
    post(relations, events, stored_events(relations, keys["key"]) if keys.height else pl.DataFrame())


def changed_entities(relations: Relations, changes: Changes) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The entities, and their links to the instances that they have had a part in."""
    changed = pl.concat(
        frame.select(_entity=pl.lit(name), _key="_key") for name, frame in changes.items()
    ).unique()
    return changed, linked(relations, "_key", changed["_key"]).join(changed, ENTITY, "semi")


def linked(relations: Relations, column: str, values: pl.Series) -> pl.DataFrame:
    """The stored links between entities and instances whose `column` has one of the values."""
    found = relations.find("links", column, values)
    return found if found.height else pl.DataFrame(schema=dict.fromkeys(_LINK, pl.String))


def without_rows(changes: Changes) -> Changes:
    """Frames with the same columns as these changes, and no rows."""
    return {name: frame.clear() for name, frame in changes.items()}


def keep_changes(
    relations: Relations, changes: Changes, signals: pl.DataFrame, known: pl.DataFrame
) -> pl.DataFrame:
    """Store the changes, and the new links in the signals of the changed entities.

    Returns their links, past and present.
    """
    for name, frame in changes.items():
        relations.add(f"changes.{name}", frame.sort("_key"))
    new = signals.select(_LINK).drop_nulls().unique().join(known, _LINK, "anti")
    relations.add("links", new.sort("_key"))
    return pl.concat([new, known])


def progress_of(
    engine: Engine, program: MappingProgram, signals: pl.DataFrame, instances: pl.Series
) -> pl.DataFrame:
    """The events, in order, that the signals give these instances."""
    touched = signals.filter(pl.col("instance").is_in(instances.implode()))
    return queried(engine, program.views["progress"], signals=touched).sort(ORDER)


def _likely_instances(program: MappingProgram, changes: Changes) -> Iterator[pl.Series]:
    for name, frame in changes.items():
        if (column := program.workflow.entry.entities[name].instance or "_key") in frame:
            yield frame[column].cast(pl.String)


def signals_of(
    engine: Engine, program: MappingProgram, relations: Relations, entities: pl.DataFrame, changes: Changes
) -> pl.DataFrame:
    """The signals of these entities, from their stored changes and the new ones."""
    histories = (
        f"{identifier(f'{name}_history')} AS ({program.views[f'{name}_history']})" for name in changes
    )
    tables = {}
    for name, frame in changes.items():
        past = relations.find(f"changes.{name}", "_key", entities.filter(_entity=name)["_key"])
        tables[f"{name}_changes"] = pl.concat([past, frame]) if past.height else frame
    return queried(engine, f"WITH {', '.join(histories)} {program.views['signals']}", **tables)


def keep_uncorrelated(relations: Relations, changed: pl.DataFrame, signals: pl.DataFrame) -> None:
    """Store the changes whose instance is not known yet. They count as soon as a later event names it."""
    waiting = signals.select("_entity", "_key", "_time", "_arrival").unique()
    before = relations.read("uncorrelated")
    others = before.join(changed, ENTITY, "anti") if before.height else before
    if waiting.height or others.height < before.height:
        relations.workflow_store.drop(relations.workflow_store.of("uncorrelated"))
        relations.add("uncorrelated", stacked([others, waiting]))
