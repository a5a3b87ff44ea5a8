"""A first or last row that is the total of the others, and would be counted with them."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from mspp_dagster.control.intake.accidents.last_rows import LastRows, upside_down
from mspp_dagster.control.intake.received import TotalRow
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.formats.readers.text.sdmx_csv import is_measure
from mspp_dagster.model.definitions import Dataset, FileOrigin

HOW_TO_DROP = "To leave such a row out, give the dataset `read: {totals: drop}`."
SETTLE = f"{HOW_TO_DROP} If it is data, `totals: keep` says so."

_WORDS = (
    "total[est]?|totaal|totaux|totais|totalen|sum|sum[am]|summ[ae]|som|somme?|somma|soma|all|alle|overall|_t"
    "|gesamt|insgesamt|gesamtsumme|gesamtergebnis|zusammen|ensemble|razem|og[oó][lł]em|celkem|spolu|összesen"
    "|yhteensä|i ?alt|samtals|kokku|kopā|iš viso|ukupno|skupaj|toplam|σύνολο|общо|всего|итого|усього|всього"
    "|разом|укупно|合計|合计|総計|总计|總計|합계|المجموع"
)
_HAS_WORD = re.compile(rf"(?<!\w)({_WORDS})(?!\w)", re.IGNORECASE)
_IS_WORD = re.compile(rf"\W*(grand )?({_WORDS})\W*", re.IGNORECASE)

_FEWEST_OTHERS = 3
_STRIKING_PARTS, _STRIKING_DIGITS = 10, 4
_MOST_ROUNDING = 0.005


class _Figures(NamedTuple):
    """A column of figures: its last value, and a summary of the values above it."""

    last: float
    above: float
    size: float
    """The sum of their absolute values."""
    parts: int
    """How many are not zero."""
    lowest: float
    highest: float

    def adds_up(self, may_be_rounded: bool) -> bool:
        """Whether the last value is the sum of those above it, allowing for rounding if told to."""
        slack = 1e-12 * self.size
        if may_be_rounded:
            decimals = len(f"{self.last:.9f}".rstrip("0").partition(".")[2])
            slack += min((self.parts + 1) / 2 / 10**decimals, _MOST_ROUNDING * abs(self.last))
        return abs(self.above - self.last) <= slack


def total_row(engine: Engine, tail: LastRows, dataset: Dataset) -> TotalRow | None:
    """The last row if it is the sum of the others, else the first if it is and has a word for total."""
    if last := _last_total(engine, tail, dataset):
        return last
    if tail.count <= _FEWEST_OTHERS or all(map(is_number, tail.types.values())):
        return None
    first = _last_total(engine, upside_down(engine, tail), dataset, needs_word=True)
    return first._replace(is_first=True) if first else None


def end_to_drop(engine: Engine, tail: LastRows, total: TotalRow | None) -> str | None:
    """Which row `totals: drop` leaves out, "first" or "last": a total, else one that is called so."""
    if total:
        return total.end
    if _words_for_total(tail):
        return "last"
    if any(map(is_measure, tail.types)):
        return None
    # A word that comes again further down heads one group of many, and not the table.
    for name, word in _words_for_total(upside_down(engine, tail)).items():
        same = f"SELECT count(*) FROM {tail.scan} WHERE {identifier(name)}::VARCHAR = {literal(word)}"
        if tail.count > 1 and engine.value(same) == 1:
            return "first"
    return None


def _words_for_total(tail: LastRows) -> dict[str, str]:
    """By column, the last row's labels that are nothing but a word for total, which those above are not."""
    return {
        name: word
        for name, values in tail.values.items()
        if (word := values[-1]) and _IS_WORD.fullmatch(word) and word not in values[:-1]
    }


