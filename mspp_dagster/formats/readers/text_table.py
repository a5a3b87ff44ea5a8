"""Giving types to a table of text, whatever format it came from.

Each column takes the first spelling that fits all its values. The first rows rule most spellings out, and
the write checks every value against the best one left, so a regular file is read once. Only if that check
fails, or the first rows are ambiguous, are the remaining spellings tried on all rows.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeVar

import duckdb

from mspp_dagster.engines.queries.memory import bounded_memory
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.errors import DataError
from mspp_dagster.formats.readers import codes
from mspp_dagster.formats.readers.delivery import LINE_COLUMN, InputFile, shown
from mspp_dagster.formats.readers.headings import loosely
from mspp_dagster.formats.readers.refusals import ambiguous, does_not_fit, wrong_type
from mspp_dagster.formats.readers.spellings import spellings
from mspp_dagster.formats.readers.spellings.forms import (
    COMMA,
    DAY_FIRST,
    MONTH_FIRST,
    POINT,
    TEXT,
    ValueSpelling,
)
from mspp_dagster.formats.readers.stored_values import STORED_MARK, stored_forms
from mspp_dagster.formats.readers.text.records import TextRecord

T = TypeVar("T")

_MISFIT = "a value does not fit column "
_TRIALS_PER_QUERY = 100  # Planning time grows with the square of their number.
_RIVAL = {POINT: COMMA, COMMA: POINT, DAY_FIRST: MONTH_FIRST, MONTH_FIRST: DAY_FIRST}


@dataclass(frozen=True)
class TextTable:
    """A file's rows as untyped text, which every reader hands over to be given types."""

    names: Sequence[str]
    query: str
    """All rows, as text in the columns c0, c1 and so on, perhaps padded. An empty field is '', never NULL.

    For a delivery `with_line`, there is also a column `line`.
    """
    sample: Sequence[Sequence[str]]
    """The first rows, trimmed."""
    rows: Callable[[], Iterator[TextRecord]]
    """All rows again, with their lines. It is slow, and serves to word an error."""
    point_is_usual: bool = False
    """Whether the format has a usual decimal mark, as comma-separated text, XML and JSON have."""
    stored_numbers: bool = False
    """Whether some fields come from `stored_values`."""
    implied: Mapping[str, str | None] = field(default_factory=dict)
    """The types that the format gives to columns, by name. A declaration comes first."""


@dataclass(frozen=True)
class _Column:
    """One column while its type is being chosen, with the spellings that still fit its values."""

    position: int
    name: str
    declared: str | None
    empty: frozenset[str]
    fitting: tuple[ValueSpelling, ...]

    @property
    def text(self) -> str:
        return f"trim(c{self.position})"

    @property
    def markers(self) -> str:
        return f"({', '.join(map(literal, sorted(self.empty)))})"

    @property
    def is_empty(self) -> str:
        return f"{self.text} IN {self.markers}"

    def narrowed(self, values: set[str]) -> "_Column":
        values = values - self.empty
        fitting = (s for s in self.fitting if all(map(re.compile(s.pattern).fullmatch, values)))
        return replace(self, fitting=tuple(fitting))

    def conventions(self) -> set[str]:
        """The conventions under which its values can be read, if they need one."""
        if self.fitting and self.fitting[0].convention:
            return {spelling.convention for spelling in self.fitting if spelling.convention}
        return set()

    def leading(self) -> list[ValueSpelling]:
        """The spellings that could be chosen as things stand, and could yet fail."""
        rivals = [next(s for s in self.fitting if s.convention == c) for c in self.conventions()]
        return [spelling for spelling in rivals or self.fitting[:1] if spelling != TEXT]

    def misfit(self, spelling: ValueSpelling) -> str:
        # A declared type does not bear on the spelling: 2.700 is no proof of thousands for being no integer.
        unmatched = f"NOT regexp_full_match({self.text}, {literal(spelling.pattern)})"
        return (
            f"NOT {self.is_empty} AND {unmatched if self.declared else spelling.sql(self.text) + ' IS NULL'}"
        )


