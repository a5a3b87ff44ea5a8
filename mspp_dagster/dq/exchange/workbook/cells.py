"""Texts and numbers as cells hold them."""

import re
from decimal import Decimal

from mspp_dagster.dq.exchange.names import Located
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.formats.readers.stored_values import STORED_MARK, unmarked
from mspp_dagster.formats.readers.text.records import WHITESPACE

OPEN, CLOSE = "⟦", "⟧"


def to_cell(text: str) -> str:
    """A text as it is written into a cell.

    Brackets keep what reading would lose: white space at the ends, or that a text is there but empty.
    """
    # XlsxWriter takes a text between <r> and </r> for markup.
    is_safe = text and text == text.strip(WHITESPACE) and not text.startswith((OPEN, "<r>"))
    return text if is_safe else f"{OPEN}{text}{CLOSE}"


def from_cell(cell: str) -> str:
    """The text that a cell stands for, without the brackets of `to_cell`."""
    text = unmarked(cell)
    return text[1:-1] if text.startswith(OPEN) and text.endswith(CLOSE) else text


def number_in(cell: str, source: Located) -> str:
    """A cell's number in the model's spelling. What is no number is left for the model to refuse."""
    if STORED_MARK in cell:
        # A spreadsheet shows 15 digits, so its 0.9299999999999999 from =1-0.07 is meant as 0.93.
        return f"{Decimal(f'{float(unmarked(cell)):.15g}'):f}"
    text = cell.removeprefix("'").replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        choices = f"{text.replace(',', '.')} or {text.replace(',', '')}"
        raise source.error(f"{shown(cell)} has either decimals or thousands. Write {choices}.")
    if not (found := re.fullmatch(r"([+-]?[0-9]{0,40}[.,]?[0-9]{1,60})\s*(%?)", text)):
        return text
    number = found[1].replace(",", ".")
    return f"{Decimal(f'{number}e-2'):f}" if found[2] else number
