"""Finds the edits in a file of records that was sent back."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mspp_dagster.control.corrections.edits import WantedValues
from mspp_dagster.control.corrections.exported_version import (
    Comparison,
    ExportedValues,
    closest_versions,
    name_the_version,
)
from mspp_dagster.control.corrections.keyed import KeyedData, as_text
from mspp_dagster.control.corrections.stored import record_name
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.quoting import identifier, literal, parquet_scan, record_id
from mspp_dagster.errors import DataError, UsageError
from mspp_dagster.formats.exports.formulas import defused
from mspp_dagster.formats.readers import InputFile, read
from mspp_dagster.formats.readers.delivery import ReadingFindings
from mspp_dagster.formats.readers.headings import loosely
from mspp_dagster.model.definitions import Collection, Dataset
from mspp_dagster.model.periods.period import label, parse_period
from mspp_dagster.model.tables import INSTANT, PERIOD_COLUMN, SQL_TYPES, ReadOptions, Shape
from mspp_dagster.texts import counted

_DATASET, _VERSION, _RECORD, _REASON, _LINE = "_dataset", "_version", "_record", "_reason", "_line"
_OURS = (PERIOD_COLUMN, _DATASET, _VERSION, _RECORD, _REASON)
_SPACES = " \t\r\n\xa0"
_DECLARED = {sql: name for name, sql in SQL_TYPES.items()} | {"FLOAT": "number", INSTANT: "timestamp"}

VersionOpener = Callable[[Collection, int | None], KeyedData]
"""Opens a version, or with None the one in place."""


@dataclass
class ReturnedEdits:
    """The edited records of a returned file by collection, each with the values that it was exported with."""

    wanted_records: dict[Collection, list[tuple[WantedValues, ExportedValues]]] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    """The file's columns that cannot be corrected."""
    remarks: list[str] = field(default_factory=list)
    inferred: dict[Collection, list[int]] = field(default_factory=dict)
    """Where the file names no version, those that it fits best. The wanted values are edits to the first."""


