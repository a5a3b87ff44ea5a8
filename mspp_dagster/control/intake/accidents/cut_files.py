"""A file that is only the start of the one loaded before, as after a copy that broke off.

The earlier file is gone, so its rows are taken from the versions in place. They are compared only with a file
that has shrunk, and that either ends in the middle of a line or has lost most of its rows.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from typing import NamedTuple

from mspp_dagster.control.intake.accidents.file_endings import (
    lacks_usual_decimals,
    lost_only_zeros,
    open_ending,
)
from mspp_dagster.control.intake.accidents.last_rows import PLACE_COLUMNS
from mspp_dagster.control.intake.received import LoadedFile, ReceivedDelivery
from mspp_dagster.control.intake.rereading import reread
from mspp_dagster.control.intake.suspicions import RowSearch, Suspicion, key_of
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.texts import counted
from mspp_dagster.work.running.worker_tools import WorkerTools

_REMEDY = "Copy or send the whole file again."
_POSITION = "_mspp_position"
_START_OF_TYPED_VALUE = re.compile(r"[-+\d].*|t(ru?)?|f(a(ls?)?)?", re.IGNORECASE)


def cut_files(
    tools: WorkerTools,
    received: ReceivedDelivery,
    before: Mapping[str, LoadedFile],
    rows_in_place: int,
    in_place: Callable[[], Table | None],
) -> Iterator[Suspicion]:
    """A suspicion for each changed file that looks like the start of the one loaded before.

    `in_place` gives the rows that were loaded before, and is called only if they are needed.
    """
    reads = {file.place: read for file, read in zip(received.files, received.reading.files, strict=True)}
    # A file without a noted digest may be the same. Comparing its rows then finds nothing.
    changed = [
        file
        for file in received.files
        if file.place in before and not (before[file.place].digest and before[file.place].is_same(file))
    ]
    is_only_change = len(changed) == 1 and before.keys() <= reads.keys()
    for file in changed:
        earlier, read = before[file.place], reads[file.place]
        rows_before = earlier.rows
        if rows_before is None and is_only_change:
            rows_before = rows_in_place - sum(reads[name].rows for name in before if name != file.place)
        has_lost_most = rows_before is not None and 2 * read.rows < rows_before
        ending = open_ending(file, earlier, received.dataset, tools.scratch) if read.rows else []
        if not (has_lost_most or ending) or (old := in_place()) is None:
            continue
        key = key_of("cut off", file.digest, earlier.digest, earlier.modified)
        with nullcontext(f"({received.rows})") if len(reads) == 1 else reread(tools, received, file) as rows:
            comparison = _Comparison(tools.loader, old, rows, received)
            # A number that has lost only zeros is the same number, so the rows alone do not show that cut.
            if ending and (
                comparison.is_cut_inside_a_record(read.rows)
                or lost_only_zeros(file, earlier)
                or (
                    comparison.ends_in_decimals
                    and lacks_usual_decimals(ending, read.rows)
                    and comparison.is_first_part(is_only_change)
                )
            ):
                cause = "the file is cut off inside this record, and up to there is the one loaded before."
                yield Suspicion(key, cause, _REMEDY, RowSearch([file.name]))
            elif has_lost_most and (read.rows == 0 or comparison.is_first_part(is_only_change)):
                cause = (
                    f"{file.name} looks cut off: it is the first part of the file loaded before, with "
                    f"{read.rows:,} of its {counted(rows_before or 0, 'row')}."
                )
                yield Suspicion(key, cause, _REMEDY)


class _Overlap(NamedTuple):
    """How the rows of a file relate to those that were loaded before."""

    new_rows: int
    """Rows of the file that were not there before."""
    starts_of_parts: bool
    """Whether in each period the rows that are gone all come after those that the file still has."""
    runs_of_parts: bool
    """Whether none is gone from between them."""
    has_cut_part: bool
    """Whether some period has lost rows and kept others."""
    is_last_row_gone: bool
    """Whether a row is gone of which the file's last row is the start."""


