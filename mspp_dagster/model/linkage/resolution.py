"""From the concepts and the tags on columns to a profile of each dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mspp_dagster.errors import Problem, suggest
from mspp_dagster.model.linkage.definitions import Key, Measure, Profile, Semantics, Stratum, Timing
from mspp_dagster.model.linkage.entries import AGGREGATES, ConceptEntry, LinkageEntry
from mspp_dagster.model.schema.model_file import DatasetEntry
from mspp_dagster.model.yaml.document import Place
from mspp_dagster.model.yaml.reading import Entries

_OWN_KEYS = {"parts": "identifier", "hierarchy": "stratum", "map": "stratum", "aggregates": "measure"}

Complaint = Callable[[str, str], None]
"""Takes a column and what is wrong with it."""


class Tag(NamedTuple):
    """A concept that the model puts on one column."""

    column: str
    concept: str
    party: str | None = None


def resolve_semantics(entries: Entries, problems: list[Problem]) -> Semantics:
    concepts = {name: checked.entry for name, checked in entries.concepts.items() if checked.entry}
    for name, concept in concepts.items():
        problems += _concept_problems(name, concept, entries)
    known = [*entries.concepts, *(part for concept in concepts.values() for part in concept.parts)]
    profiles = {}
    for name, checked in entries.datasets.items():
        if checked.entry and any(column.concept for column in checked.entry.columns.values()):
            profiles[name] = _profile(name, checked.entry, checked.place, concepts, known, problems)
    settings = (entries.top.entry and entries.top.entry.linkage) or LinkageEntry()
    problems += _table_problems(settings, entries)
    maps = {name: entries.concepts[name].place / "map" for name, concept in concepts.items() if concept.map}
    return Semantics(concepts, profiles, settings, maps)


def _concept_problems(name: str, concept: ConceptEntry, entries: Entries) -> Iterator[Problem]:
    def problem(key: str, message: str) -> Problem:
        return (entries.concepts[name].place / key).problem(f"concept {name}: {message}")

    for key, role in _OWN_KEYS.items():
        if getattr(concept, key) and concept.role != role:
            yield problem(key, f"{key} is for the role {role}, and its role is {concept.role}.")
    if concept.hierarchy and concept.hierarchy not in entries.datasets:
        hint = suggest(concept.hierarchy, entries.datasets)
        yield problem("hierarchy", f'its hierarchy "{concept.hierarchy}" is not a dataset.{hint}')
    if concept.map_key and not concept.map:
        yield problem("map_key", "map_key goes with a map. Name a GeoJSON file, like map: regions.geojson.")
    if concept.parts and not 2 <= len(set(concept.parts)) == len(concept.parts):
        yield problem("parts", "a composite identifier needs two or more different parts.")
    for part in concept.parts:
        if (inner := entries.concepts.get(part)) and inner.entry and inner.entry.parts:
            yield problem("parts", f"its part {part} is itself a composite. List that one's parts instead.")


def _table_problems(settings: LinkageEntry, entries: Entries) -> Iterator[Problem]:
    owners: dict[str, str] = {}
    for name, tables in settings.tables.items():
        place = entries.top.place / "linkage" / "tables" / name
        if name.lower() in map(str.lower, entries.datasets):
            yield place.problem(f"linkage: {name} is a dataset already. Give the whole another name.")
        for table in tables:
            if table not in entries.datasets:
                hint = suggest(table, entries.datasets)
                yield place.problem(f'linkage: the table "{table}" of {name} is not a dataset.{hint}')
            elif table in owners:
                yield place.problem(f"linkage: {table} is a table of {owners[table]} already.")
            owners[table] = name


def _profile(
    dataset: str,
    entry: DatasetEntry,
    place: Place,
    concepts: Mapping[str, ConceptEntry],
    known: Sequence[str],
    problems: list[Problem],
) -> Profile:
    def complain(column: str, message: str) -> None:
        problems.append((place / "columns" / column).problem(f"dataset {dataset}: column {column} {message}"))

    tags = [
        Tag(column, concept, form.party)
        for column, form in entry.columns.items()
        for concept in dict.fromkeys(form.concept)
    ]
    for column, name, _ in tags:
        if name not in known:
            hint = suggest(name, known) or " Declare it under concepts."
            complain(column, f'has the concept "{name}", which the model does not have.{hint}')
        elif name in concepts and (misfit := _misfit(name, concepts[name], entry.columns[column].type)):
            complain(column, misfit)

    def having(role: str) -> list[tuple[Tag, ConceptEntry]]:
        declared = ((tag, concepts[tag.concept]) for tag in tags if tag.concept in concepts)
        return [(tag, concept) for tag, concept in declared if concept.role == role]

    times = {role: [tag.column for tag, _ in having(role)] for role in Timing._fields}
    for bound in ("valid_from", "valid_to"):
        if len(rivals := times["time"] + times[bound]) > 1:
            advice = "A dataset has one time column, or one validity range. Take the concept off one."
            complain(rivals[1], f"and column {rivals[0]} both say when a row holds. {advice}")
    return Profile(
        tuple(keys_of(dataset, tags, concepts, complain)),
        tuple(Stratum(tag.concept, tag.column, concept.hierarchy) for tag, concept in having("stratum")),
        tuple(
            Measure(tag.concept, tag.column, tuple(dict.fromkeys(concept.aggregates or ["sum"])))
            for tag, concept in having("measure")
        ),
        Timing(*(columns[0] if columns else None for columns in times.values())),
        frozenset(tag.column.lower() for tag in tags),
    )


def _misfit(name: str, concept: ConceptEntry, form: str | None) -> str | None:
    if concept.parts:
        return f"cannot hold the composite {name}. Give its parts to columns: {', '.join(concept.parts)}."
    adds = any(AGGREGATES[aggregate] in ("sum", "mean") for aggregate in concept.aggregates or ["sum"])
    if concept.role == "measure" and adds and form in ("text", "boolean", "date", "timestamp"):
        return f"is {form}, so {name} cannot add it up. Give {name} aggregates: [count, count_distinct]."
    if concept.role in Timing._fields and form == "boolean":
        return f"is boolean, and {name} needs a date, a timestamp or a period."
    return None


def keys_of(
    dataset: str, tags: Sequence[Tag], concepts: Mapping[str, ConceptEntry], complain: Complaint
) -> Iterator[Key]:
    """A dataset has a composite if it has all the parts. Repeated parts are matched up by their party."""
    for name, concept in concepts.items():
        if concept.role != "identifier":
            continue
        parts = [[tag for tag in tags if tag.concept == part] for part in concept.parts or [name]]
        repeated = [part for part in parts if len(part) > 1]
        if not all(parts):
            continue
        if len(repeated) <= 1 and not any(part[0].party for part in parts if len(part) == 1):
            for tag in repeated[0] if repeated else parts[0]:
                columns = (tag.column if len(part) > 1 else part[0].column for part in parts)
                yield Key(dataset, name, tuple(columns))
            continue
        for party in dict.fromkeys(tag.party for part in parts for tag in part):
            own = [
                [tag for tag in part if tag.party == party] or [tag for tag in part if tag.party is None]
                for part in parts
            ]
            if doubt := next((part for part in own if len(part) > 1 and all(own)), None):
                advice = "Say which columns belong together, like party: debtor and party: creditor."
                complain(
                    doubt[1].column, f"and column {doubt[0].column} are the same part of {name}. {advice}"
                )
            elif all(own):
                yield Key(dataset, name, tuple(part[0].column for part in own))