class ReturnedFile:
    """A file of exported records that somebody has edited and sent back.

    A cell is an edit if it differs from the exported version, which need not be the one in place.
    """

    def __init__(
        self,
        engine: Engine,
        path: Path,
        scratch: Path,
        dataset: Dataset,
        versions: VersionOpener,
        latest: Callable[[Collection], int | None],
    ) -> None:
        self._engine = engine
        self._path = path
        self._scratch = scratch
        self._dataset = dataset
        self._versions = versions
        self._latest = latest
        self._findings = ReadingFindings()
        self._copies: dict[tuple[tuple[str, str], ...], Path] = {}
        self._headings: list[str] = []
        self._ours: list[str] = []

    def read(self, period: str | None, version: int | None, reason: str) -> ReturnedEdits:
        """Find the file's edits, or raise UsageError at the first row that is no record of the data.

        `version` is for the rows that have no `_version`.
        """
        returned = ReturnedEdits(remarks=self._findings.remarks)
        try:
            with explained():
                self._headings = list(self._engine.columns(f"FROM {self._read({})}"))
                self._ours = [name for name in _OURS if name in map(str.lower, self._headings)]
                rows = self._read({})
                other = f"SELECT {_DATASET} FROM {rows} WHERE {_DATASET} <> {literal(self._dataset.name)}"
                if _DATASET in self._ours and (name := self._engine.value(other)):
                    raise UsageError(f"{self._path.name} holds rows of {name}, not of {self._dataset.name}.")
                groups = list(self._groups(rows, period))
                if version is not None and len({collection for collection, _, _ in groups}) > 1:
                    raise UsageError(
                        f"{self._path.name} has several periods, each with its own versions. "
                        f"Give those in a column {_VERSION}."
                    )
                for collection, stated, where in groups:
                    if (number := version if stated is None else stated) is None:
                        found = self._against_closest(collection, where, reason, returned)
                    else:
                        found = self._compare(self._versions(collection, number), where, reason)
                    if found.faults:
                        raise UsageError(found.faults[min(found.faults)])
                    returned.wanted_records.setdefault(collection, []).extend(found.edited.values())
                    returned.ignored += [name for name in found.ignored if name not in returned.ignored]
        except DataError as error:
            raise UsageError(str(error)) from None
        return returned

    def _against_closest(
        self, collection: Collection, where: str, reason: str, returned: ReturnedEdits
    ) -> Comparison:
        present = self._compare(self._versions(collection, None), where, reason)
        latest = self._latest(collection) or 1
        if latest == 1 or not (present.edited or present.faults):
            return present
        comparisons = {latest: present}
        for version in range(1, latest):
            try:
                data = self._versions(collection, version)
            except DataError:
                raise UsageError(
                    f"{self._path.name} may come from version {version} of {collection}, which is no longer "
                    f"stored. Nothing was corrected. {name_the_version(latest)}"
                ) from None
            with suppress(DataError):  # A file that does not fit a version's types is no export of it.
                comparisons[version] = self._compare(data, where, reason)
        closest = returned.inferred[collection] = closest_versions(comparisons)
        found = comparisons[closest[0]]
        if replaced := len(present.cells - found.cells):
            returned.remarks.append(
                f"{self._path.name} fits version {closest[0]} of {collection}, so what has changed since "
                f"then stays: {counted(replaced, 'value')}. If the file was made from the version in place, "
                f"give --version {latest}."
            )
        return found

    def _read(self, types: dict[str, str], where: str = "true") -> str:
        """The rows, in which the other columns are text."""
        if (known := tuple(types.items())) not in self._copies:
            path = self._scratch / f"{len(self._copies)}.parquet"
            typed = {loosely(name) for name in (*types, _LINE)}
            others = [name for name in self._headings if types and loosely(name) not in typed]
            shape = Shape(dict.fromkeys(others, "text") | types)
            delivery = InputFile(
                self._path,
                self._path.name,
                shape,
                ReadOptions(),
                with_line=True,
                as_text=not types,
                findings=self._findings,
            )
            read(
                delivery,
                self._engine.connection,
                self._scratch,
                lambda sql: self._engine.write(sql, shape, path),
            )
            self._copies[known] = path
        return f"(FROM {parquet_scan(self._copies[known])} WHERE {where})"

    def _groups(self, rows: str, period: str | None) -> Iterator[tuple[Collection, int | None, str]]:
        """The file's periods and versions, each with the condition for its rows."""
        columns = [
            f"CAST({name} AS VARCHAR)" if name in self._ours else "NULL" for name in (PERIOD_COLUMN, _VERSION)
        ]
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

    def _types(
        self,
        data: KeyedData,
    ) -> tuple[dict[str, str], list[str]]:
        """The declared type under which each of the data's columns is read, and the other headings."""
        spelling = {name.lower().replace(" ", "_"): name for name in data.types}
        types, ignored = dict.fromkeys(data.key, "text"), []
        for heading in (name for name in self._headings if name.lower() not in (*_OURS, _LINE)):
            name = spelling.get(heading.lower().replace(" ", "_"), "")
            form = data.types.get(name, "")
            declared = _DECLARED.get(form)
            if not declared and is_number(form):
                declared = form.lower() if "DECIMAL" in form else "integer"
            if declared:
                types[name] = declared
            else:
                ignored.append(heading)
        return types, ignored

    def _compare(self, data: KeyedData, where: str, reason: str) -> Comparison:
        types, ignored = self._types(data)
        rows, ours = self._read(types, where), self._ours
        columns = [name for name in types if name not in data.key]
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
        differs = " OR ".join([*head[2:], *(f"{cell} IS NOT NULL" for cell in cells)])
        found: list[tuple[Any, ...]] = self._engine.connection.execute(
            f"SELECT {select} FROM {rows} sent LEFT JOIN {data.scan} data ON {match} "
            f"WHERE {differs} ORDER BY 1"
        ).fetchall()
        comparison = Comparison(columns, ignored)
        for line, own_reason, is_unknown, moved, values, *edited in found:
            place, record = f"{self._path.name}, line {line}: ", dict(zip(data.key, values, strict=True))
            if is_unknown or moved:
                fault = "is not in the data" if is_unknown else f"is not the record that {_RECORD} names"
                comparison.faults[line] = f"{place}{record_name(record)} {fault}. A key cannot be corrected."
            elif changed := {name: cell for name, cell in zip(columns, edited, strict=True) if cell}:
                wanted = WantedValues(
                    record, {name: cell[0] for name, cell in changed.items()}, own_reason or reason, place
                )
                comparison.edited[line] = wanted, {name: cell[1] for name, cell in changed.items()}
        return comparison


def _is_untouched(column: str, form: str) -> str:
    """The condition that a returned cell has its stored value.

    What the way there and back does to a value is no edit.
    """
    sent, stored = f"sent.{identifier(column)}", f"data.{identifier(column)}"
    same = f"{sent} IS NOT DISTINCT FROM {stored}"
    if form == "VARCHAR":
        bare, bare_stored, defused_stored = (
            f"nullif(trim(nfc_normalize({text}), {literal(_SPACES)}), '')"
            for text in (sent, stored, defused(stored))
        )
        same += f" OR {bare} IS NOT DISTINCT FROM {bare_stored} OR {bare} = {defused_stored}"
    elif is_number(form):  # A spreadsheet keeps 15 digits.
        same += (
            f" OR abs({sent}::DOUBLE - {stored}::DOUBLE) <= abs({stored}::DOUBLE) * "
            f"{1e-6 if form == 'FLOAT' else 1e-14}"
        )
    return f"coalesce({same}, false)"
