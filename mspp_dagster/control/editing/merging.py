"""Three-way merges of two people's edits: of an entry value by value, and of a text line by line.

`base` is what the person saw when they began, `mine` is what they made of it, and `theirs` is what has been
saved since. None stands for a value that is not there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from hashlib import sha256
from typing import Any, NamedTuple

from mspp_dagster.errors import RefusedError
from mspp_dagster.model.yaml.spelling import as_typed, flow

_Path = tuple[str, ...]

# Places in an entry, where * is any name.
_ITEMISED = (
    *("reads", "writes", "owners", "roles", "notify", "scopes", "categories", "read/missing"),
    *("requires/*/*", "dimensions/*/actions", "dimensions/*/contexts/*/actions"),
)
"""The lists whose items stand each for itself. Any other, like a key or a band, is one value."""
_NAMED_PARTS = ("columns/*", "rules/*", "items/*", "dimensions/*", "dimensions/*/contexts/*")
"""What is added or removed as a whole, so that half of it must never be left."""
_SHORT_FORMS = {"columns/*": "type", "rules/*": "sql"}
"""Where a text alone is short for a mapping with this key."""


class EditConflict(NamedTuple):
    """One value, or one run of lines, that two people changed in different ways."""

    place: str
    base: str
    theirs: str
    mine: str


@dataclass(frozen=True)
class MergedEdit:
    """The result of a merge. Where the edits conflict, it has mine."""

    value: Any
    conflicts: list[EditConflict]

    def settled(self, what: str, overrule: str) -> Any:
        """The value. Raises EditConflictError unless there is no conflict, or `overrule` names just these."""
        if self.conflicts and (error := EditConflictError(what, self.conflicts)).digest != overrule:
            raise error
        return self.value


class EditConflictError(RefusedError):
    """Someone else has changed the same value, or the same lines, in another way. Nothing changed."""

    def __init__(self, what: str, conflicts: Sequence[EditConflict]) -> None:
        self.conflicts = conflicts
        self.summary = f"Someone else has changed the same part of {what} meanwhile, so nothing was saved."
        self.digest = sha256(repr([(found.base, found.theirs) for found in conflicts]).encode()).hexdigest()
        """Stands for their side of the conflicts. Give it back as `overrule` to replace that."""
        differences = (
            f"{found.place}: it was {found.base or 'nothing'}, is now {found.theirs or 'nothing'}, "
            f"and yours is {found.mine or 'nothing'}."
            for found in conflicts
        )
        super().__init__("\n".join([self.summary, *differences]))


def merged_entry(section: str, base: Any, mine: Any, theirs: Any) -> MergedEdit:
    """An entry of this section with the changes of both sides."""
    merger = _EntryMerger(section)
    sides = (None if side is None else as_typed(side) for side in (base, mine, theirs))
    return MergedEdit(merger.merge((), *sides), merger.conflicts)


class _EntryMerger:
    """The merge of one entry, which collects the conflicts as it goes."""

    def __init__(self, section: str) -> None:
        self._section = section
        self.conflicts: list[EditConflict] = []

    def merge(self, path: _Path, base: Any, mine: Any, theirs: Any) -> Any:
        # By repr, since the order of columns counts.
        if repr(mine) in (repr(base), repr(theirs)):
            return theirs
        if repr(theirs) == repr(base):
            return mine
        sides = base, mine, theirs
        if None in sides and (not path or _is_at(path, *_NAMED_PARTS)):
            return self._conflict(path, *sides)
        if _is_at(path, *_ITEMISED):
            return self._items(path, *map(_as_list, sides))
        short = next((key for place, key in _SHORT_FORMS.items() if _is_at(path, place)), None)
        mappings = [{short: side} if short and isinstance(side, str) else side for side in sides]
        if all(isinstance(side, dict | None) for side in mappings):
            return self._keys(path, *(side or {} for side in mappings))
        return self._conflict(path, *sides)

    def _keys(self, path: _Path, base: dict[str, Any], mine: dict[str, Any], theirs: dict[str, Any]) -> Any:
        order = _merged_order(list(base), list(mine), list(theirs))
        if order is None and path == ("columns",):
            return self._conflict(path, base, mine, theirs)
        values = {
            key: self.merge((*path, key), base.get(key), mine.get(key), theirs.get(key))
            for key in order or theirs | mine
        }
        kept = {key: value for key, value in values.items() if value is not None}
        return kept if kept or not path or _is_at(path, *_NAMED_PARTS) else None

    def _items(self, path: _Path, base: list[Any], mine: list[Any], theirs: list[Any]) -> Any:
        by_text = {repr(item): item for item in (*mine, *theirs)}
        old, own, other = (list(map(repr, side)) for side in (base, mine, theirs))
        removed_by_me, removed_by_them = set(old) - set(own), set(old) - set(other)
        order = _merged_order(old, own, other)
        items = [by_text[text] for text in order or () if text not in removed_by_me | removed_by_them]
        # An item that is edited looks like one removed and one added.
        is_clash = bool(removed_by_me & removed_by_them) and set(own) - set(old) != set(other) - set(old)
        if path[0] == "requires":
            # No values means the default, so filling or emptying the list changes all of its meaning.
            is_clash = set(own) != set(other) and not (base and mine and theirs and items)
        elif self._section == "quality" and path == ("reads",):
            # The first read is what a subject judges.
            is_clash = is_clash or (own[:1] != other[:1] and old[:1] not in (own[:1], other[:1]))
        if order is None or is_clash:
            return self._conflict(path, base or None, mine or None, theirs or None)
        return items or None

    def _conflict(self, path: _Path, base: Any, mine: Any, theirs: Any) -> Any:
        place = " / ".join(path) or "The whole entry"
        self.conflicts.append(EditConflict(place, _shown(base), _shown(theirs), _shown(mine)))
        return mine


def _is_at(path: _Path, *places: str) -> bool:
    return any(
        len(steps) == len(path) and all(step in ("*", key) for step, key in zip(steps, path, strict=True))
        for steps in (place.split("/") for place in places)
    )


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _shown(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else flow(value)


def _merged_order(base: list[str], mine: list[str], theirs: list[str]) -> list[str] | None:
    """The names of both sides, each after the one that it followed. None if both reordered them otherwise."""
    common = set(base) & set(mine) & set(theirs)
    old, own, other = ([name for name in side if name in common] for side in (base, mine, theirs))
    if own != other and old not in (own, other):
        return None
    leading, following = (theirs, mine) if own in (old, other) else (mine, theirs)
    order, position = list(leading), 0
    for name in following:
        if name not in order:
            # After what the other side added here, except at the front, which can have a meaning.
            while 0 < position < len(order) and order[position] not in (*base, *following):
                position += 1
            order.insert(position, name)
        position = order.index(name) + 1
    return order


class _LineChange(NamedTuple):
    """The lines that one side put in place of those of the base from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]
    is_mine: bool


