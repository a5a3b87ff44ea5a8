"""Lays corrections over data, or finds that the data has moved from under them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mspp_dagster.control.corrections.keyed import GIVEN, KeyedData, as_text, constant, text_rows
from mspp_dagster.control.corrections.stored import Conflict, Correction, record_name
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.model.definitions import Collection
from mspp_dagster.model.tables import Shape
from mspp_dagster.work.items import FindingsError, command

LONGEST_SHOWN = 80

_LISTED = 3
_FEW = 50
"""So many records are looked for row by row. More take a join, after which all must be sorted back."""


def apply(engine: Engine, source: Path, shape: Shape, corrections: Sequence[Correction], path: Path) -> None:
    """Write the corrected data, in the same order. Raises FindingsError with the conflicts, by number."""
    data = KeyedData(engine, source, shape.key)
    by_column: dict[str, list[Correction]] = {}
    conflicts: dict[int, Conflict] = {}
    with explained():
        for correction in corrections:
            if set(map(str.lower, correction.key)) != set(map(str.lower, shape.key)):
                conflicts[correction.id] = Conflict("the dataset now has another key")
            elif column := data.spelled(correction.column):
                by_column.setdefault(column, []).append(correction)
            else:
                conflicts[correction.id] = Conflict("the column is no longer there")
        for column, own in by_column.items():
            conflicts.update(_conflicts(data, column, own))
        if conflicts:
            raise _refusal(corrections, conflicts)
        engine.use_threads(None)
        engine.write(_corrected(data, by_column), Shape(), path)


def _key(data: KeyedData, correction: Correction) -> list[str]:
    values = {name.lower(): value for name, value in correction.key.items()}
    return [values[name.lower()] for name in data.key]


def _conflicts(
    data: KeyedData, column: str, corrections: Sequence[Correction]
) -> Iterator[tuple[int, Conflict]]:
    value, first = f"data.{identifier(column)}", len(data.key) + 1
    texts = [f"{GIVEN}[{place}]" for place in range(first, first + 3)]
    new = texts[0]
    agrees = " OR ".join(
        f"({value} = {data.typed(text, column)}) OR coalesce({value}::VARCHAR, {text}) IS NULL"
        for text in texts
    )
    rows = data.evaluate_per_record(
        ([*_key(data, made), made.new, made.old, made.delivered] for made in corrections),
        [
            f"data.{identifier(data.key[0])} IS NOT NULL",
            as_text(value),
            agrees,
            f"{new} IS NULL OR {data.typed(new, column)} IS NOT NULL",
        ],
    )
    for correction, (is_there, delivered, agreed, fits) in zip(corrections, rows, strict=True):
        if not is_there:
            yield correction.id, Conflict("the record is no longer there")
        elif not fits:
            yield correction.id, Conflict(f"the column is now {data.types[column]}", True, delivered)
        elif not agreed:
            yield correction.id, Conflict(f"it is now delivered as {shown(delivered)}", True, delivered)


def shown(value: str | None) -> str:
    """A value as messages show it: quoted and cut short, or the word empty."""
    return "empty" if value is None else f'"{value[:LONGEST_SHOWN]}"'


def _refusal(corrections: Sequence[Correction], conflicts: dict[int, Conflict]) -> FindingsError:
    clashing = [correction for correction in corrections if correction.id in conflicts]
    collection: Collection = clashing[0].collection
    lines = [
        f"{len(clashing):,} of the corrections of {collection} "
        f"{'is' if len(clashing) == 1 else 'are'} in conflict with its data:"
    ]
    lines += [
        f"  {correction.id}: {correction.column} of {record_name(correction.key)} "
        f"was corrected from {shown(correction.old)} to "
        f"{shown(correction.new)}, and "
        f"{conflicts[correction.id].why}."
        for correction in clashing[:_LISTED]
    ]
    lines.append(
        f"  To accept the data, use mspp withdraw {clashing[0].id}. To overrule it, use mspp correct again. "
        f"{command('corrections', *collection)} lists them."
    )
    return FindingsError("\n".join(lines), {collection: conflicts})


def _corrected(data: KeyedData, by_column: dict[str, list[Correction]]) -> str:
    """The query that gives the corrected data, in one pass for all columns.

    A record's list has, for each of them, whether it is set, and to what.
    """
    size = len(data.key)
    records: dict[tuple[str, ...], list[str | None]] = {}
    values = []
    for number, (column, corrections) in enumerate(by_column.items()):
        place = size + 2 * number
        for correction in corrections:
            key = tuple(_key(data, correction))
            records.setdefault(key, [*key, *[None] * 2 * len(by_column)])[place : place + 2] = (
                "set",
                correction.new,
            )
        new = data.typed(f"{GIVEN}[{place + 2}]", column)
        values.append(
            f"CASE WHEN {GIVEN}[{place + 1}] IS NULL THEN data.{identifier(column)} ELSE {new} END AS "
            f"{identifier(column)}"
        )
    numbered = data.engine.select(Table([("", data.path)], 0), numbered_as="_mspp_row")
    listed = list(records.values())
    join = f"JOIN ({text_rows(listed)}) ON {data.is_record(GIVEN)}"
    replaced = f"REPLACE ({', '.join(values)})"
    if len(listed) > _FEW:
        joined = f"FROM ({numbered}) data LEFT {join}"
        return f"SELECT data.* EXCLUDE (_mspp_row) {replaced} {joined} ORDER BY _mspp_row"
    found = data.engine.connection.execute(f"SELECT _mspp_row, _mspp_place FROM ({numbered}) data {join}")
    rows = {row: listed[place - 1] for row, place in found.fetchall()}
    given = f"{constant(list(rows.values()), [['VARCHAR']])}[list_position({list(rows)}, _mspp_row)]"
    return (
        f"SELECT data.* EXCLUDE (_mspp_row, {GIVEN}) {replaced} "
        f"FROM (SELECT *, {given} AS {GIVEN} FROM ({numbered})) data"
    )