def _column(position: int, table: TextTable, delivery: InputFile) -> _Column:
    name, options = table.names[position], delivery.options
    declared = "text" if delivery.as_text else delivery.shape.columns.get(name) or table.implied.get(name)
    markers = [marker.strip() for marker in options.missing]
    if table.stored_numbers:
        markers += [form for marker in markers for form in stored_forms(marker)]
    is_identifier, keeps_offsets = name.lower() in delivery.shape.identifiers, delivery.shape.keeps_offsets
    fitting = spellings(
        declared, options.decimal, options.date_format, table.stored_numbers, is_identifier, keeps_offsets
    )
    return _Column(position, name, declared, frozenset(["", *markers]), fitting)


def write_typed(
    table: TextTable, delivery: InputFile, connection: duckdb.DuckDBPyConnection, write: Callable[[str], T]
) -> T:
    if delivery.without_first_row:
        table = _without_first_row(table)
    if (most := delivery.most_rows) is not None:
        table = replace(table, query=f"FROM ({table.query}) LIMIT {most}", sample=table.sample[:most])
    with bounded_memory(connection, delivery.path.stat().st_size, len(table.names)):
        return _write_typed(table, delivery, connection, write)


def _without_first_row(table: TextTable) -> TextTable:
    return replace(
        table,
        query=f"FROM ({table.query}) OFFSET 1",
        sample=table.sample[1:],
        rows=lambda: islice(table.rows(), 1, None),
    )


def _write_typed(
    table: TextTable, delivery: InputFile, connection: duckdb.DuckDBPyConnection, write: Callable[[str], T]
) -> T:
    options = delivery.options
    if options.date_format:
        _check_date_format(options.date_format, delivery, connection)
    columns = [
        _column(n, table, delivery).narrowed({row[n] for row in table.sample})
        for n in range(len(table.names))
    ]
    for surveyed in (False, True):
        if hopeless := [column for column in columns if not column.fitting]:
            raise _unreadable(hopeless, table, delivery)
        doubtful = _possible_codes(columns, table, delivery)
        chosen = _choose(columns, table.point_is_usual, doubtful)
        is_settled = False
        if len(chosen) == len(columns) and (
            apart := _keeping_codes_apart(columns, chosen, table, delivery, connection, surveyed)
        ):
            chosen = _choose_beside_codes(columns, apart, table.point_is_usual, doubtful)
            is_settled = len(chosen) == len(columns)
        if is_settled:
            delivery.respelled.update(
                c.name.lower() for c, s in zip(columns, chosen, strict=True) if s.respells
            )
            try:
                return write(_typed_query(columns, chosen, table, delivery.with_line))
            except duckdb.InvalidInputException as error:
                if not (misfit := re.match(rf"[\w ]+: {_MISFIT}(\d+)", str(error))):
                    raise
                if surveyed:
                    position = int(misfit[1])
                    raise _unfit(columns[position], chosen[position], table, delivery, connection) from None
        if not surveyed:
            columns = _survey(columns, table, connection)
    raise _ambiguous(columns[len(chosen)], table, delivery)


def _choose(columns: Sequence[_Column], point_is_usual: bool, doubtful: set[int]) -> list[ValueSpelling]:
    """A spelling for each column, up to the first that is ambiguous."""
    telling = [column for column in columns if column.position not in doubtful]
    proven = {c for column in telling if len(column.conventions()) == 1 for c in column.conventions()}
    chosen = []
    for column in columns:
        possible = column.conventions()
        if len(possible) > 1:
            settled = {c for c in possible & proven if _RIVAL[c] not in proven}
            # In a comma-separated file, 1.234 is the plain way to write that number. "1,234" could come
            # from a spreadsheet of either convention, and only a declared integer tips the balance.
            plain = any(s.plain for s in column.fitting) or column.declared == "integer"
            if point_is_usual and plain and COMMA not in proven:
                settled = {POINT}
            if not settled:
                break
            possible = settled
        chosen.append(next(s for s in column.fitting if not possible or s.convention in possible))
    return chosen


def _choose_beside_codes(
    columns: Sequence[_Column], chosen: Sequence[ValueSpelling], point_is_usual: bool, doubtful: set[int]
) -> list[ValueSpelling]:
    """The choice made again, now that the columns which turned out to hold codes settle no other."""
    known = [
        replace(column, fitting=(TEXT,)) if spelling == TEXT else column
        for column, spelling in zip(columns, chosen, strict=True)
    ]
    again = _choose(known, point_is_usual, doubtful)
    return [old if old.convention == new.convention else new for old, new in zip(chosen, again, strict=False)]


