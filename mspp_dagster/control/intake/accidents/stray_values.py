"""An undeclared column of numbers that a stray value turns into text, where 9 sorts after 100."""

import re

from mspp_dagster.control.intake.accidents.last_rows import LastRows
from mspp_dagster.control.intake.received import DeliveryReading, ReceivedDelivery
from mspp_dagster.control.intake.suspicions import RowSearch, Suspicion, key_of
from mspp_dagster.engines.conforming import is_number
from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.quoting import identifier, literal
from mspp_dagster.formats.readers.delivery import printable, shown
from mspp_dagster.formats.readers.spellings.numbers import number_spellings
from mspp_dagster.model.definitions import Collection, Dataset

_STARTS_AS_NUMBER = re.compile("[-+\u2212]?[.,]?[0-9]")


def column_kinds(tail: LastRows, dataset: Dataset) -> DeliveryReading:
    """Which undeclared columns are numbers, and which are text that may have been meant as numbers."""
    # Identifiers keep their spelling, so text is right for them.
    settled = {name.lower() for name in (*dataset.shape.columns, *dataset.shape.identifiers)}
    types = {name: form for name, form in tail.types.items() if name.lower() not in settled}
    doubtful = []
    for name in (name for name, form in types.items() if form == "VARCHAR"):
        values = set(filter(None, tail.values[name]))
        may_be_all_stray = len(values) == 1 or not (values or tail.is_whole)
        if may_be_all_stray or any(map(_STARTS_AS_NUMBER.match, values)):
            doubtful.append(name)
    numbers = [name.lower() for name, form in types.items() if is_number(form)]
    return DeliveryReading(numbers=numbers, doubtful_texts=doubtful)


def stray_value(
    engine: Engine, received: ReceivedDelivery, column: str, number_in: Collection
) -> Suspicion | None:
    """A suspicion about a value that turns into text a column which is a number in `number_in`.

    None for a column that has become one of codes, since most of its values are no numbers.
    """
    value = identifier(column)
    patterns = {
        spelling.pattern for spelling in number_spellings(None, received.dataset.options.decimal, False)
    }
    candidates = []
    for pattern in sorted(patterns):
        misfit = f"FILTER (NOT regexp_full_match({value}, {literal(pattern)}))"
        candidates += engine.connection.execute(
            f"SELECT count({value}) {misfit}, min({value}) {misfit}, max({value}) {misfit}, count({value}) "
            f"FROM ({received.rows})"
        ).fetchall()
    strays, first, last, filled = min(candidates, key=lambda counts: counts[0])
    if not strays or (first != last and 2 * strays > filled):
        return None
    cause = f"{shown(first)} turns column {printable(column)} into text, and it is a number in {number_in}."
    remedy = (
        "If it stands for no value, list it in `missing` under `read:`." if received.files else "Mend it."
    )
    return Suspicion(
        key_of("stray value", column, first, strays, [file.digest for file in received.files]),
        cause if received.files else f"In {received.name}, {cause}",
        f"{remedy} If the column holds codes, declare it as `text`.",
        RowSearch([file.name for file in received.files], f"{value}::VARCHAR = {literal(first)}")
        if received.files
        else None,
    )
