"""What a load dropped of a file's spelling, so that it is loaded again once the model needs that.

Neither the zone nor a concept is in a load's recipe, since nearly all files are read the same with any.
"""

from collections.abc import Container, Mapping

from mspp_dagster.engines.conforming import is_number
from mspp_dagster.model.definitions import Dataset
from mspp_dagster.work.journal.notes import NO_NOTES, BuildNotes, Respelling


def respelling_notes(dataset: Dataset, types: Mapping[str, str], respelled: Container[str]) -> BuildNotes:
    """The note of those respelled columns that were stored as numbers or as times, if there are any."""
    found = {name.lower(): form for name, form in types.items() if name.lower() in respelled}
    numbers = [name for name, form in found.items() if is_number(form)]
    times = [name for name, form in found.items() if form == "TIMESTAMP"]
    return (
        BuildNotes.of_respelling(dataset.name, Respelling(numbers, times)) if numbers or times else NO_NOTES
    )


def needs_its_spelling(dataset: Dataset, notes: BuildNotes) -> bool:
    """Whether the dataset now keeps offsets, or has identifiers, that the load with these notes dropped."""
    shape = dataset.shape
    dropped = notes.respelling(dataset.name) if shape.identifiers or shape.keeps_offsets else None
    if dropped is None:
        return False
    lacks_offsets = bool(shape.keeps_offsets and dropped.times)
    return lacks_offsets or not set(shape.identifiers).isdisjoint(dropped.numbers)