def _possible_codes(columns: Sequence[_Column], table: TextTable, delivery: InputFile) -> set[int]:
    """The positions of the decimals that may be codes. The point in 10.2 does not tell how to read 1.200."""
    labels, found = _labels(delivery), set()
    for column in columns:
        if column.declared or not column.fitting[0].mark:
            continue
        values = (row[column.position] for row in table.sample if row[column.position] not in column.empty)
        is_measure = column.name.lower() in delivery.shape.measures
        if loosely(column.name) in labels or (not is_measure and codes.look_like_codes(values)):
            found.add(column.position)
    return found


def _labels(delivery: InputFile) -> set[str]:
    """The columns that name things."""
    shape = delivery.shape
    return set(map(loosely, (*shape.key, *shape.identifiers, *shape.labels)))


def _keeping_codes_apart(
    columns: Sequence[_Column],
    chosen: Sequence[ValueSpelling],
    table: TextTable,
    delivery: InputFile,
    connection: duckdb.DuckDBPyConnection,
    surveyed: bool,
) -> list[ValueSpelling] | None:
    """The spellings under which no two codes become one number. None if that takes a survey first."""
    shape, kept, labels = delivery.shape, list(chosen), _labels(delivery)
    for column, spelling in zip(columns, chosen, strict=True):
        name, is_label = column.name.lower(), loosely(column.name) in labels
        delivery.findings.zeros.pop(name, None)
        if column.declared or not spelling.mark or (name in shape.measures and not is_label):
            continue
        if not is_label:
            sample = {row[column.position] for row in table.sample} - column.empty
            if spelling.mark == STORED_MARK or codes.shows_figures(sample, spelling.mark):
                continue
            if not surveyed and (styled := codes.in_one_style(spelling, sample)):
                kept[column.position], delivery.findings.zeros[name] = styled
                continue
        if not surveyed:
            return None
        values = f"SELECT {column.text} AS v FROM ({table.query}) WHERE NOT {column.is_empty}"
        found = codes.survey_decimals(values, spelling.mark, connection)
        if (reading := found.reading(is_label)) == "ambiguous":
            value = found.twins[1] if found.twins else found.padded[0]
            spelled = (value, value.replace(".", ","), value.replace(".", STORED_MARK))
            line = next((row.line for row in table.rows() if row.fields[column.position] in spelled), None)
            raise delivery.error(f"{found.doubt} {codes.SETTLE}", line, column.name)
        if reading == "text":
            kept[column.position] = TEXT
            delivery.findings.codes.add(name)
            delivery.remark(f"{found.doubt} They are kept as text. {codes.SETTLE}", column=column.name)
        elif found.zeros is not None:
            delivery.findings.zeros[name] = found.zeros
    return kept


def _typed_query(
    columns: Sequence[_Column], chosen: Sequence[ValueSpelling], table: TextTable, with_line: bool
) -> str:
    casts = [
        f"{s.shortcut.cast.replace('$v', f'c{n}')} AS cast{n}" for n, s in enumerate(chosen) if s.shortcut
    ]
    # Text that is often not ASCII would miss its shortcut, and then be trimmed twice.
    accented = [
        n
        for n, s in enumerate(chosen)
        if s == TEXT and 5 * sum(not row[n].isascii() for row in table.sample) > len(table.sample)
    ]
    casts += [f"{columns[n].text} AS cast{n}" for n in accented]
    source = f"SELECT {', '.join(['*', *casts])} FROM ({table.query})"
    line = f", line::BIGINT AS {LINE_COLUMN}" if with_line else ""
    typed = (
        _typed(column, s, table.stored_numbers, column.position in accented)
        for column, s in zip(columns, chosen, strict=True)
    )
    return f"SELECT {', '.join(typed)}{line} FROM ({source})"


