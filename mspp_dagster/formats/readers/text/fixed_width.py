"""Text whose columns are given by `widths`."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from mspp_dagster.formats.readers.delivery import InputFile
from mspp_dagster.formats.readers.footnotes import Footnotes, remark_on
from mspp_dagster.formats.readers.grid import grid_table
from mspp_dagster.formats.readers.text.records import SPACES, TextRecord, decoded, numbered_lines
from mspp_dagster.formats.readers.text_table import TextTable


def fixed_width_table(delivery: InputFile, folder: Path) -> TextTable:
    declared, widths = len(delivery.shape.columns), len(delivery.options.widths)
    if delivery.options.header == 0 and declared > widths:
        raise delivery.error(f"{declared} columns are declared, but `widths` has {widths}.")
    return grid_table(lambda: _rows(delivery), delivery, folder, stored_numbers=False)


def _rows(delivery: InputFile) -> Iterator[TextRecord]:
    edges = [0, *accumulate(delivery.options.widths)]
    spans = list(pairwise(edges))
    with decoded(delivery) as file:
        texts = ((number, line.rstrip("\r\n\x1a")) for number, line in numbered_lines(file, delivery))
        lines = (TextRecord(number, [text] if text.strip(SPACES) else []) for number, text in texts)
        notes = Footnotes(delivery, 1, is_ragged=False)
        for number, (text,), _ in notes.dropped_from(lines):
            fields = [text[start:end].strip(SPACES) for start, end in spans if start < len(text)]
            regular = len(text) == edges[-1] and "\t" not in text
            yield TextRecord(number, fields, None if regular else _fault(text, edges))
    remark_on(notes.found, delivery)


def _fault(text: str, edges: list[int]) -> str | None:
    if "\t" in text:
        return "there is a tab, which has no fixed width. If tabs separate the columns, remove `widths`."
    if len(text) > edges[-1]:
        fits = not text[edges[-1] :].strip(SPACES)
    else:
        # Editors trim the spaces at the end of a line. A number that is flush right has none to lose.
        last = text[edges[-2] :]
        flush_right = last.startswith("  ") and last[-1].isdigit()
        fits = len(text) in edges or text[-1] == " " or (bool(last) and not flush_right)
    if fits:
        return None
    return f"the line has {len(text)} characters, but `widths` under `read:` adds up to {edges[-1]}."