class _Comparison:
    """The rows of one file beside those in place, in the columns that have a like type in both."""

    def __init__(self, engine: Engine, old: Table, file: str, received: ReceivedDelivery) -> None:
        self._engine = engine
        self._old = f"({engine.select(old, numbered_as=_POSITION)})"
        self._file = file
        self._received = received
        old_types = {name.lower(): form for name, form in engine.columns(f"FROM {self._old}").items()}
        self._types = {}
        self._turned_to_text = []
        for name, form in engine.columns(f"FROM {file}").items():
            old_form = old_types.get(name.lower(), "")
            # The rows that are gone may have been the ones that gave a column its type.
            if name not in PLACE_COLUMNS and (form == old_form or (is_number(form) and is_number(old_form))):
                self._types[name] = form if form == old_form else "DOUBLE"
            elif form == "VARCHAR" and old_form not in ("", form):
                self._turned_to_text.append(name)

    @property
    def ends_in_decimals(self) -> bool:
        """Whether the last of the compared columns holds decimals."""
        return any(form.startswith(("DOUBLE", "DECIMAL")) for form in list(self._types.values())[-1:])

    def is_cut_inside_a_record(self, rows: int) -> bool:
        """Whether the file is the earlier one up to some point within its own last row."""
        if self._types and self._ends_in_broken_value(rows):
            return self._overlap("false").new_rows <= 1
        whole_row = self._starts_as_last_row(rows) if self._types else None
        if not whole_row or not self._engine.value(f"SELECT 1 FROM {self._old} WHERE {whole_row} LIMIT 1"):
            return False
        overlap = self._overlap(whole_row)
        return overlap.new_rows <= 1 and overlap.is_last_row_gone

    def is_first_part(self, is_only_change: bool) -> bool:
        """Whether the file has no new row, and lacks only rows that came after those it still has."""
        if not self._types:
            return False
        overlap = self._overlap("false")
        # Where another file has changed too, its old rows may be the ones that come first.
        is_in_order = overlap.starts_of_parts if is_only_change else overlap.runs_of_parts
        return overlap.new_rows == 0 and is_in_order and overlap.has_cut_part

    def _ends_in_broken_value(self, rows: int) -> bool:
        """Whether the last value, such as the start of a date, is in a column that has turned into text."""
        if not self._turned_to_text:
            return False
        result = self._engine.connection.execute(f"FROM {self._file} OFFSET {rows - 1}")
        row = zip([field[0] for field in result.description], result.fetchall()[0], strict=True)
        filled = [(name, value) for name, value in row if value is not None and name not in PLACE_COLUMNS]
        return any(
            name in self._turned_to_text and _START_OF_TYPED_VALUE.fullmatch(value)
            for name, value in filled[-1:]
        )

    def _starts_as_last_row(self, rows: int) -> str | None:
        """The condition of a row that the file's last row is a proper start of."""
        texts = [f"{identifier(name)}::{form}::VARCHAR" for name, form in self._types.items()]
        [values] = self._engine.connection.execute(
            f"SELECT {', '.join(texts)} FROM {self._file} OFFSET {rows - 1}"
        ).fetchall()
        filled = [place for place, value in enumerate(values) if value is not None]
        if not filled:
            return None
        same = [
            f"{text} IS NOT DISTINCT FROM {'NULL' if value is None else literal(value)}"
            for text, value in zip(texts, values, strict=True)
        ]
        cut = filled[-1]
        form, start = list(self._types.values())[cut], values[cut]
        conditions = [*same[:cut], f"NOT ({' AND '.join(same[cut:])})"]
        if is_number(form) and "." in start:
            start = start.rstrip("0").removesuffix(".")
        # The start of a date or a time reads as another one, which shares no text with it.
        if form == "VARCHAR" or is_number(form):
            conditions.append(f"starts_with({texts[cut]}, {literal(start)})")
        return " AND ".join(conditions)

    def _overlap(self, whole_row: str) -> _Overlap:
        row = f"hash({', '.join(f'{identifier(name)}::{form}' for name, form in self._types.items())})"
        # Under `resubmitted` some of the file's rows give way to another's, and other files have rows too.
        [found] = self._engine.connection.execute(f"""
            WITH old AS (
                SELECT {row} AS content, _period AS part, {_POSITION} AS place, ({whole_row}) AS is_whole_row,
                    row_number() OVER (PARTITION BY {row} ORDER BY {_POSITION}) AS copy
                FROM {self._old}
            ), counts AS (
                SELECT content, count_if(source = 'file') AS in_file, count_if(source = 'all') AS in_all,
                    count_if(source = 'old') AS in_old
                FROM (
                    SELECT {row} AS content, 'file' AS source FROM {self._file}
                    UNION ALL SELECT {row}, 'all' FROM ({self._received.rows}) WHERE {self._received.taken}
                    UNION ALL SELECT content, 'old' FROM old
                ) GROUP BY content
            ), marked AS (
                SELECT place, part, is_whole_row, copy > in_all AS is_gone,
                    min(place) FILTER (copy <= least(in_file, in_all)) OVER (PARTITION BY part) AS first_kept,
                    max(place) FILTER (copy <= least(in_file, in_all)) OVER (PARTITION BY part) AS last_kept
                FROM old JOIN counts USING (content)
            )
            SELECT (SELECT sum(greatest(0, least(in_file, in_all) - in_old)) FROM counts),
                count(*) FILTER (place < last_kept) = 0,
                count(*) FILTER (place BETWEEN first_kept AND last_kept) = 0,
                count(last_kept) > 0,
                count(*) FILTER (is_whole_row) > 0
            FROM marked WHERE is_gone
        """).fetchall()
        return _Overlap(*found)