def _last_total(
    engine: Engine, tail: LastRows, dataset: Dataset, needs_word: bool = False
) -> TotalRow | None:
    """The last row, if in every column of figures it is the sum of the others."""
    # Statistical formats hold totals beside their parts by design.
    if tail.count <= _FEWEST_OTHERS or any(map(is_measure, tail.types)):
        return None
    labels = _label_columns(tail, dataset)
    # A column that says the same in every row, such as the year, tells no row from another.
    varying = {name: tail.values[name][-1] for name in labels if len(set(tail.values[name])) > 1}
    worded = [name for name, value in varying.items() if _HAS_WORD.search(value or "")]
    if needs_word and not worded:
        return None
    is_marked = bool(worded) or (bool(varying) and next(iter(varying.values())) is None)
    names = [name for name in tail.types if name not in labels and tail.values[name][-1] is not None]
    if worded:  # Numbers to the left of the word are codes, unless there are no others.
        order = list(tail.types)
        names = [name for name in names if order.index(name) > order.index(worded[0])] or names
    sums = []
    for figures in _summaries(engine, tail, names):
        if figures.lowest == figures.last == figures.highest:
            continue
        if figures.adds_up(may_be_rounded=bool(worded)):
            sums.append(figures)
        elif not (worded and figures.lowest <= figures.last <= figures.highest):  # That is a mean or a rate.
            return None
    # Without a mark, a row that only repeats the one other value is no sign of anything.
    sums = [figures for figures in sums if figures.last and (is_marked or figures.parts > 1)]
    if not sums:
        return None
    return TotalRow(varying, is_marked, any(map(_is_striking, sums)))


def describe_total(total: TotalRow, others: int) -> str:
    """The sentence, without a capital, that says that a row is the sum of the `others`."""
    label = ", ".join(shown(value) for value in total.label.values() if value)
    side = "below" if total.is_first else "above"
    return f"the {total.end} row{f' ({label})' if label else ''} is the sum of the {others:,} rows {side} it."


def remark_on_dropping(total: TotalRow | None, tail: LastRows, end: str) -> str | None:
    """What to say of a row that is dropped, unless both its label and its figures show a total."""
    if total is None and tail.count > _FEWEST_OTHERS:
        return f"the {end} row was left out for being called a total, but it is not the sum of the others."
    if total is not None and not total.is_marked:
        return f"{describe_total(total, tail.count - 1)} It was left out."
    return None


def _label_columns(tail: LastRows, dataset: Dataset) -> list[str]:
    period_column = dataset.origin.period_column if isinstance(dataset.origin, FileOrigin) else None
    codes = {name.lower() for name in (*dataset.shape.key, *dataset.shape.identifiers, period_column or "")}
    # Numbers that come first, and that only the last row lacks, are codes too.
    first = next((name for name, values in tail.values.items() if len(set(values)) > 1), None)
    if first and tail.values[first][-1] is None and None not in tail.values[first][:-1]:
        codes.add(first.lower())
    return [name for name, form in tail.types.items() if name.lower() in codes or not is_number(form)]


def _summaries(engine: Engine, tail: LastRows, names: list[str]) -> Iterable[_Figures]:
    """The summary of each column, made one at a time, since the first nearly always settles it."""
    for name in names:
        last = float(tail.values[name][-1] or 0)
        if tail.is_whole:
            above = [float(value) for value in tail.values[name][:-1] if value is not None]
            extremes = min(above, default=last), max(above, default=last)
            yield _Figures(last, sum(above), sum(map(abs, above)), sum(map(bool, above)), *extremes)
            continue
        value = f"{identifier(name)}::DOUBLE"
        summary = f"fsum({value}), sum(abs({value})), count_if({value} <> 0), min({value}), max({value})"
        [(whole, size, parts, lowest, highest)] = engine.connection.execute(
            f"SELECT {summary} FROM {tail.scan}"
        ).fetchall()
        # The extremes include the last value here, so one that is itself an extreme cannot pass for a mean.
        if lowest != highest and last in (lowest, highest):
            lowest = highest = math.nan
        yield _Figures(last, whole - last, size - abs(last), parts - 1 if last else parts, lowest, highest)


def _is_striking(figures: _Figures) -> bool:
    digits = f"{abs(figures.last):.14e}".partition("e")[0].replace(".", "").rstrip("0")
    return figures.parts >= _STRIKING_PARTS or len(digits) >= _STRIKING_DIGITS
