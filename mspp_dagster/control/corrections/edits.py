"""From what a clerk types, or sends back in a workbook, to the values that are to change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mspp_dagster.control.corrections.applying import shown
from mspp_dagster.control.corrections.keyed import GIVEN, KeyedData, as_text
from mspp_dagster.control.corrections.stored import Edit, record_name
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.engines.rows import Rows
from mspp_dagster.errors import UsageError, suggest
from mspp_dagster.model.definitions import Collection

Texts = Mapping[str, str | None]


@dataclass(frozen=True)
class WantedValues:
    """The values that one record should have."""

    key: Texts
    values: Texts
    reason: str
    place: str = ""
    """Starts a message about it."""


def edits_of(data: KeyedData, collection: Collection, wanted_records: Sequence[WantedValues]) -> list[Edit]:
    """An edit for every wanted value, also one that changes nothing.

    Raises UsageError for one that cannot be met.
    """
    by_column: dict[str, list[tuple[WantedValues, str | None]]] = {}
    for wanted in wanted_records:
        _key_of(data, collection, wanted.key, wanted.place)
        for name, value in wanted.values.items():
            if (column := data.spelled(name)) is None:
                raise UsageError(
                    f'{wanted.place}{collection} has no column "{name}".{suggest(name, data.types)}'
                )
            if column in data.key:
                raise UsageError(
                    f"{wanted.place}{column} is part of the key, which tells what record is meant. "
                    f"It cannot be set."
                )
            by_column.setdefault(column, []).append((wanted, value))
    return [edit for column, own in by_column.items() for edit in _edits(data, collection, column, own)]


def values_of(data: KeyedData, collection: Collection, key: Texts) -> dict[str, str | None]:
    """The values, as text by column, of the record that has this key. Raises UsageError if there is none."""
    given = zip(data.key, _key_of(data, collection, key), strict=True)
    same = (f"{identifier(name)} = {data.typed(literal(text or ''), name)}" for name, text in given)
    for row in list(Rows(data.engine, f"FROM {data.scan} WHERE {' AND '.join(same)}").as_text()):
        return dict(zip(data.types, row, strict=True))
    raise _no_record(collection, key)


def _key_of(data: KeyedData, collection: Collection, key: Texts, place: str = "") -> list[str | None]:
    values = {name.lower(): value for name, value in key.items()}
    if values.keys() != set(map(str.lower, data.key)):
        example = " ".join(f"--key {name}=..." for name in data.key)
        raise UsageError(f"{place}The key of {collection.dataset} is {', '.join(data.key)}. Give {example}.")
    return [values[name.lower()] for name in data.key]


def _no_record(collection: Collection, key: Texts, place: str = "") -> UsageError:
    named = record_name({name: text or "" for name, text in key.items()})
    return UsageError(f"{place}{collection} has no record with {named}.")


def _edits(
    data: KeyedData, collection: Collection, column: str, own: Sequence[tuple[WantedValues, str | None]]
) -> Iterator[Edit]:
    new = data.typed(f"{GIVEN}[{len(data.key) + 1}]", column)
    columns = [as_text(new), *(as_text(f"data.{identifier(name)}") for name in (column, *data.key))]
    rows = data.evaluate_per_record(
        ([*_key_of(data, collection, wanted.key), value] for wanted, value in own), columns
    )
    for (wanted, value), (typed, old, *key) in zip(own, rows, strict=True):
        if None in key:
            raise _no_record(collection, wanted.key, wanted.place)
        if value is not None and typed is None:
            raise UsageError(
                f"{wanted.place}{column} is {data.types[column]}, which cannot hold {shown(value)}."
            )
        yield Edit(dict(zip(data.key, key, strict=True)), column, old, typed, wanted.reason)
