"""Finds the edits in a file of records that was sent back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mspp_dagster.control.corrections.edits import Wish
from mspp_dagster.control.corrections.keyed import KeyedData, as_text
from mspp_dagster.control.corrections.records import record_name
from mspp_dagster.errors import DataError, UsageError
from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.model.periods import label, parse_period
from mspp_dagster.model.tables import INSTANT, PERIOD_COLUMN, SQL_TYPES, ReadOptions, Shape
from mspp_dagster.storage.conforming import is_number
from mspp_dagster.storage.engine import Engine, explained
from mspp_dagster.storage.exports.formulas import defused
from mspp_dagster.storage.quoting import identifier, literal, parquet_scan, record_id
from mspp_dagster.storage.readers import Delivery, read

_DATASET, _VERSION, _RECORD, _REASON, _LINE = "_dataset", "_version", "_record", "_reason", "_line"
_OURS = (PERIOD_COLUMN, _DATASET, _VERSION, _RECORD, _REASON)
_SPACES = " \t\r\n\xa0"
_DECLARED = {sql: name for name, sql in SQL_TYPES.items()} | {"FLOAT": "number", INSTANT: "timestamp"}

Versions = Callable[[Collection, int | None], KeyedData]
"""Opens a version, or with None the one in place."""


@dataclass
class Returned:
    wishes: dict[Collection, list[tuple[Wish, dict[str, str | None]]]] = field(default_factory=dict)
    """Each with the values that the clerk saw."""
    ignored: list[str] = field(default_factory=list)
    """The file's columns that cannot be corrected."""