def merged_text(base: str, mine: str, theirs: str) -> MergedEdit:
    """A text with the changes of both sides. Changes conflict unless a line that neither changed parts them.

    The texts have line feeds alone as their line ends.
    """
    if mine in (base, theirs) or theirs == base:
        return MergedEdit(theirs if mine == base else mine, [])
    old = base.split("\n")
    changes = sorted([*_line_changes(old, mine, is_mine=True), *_line_changes(old, theirs, is_mine=False)])
    lines, conflicts, done = list[str](), list[EditConflict](), 0
    for group in _touching(changes):
        start, end = group[0].start, max(change.end for change in group)
        was = old[start:end]
        own = _changed(old, start, end, [change for change in group if change.is_mine])
        other = _changed(old, start, end, [change for change in group if not change.is_mine])
        lines += old[done:start]
        if own != other and was not in (own, other):
            texts = ("\n".join(side) for side in (was, other, own))
            conflicts.append(EditConflict(f"Line {len(lines) + 1}", *texts))
        lines += other if own == was else own
        done = end
    return MergedEdit("\n".join([*lines, *old[done:]]), conflicts)


def _line_changes(old: list[str], text: str, *, is_mine: bool) -> list[_LineChange]:
    new = text.split("\n")
    return [
        _LineChange(start, end, new[first:last], is_mine)
        for kind, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def _touching(changes: list[_LineChange]) -> list[list[_LineChange]]:
    """Sorted changes in groups, with at least one unchanged line between a group and the next."""
    groups: list[list[_LineChange]] = []
    reached = -1
    for change in changes:
        if change.start > reached:
            groups.append([])
        groups[-1].append(change)
        reached = max(reached, change.end)
    return groups


def _changed(old: list[str], start: int, end: int, changes: list[_LineChange]) -> list[str]:
    """The lines from `start` up to `end`, with one side's changes."""
    lines: list[str] = []
    for change in changes:
        lines += [*old[start : change.start], *change.lines]
        start = change.end
    return [*lines, *old[start:end]]
