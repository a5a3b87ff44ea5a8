"""Which columns a new dataset declares, given its file and others of the same series."""

import re
from collections.abc import Mapping, Sequence

from mspp_dagster.control.adding.preview import FilePreview
from mspp_dagster.formats.readers.headings import loosely
from mspp_dagster.model.yaml.spelling import can_be_key

# Declared, these stand for what the product adds to a row, and no longer for the file's own column.
_ADDED = ("_file", "_line", "_period")


def declarations(
    own: FilePreview, others: Sequence[FilePreview], given: Mapping[str, str]
) -> list[dict[str, str]]:
    """The sets of column types to try in turn: every column with a type, then without those named by their
    position.
    """
    headings = [{loosely(name): name for name in other.types} for other in others]
    every = {}
    for name, form in own.types.items():
        counterparts = [
            (other, found.get(loosely(name))) for other, found in zip(others, headings, strict=True)
        ]
        if name in given:
            every[name] = given[name]
        elif (
            form
            and can_be_key(name)
            and name.lower() not in _ADDED
            and all(heading for _, heading in counterparts)
        ):
            every[name] = _shared_type(form, [(other, heading) for other, heading in counterparts if heading])
            if every[name] == "number" and name in codes_or_figures(own, others):
                del every[name]
    headed = {
        name: form for name, form in every.items() if name in given or not re.fullmatch(r"column_\d+", name)
    }
    return [every] if every == headed else [every, headed]


def codes_or_figures(own: FilePreview, others: Sequence[FilePreview]) -> list[str]:
    """Columns of decimals to leave undeclared: as a `number`, a later 10.20 would merge with 10.2 unseen."""
    doubtful = {loosely(name) for preview in (own, *others) for name in preview.doubtful}
    for other in others:
        zeros = {loosely(name): found for name, found in other.zeros.items()}
        doubtful |= {
            loosely(name) for name, found in own.zeros.items() if zeros.get(loosely(name), found) != found
        }
    return [name for name in own.types if loosely(name) in doubtful]


def _shared_type(form: str, counterparts: Sequence[tuple[FilePreview, str]]) -> str:
    """The type that fits a column in every file of the series.

    Other text than codes does not widen a type: a stray `n/a` among figures is better refused.
    """
    if form in ("integer", "number") and any(name in other.codes for other, name in counterparts):
        return "text"
    if form == "integer" and any(other.types[name] == "number" for other, name in counterparts):
        return "number"
    return form


def has_same_columns(first: FilePreview, second: FilePreview) -> bool:
    """Whether two files have the same headings, in any order and loosely spelled."""
    return set(map(loosely, first.types)) == set(map(loosely, second.types))