def _typed(column: _Column, spelling: ValueSpelling, stored_numbers: bool, is_trimmed: bool) -> str:
    raw, misfit = f"c{column.position}", f"error('{_MISFIT}{column.position}')"
    # Trimming costs as much as matching, so the commonest values are recognised without it.
    cases, text = [], f"cast{column.position}" if is_trimmed else column.text
    if spelling == TEXT and not is_trimmed:
        # One ASCII letter or sign in front, and nothing that trim() could take from the end.
        edges = f"{raw} >= '!' AND {raw} < '~' AND NOT suffix({raw}, ' ') AND strlen({raw}) = length({raw})"
        cases.append(f"WHEN {edges} THEN {raw}")
    elif spelling.shortcut:
        cases.append(spelling.shortcut.when(raw, f"cast{column.position}"))
    if not is_trimmed:  # No shortcut takes an empty field, but one would take a marker such as -99.
        cases.insert(len(cases) if column.empty == {""} else 0, f"WHEN {raw} IN {column.markers} THEN NULL")
    value = text if spelling == TEXT else f"coalesce({spelling.sql(column.text)}, {misfit})"
    if spelling == TEXT and stored_numbers:
        value = f"replace({value}, '{STORED_MARK}', '.')"
    cases.append(f"WHEN {text} NOT IN {column.markers} THEN {value}")
    return f"CASE {' '.join(cases)} END AS {identifier(column.name)}"


def _survey(
    columns: Sequence[_Column], table: TextTable, connection: duckdb.DuckDBPyConnection
) -> list[_Column]:
    """Look for a counterexample to each column's leading spellings, until those that lead have none."""
    result = list(columns)
    pending = list(columns)
    while trials := [(column, spelling) for column in pending for spelling in column.leading()]:
        misfits = [f"max(CASE WHEN {c.misfit(spelling)} THEN {c.text} END)" for c, spelling in trials]
        found: list[str | None] = []
        for start in range(0, len(misfits), _TRIALS_PER_QUERY):
            batch = ", ".join(misfits[start : start + _TRIALS_PER_QUERY])
            found += connection.execute(f"SELECT {batch} FROM ({table.query})").fetchall()[0]
        for (column, spelling), value in zip(trials, found, strict=True):
            if value is not None:
                rest = tuple(s for s in result[column.position].fitting if s != spelling)
                result[column.position] = replace(column, fitting=rest).narrowed({value})
        pending = [result[column.position] for column in pending if result[column.position] != column]
    return result


def _check_date_format(date_format: str, delivery: InputFile, connection: duckdb.DuckDBPyConnection) -> None:
    try:
        connection.execute(f"SELECT try_strptime('', {literal(date_format)})")
        valid = re.search("%[YyG]", date_format) is not None
    except (duckdb.InvalidInputException, duckdb.BinderException):
        valid = False
    if not valid:
        raise delivery.error(f'`date_format` is {shown(date_format)}, but must be a pattern like "%d/%m/%Y".')


def _unreadable(columns: Sequence[_Column], table: TextTable, delivery: InputFile) -> DataError:
    """The error for the first value that leaves one of these columns without a spelling."""
    fresh = [_column(column.position, table, delivery) for column in columns]
    patterns = [[re.compile(s.pattern) for s in column.fitting] for column in fresh]
    for line, fields, _ in table.rows():
        for n, column in enumerate(fresh):
            if (value := fields[column.position]) not in column.empty:
                patterns[n] = [pattern for pattern in patterns[n] if pattern.fullmatch(value)]
                if not patterns[n]:
                    mixed = bool(column.narrowed({value}).fitting)
                    return delivery.error(wrong_type(value, column.declared, mixed), line, column.name)
    return delivery.error("the file changed while it was read.")


def _unfit(
    column: _Column,
    spelling: ValueSpelling,
    table: TextTable,
    delivery: InputFile,
    connection: duckdb.DuckDBPyConnection,
) -> DataError:
    """The error for the first value that is spelled well but that its type cannot hold."""
    condition = f"NOT {column.is_empty} AND {spelling.sql(column.text)} IS NULL"
    found = connection.execute(
        f"SELECT {column.text} FROM ({table.query}) WHERE {condition} LIMIT 1"
    ).fetchall()
    for line, fields, _ in table.rows():
        if [(value := fields[column.position],)] == found:
            return delivery.error(does_not_fit(value, column.declared), line, column.name)
    return delivery.error("the file changed while it was read.")


def _ambiguous(column: _Column, table: TextTable, delivery: InputFile) -> DataError:
    unlimited = _column(column.position, table, delivery)
    for line, fields, _ in table.rows():
        if unlimited.narrowed({value := fields[column.position]}).conventions():
            return delivery.error(ambiguous(value, POINT in column.conventions()), line, column.name)
    return delivery.error("the file changed while it was read.")