class ReturnedFile:
    """A cell is an edit if it differs from the exported version, which need not be the one in place."""

    def __init__(
        self, engine: Engine, path: Path, scratch: Path, dataset: Dataset, versions: Versions
    ) -> None:
        self._engine = engine
        self._path = path
        self._scratch = scratch
        self._dataset = dataset
        self._versions = versions

    def read(self, period: str | None, reason: str) -> Returned:
        returned = Returned()
        try:
            with explained():
                headings = self._engine.columns(f"FROM {self._read({})}")
                ours = {name: "text" for name in _OURS if name in map(str.lower, headings)}
                as_text = self._read(ours)
                other = f"SELECT {_DATASET} FROM {as_text} WHERE {_DATASET} <> {literal(self._dataset.name)}"
                if _DATASET in ours and (name := self._engine.value(other)):
                    raise UsageError(f"{self._path.name} holds rows of {name}, not of {self._dataset.name}.")
                for collection, version, where in list(self._groups(as_text, ours, period)):
                    data = self._versions(collection, version)
                    types = self._types(data, headings, returned)
                    rows = f"(FROM {self._read(ours | types, where)})"
                    wishes = self._wishes(
                        data, rows, [name for name in types if name not in data.key], ours, reason
                    )
                    returned.wishes.setdefault(collection, []).extend(wishes)
        except DataError as error:
            raise UsageError(str(error)) from None
        return returned

    def _read(self, columns: dict[str, str], where: str = "true") -> str:
        path = self._scratch / f"{len(list(self._scratch.iterdir()))}.parquet"
        delivery = Delivery(self._path, self._path.name, Shape(columns), ReadOptions(), with_line=True)
        read(
            delivery,
            self._engine.connection,
            self._scratch,
            lambda sql: self._engine.write(sql, Shape(columns), path),
        )
        return f"(FROM {parquet_scan(path)} WHERE {where})"

    def _groups(
        self, rows: str, ours: dict[str, str], period: str | None
    ) -> Iterator[tuple[Collection, int | None, str]]:
        """The file's periods and versions, each with the condition for its rows."""
        columns = [name if name in ours else "NULL" for name in (PERIOD_COLUMN, _VERSION)]
        query = (
            f"SELECT a, b, min({_LINE}) FROM (SELECT {columns[0]} a, {columns[1]} b, "
            f"{_LINE} FROM {rows}) GROUP BY a, b ORDER BY 3"
        )
        for named, version, line in self._engine.connection.execute(query).fetchall():
            try:
                own = label(parse_period(named)) if named else period
                number = None if version is None else int(version)
            except ValueError as error:
                raise UsageError(f"{self._path.name}, line {line}: {error}") from None
            if own is None:
                raise UsageError(
                    f"{self._path.name}, line {line}: it has no {PERIOD_COLUMN}. Name the period with -p."
                )
            if period not in (None, own):
                raise UsageError(
                    f"{self._path.name}, line {line}: it is for {own}, and -p says {period or 'none'}."
                )
            texts = ("NULL" if text is None else literal(text) for text in (named, version))
            where = " AND ".join(
                f"{column} IS NOT DISTINCT FROM {text}" for column, text in zip(columns, texts, strict=True)
            )
            yield Collection(self._dataset.name, own), number, where

    def _types(self, data: KeyedData, headings: dict[str, str], returned: Returned) -> dict[str, str]:
        """The declared type under which each of the data's columns is read from the file."""
        spelling = {name.lower().replace(" ", "_"): name for name in data.types}
        types = dict.fromkeys(data.key, "text")
        for heading in (name for name in headings if name.lower() not in (*_OURS, _LINE)):
            name = spelling.get(heading.lower().replace(" ", "_"), "")
            form = data.types.get(name, "")
            declared = _DECLARED.get(form) or (form.lower() if "DECIMAL" in form else "integer") * is_number(
                form
            )
            if declared:
                types[name] = declared
            elif heading not in returned.ignored:
                returned.ignored.append(heading)
        return types

    def _wishes(
        self, data: KeyedData, rows: str, columns: list[str], ours: dict[str, str], reason: str
    ) -> Iterator[tuple[Wish, dict[str, str | None]]]:
        key = [f"sent.{identifier(name)}" for name in data.key]
        match = " AND ".join(
            f"data.{identifier(name)} = {data.typed(as_text(sent), name)}"
            for name, sent in zip(data.key, key, strict=True)
        )
        own_id = record_id([f"data.{identifier(name)}" for name in data.key])
        ids = f"SELECT {own_id} FROM {data.scan} data"
        is_moved = f"sent.{_RECORD} <> {own_id} AND sent.{_RECORD} IN ({ids})" if _RECORD in ours else "false"
        cells = [
            f"CASE WHEN NOT {_is_untouched(name, data.types[name])} THEN "
            f"[{as_text(f'sent.{identifier(name)}')}, "
            f"{as_text(f'data.{identifier(name)}')}] END"
            for name in columns
        ]
        head = [
            f"sent.{_LINE}",
            f"sent.{_REASON}" if _REASON in ours else "NULL",
            f"data.{identifier(data.key[0])} IS NULL",
            is_moved,
        ]
        select = ", ".join([*head, f"[{', '.join(map(as_text, key))}]", *cells])
        found: list[tuple[Any, ...]] = self._engine.connection.execute(
            f"SELECT {select} FROM {rows} sent LEFT JOIN {data.scan} data ON {match} ORDER BY 1"
        ).fetchall()
        for line, own_reason, is_unknown, moved, values, *edited in found:
            place, record = f"{self._path.name}, line {line}: ", dict(zip(data.key, values, strict=True))
            if is_unknown or moved:
                fault = "is not in the data" if is_unknown else f"is not the record that {_RECORD} names"
                raise UsageError(f"{place}{record_name(record)} {fault}. A key cannot be corrected.")
            if changed := {name: cell for name, cell in zip(columns, edited, strict=True) if cell}:
                wish = Wish(
                    record, {name: cell[0] for name, cell in changed.items()}, own_reason or reason, place
                )
                yield wish, {name: cell[1] for name, cell in changed.items()}


def _is_untouched(column: str, form: str) -> str:
    """What the way there and back does to a value is no edit."""
    sent, stored = f"sent.{identifier(column)}", f"data.{identifier(column)}"
    same = f"{sent} IS NOT DISTINCT FROM {stored}"
    if form == "VARCHAR":
        bare, bare_stored, defused_stored = (
            f"nullif(trim(nfc_normalize({one}), {literal(_SPACES)}), '')"
            for one in (sent, stored, defused(stored))
        )
        same += f" OR {bare} IS NOT DISTINCT FROM {bare_stored} OR {bare} = {defused_stored}"
    elif is_number(form):  # A spreadsheet keeps 15 digits.
        same += (
            f" OR abs({sent}::DOUBLE - {stored}::DOUBLE) <= abs({stored}::DOUBLE) * "
            f"{1e-6 if form == 'FLOAT' else 1e-14}"
        )
    return f"coalesce({same}, false)"
