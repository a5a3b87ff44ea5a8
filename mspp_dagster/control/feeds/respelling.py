"""What a load dropped of a file's spelling, so that it is loaded again once the model needs that.

Neither the zone nor a concept is in a load's recipe, since nearly all files are read the same with any.
"""

import json
from collections.abc import Container, Mapping

from mspp_dagster.engines.conforming import is_number
from mspp_dagster.model.definitions import Dataset

RESPELLED = "respelled:"
"""With a dataset's name, among the notes of a build."""
KEPT_OFFSETS = "kept offsets"
"""Among the notes of a computed build whose declared timestamps could be instants, for reproducing it."""


def respelling_notes(dataset: Dataset, types: Mapping[str, str], respelled: Container[str]) -> dict[str, str]:
    """The build's note of which columns lost their spelling by being read as numbers or times, if any did."""
    found = {name.lower(): form for name, form in types.items() if name.lower() in respelled}
    noted = {
        "numbers": [name for name, form in found.items() if is_number(form)],
        "times": [name for name, form in found.items() if form == "TIMESTAMP"],
    }
    return {RESPELLED + dataset.name: json.dumps(noted)} if any(noted.values()) else {}


def needs_its_spelling(dataset: Dataset, notes: Mapping[str, str]) -> bool:
    """Whether a load dropped a spelling that the model now needs: that of an identifier, or a time's
    offset.
    """
    shape = dataset.shape
    if not (shape.identifiers or shape.keeps_offsets) or RESPELLED + dataset.name not in notes:
        return False
    noted = json.loads(notes[RESPELLED + dataset.name])
    return bool(shape.keeps_offsets and noted["times"]) or not set(shape.identifiers).isdisjoint(
        noted["numbers"]
    )
