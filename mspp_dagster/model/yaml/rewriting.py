"""Changes one value in the text of a model file, and leaves every other character where it is.

A change is made key by key and item by item, so the comments inside an entry stay too. Anchors and unusual
layouts can defeat a splice, so each is tried in one way after another until the text means what it should.
"""

from collections.abc import Iterable
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from mspp_dagster.errors import ModelError
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.yaml.document import Steps, read_document
from mspp_dagster.model.yaml.layout import YamlNode
from mspp_dagster.model.yaml.spelling import as_typed
from mspp_dagster.model.yaml.splices import Splices

_ORDERED = "columns"
"""The one mapping whose order has a meaning."""


class LayoutError(Exception):
    """The change cannot be made without changing something else."""


def parsed(text: str, name: str = "YAML") -> Any:
    """The data of a YAML text, as the model reads it. Raises ModelError, also for a key given twice."""
    twice: list[Any] = []
    data = read_document(ModelFiles(Path()).replaced(name, text.encode()), name, twice)[0]
    if twice:
        raise ModelError(twice)
    return data


def rewritten(text: str, steps: tuple[str, ...], value: Any) -> str:
    """The text with this value at these keys. None removes the key. Raises LayoutError."""
    rewriter = _Rewriter(text)
    rewriter.put(steps, None if value is None else as_typed(value))
    return rewriter.now.text


class _Rewriter:
    """A YAML text that is changed one member at a time."""

    def __init__(self, text: str) -> None:
        self.now, self.data = Splices(text), self._read(text)

    @staticmethod
    def _read(text: str) -> Any:
        return read_document(ModelFiles(Path()).replaced("", text.encode()), "", [])[0]

    def put(self, steps: Steps, new: Any, after: int | None = None) -> None:
        """A new key goes after so many others, by default last."""
        if not steps:
            self._accept(steps, new, self.now.documents(new))
            return
        around, key = _at(self.data, steps[:-1]), steps[-1]
        if not around:
            if new is not None:
                self.put(steps[:-1], {key: new})
            return
        parent = self._node(steps[:-1])
        if not isinstance(around, dict) or parent is None or not parent.members:
            raise LayoutError
        old, member = around.get(key), parent.find(key)
        if new is None and list(around) == [key]:
            self.put(steps[:-1], {})
        elif new is None and key in around:
            self._accept(steps, None, self.now.removals(parent, member) if member else ())
        elif new is None or repr(_filled(old)) == repr(new):
            return
        elif member is None:
            self._accept(steps, new, self.now.insertions(parent, after, {key: new}, len(steps)))
        elif member.value.members and new and isinstance(old, dict) and isinstance(new, dict):
            self._put_keys(steps, old, new)
        elif member.value.members and new and isinstance(old, list) and isinstance(new, list):
            self._put_items(steps, old, new)
        elif old is not None or new != {}:
            self._accept(steps, new, self.now.replacements(parent, member, new, len(steps)))

    def _put_keys(self, steps: Steps, old: dict[str, Any], new: dict[str, Any]) -> None:
        if steps[-1] == _ORDERED:
            blocks = SequenceMatcher(None, list(old), list(new), autojunk=False).get_matching_blocks()
            staying = {key for block in blocks for key in list(old)[block.a : block.a + block.size]}
            for key in (old.keys() & new.keys()) - staying:
                self.put((*steps, key), None)
        previous: str | None = None
        for key, value in new.items():
            own = [member.step for member in (self._node(steps) or YamlNode(0, 0)).members]
            first = len(own) if "<<" in own else 0
            self.put((*steps, key), value, own.index(previous) + 1 if previous and previous in own else first)
            previous = key
        for key in old:
            if key not in new and old[key] is not None:
                self.put((*steps, key), None)

    def _put_items(self, steps: Steps, old: list[Any], new: list[Any]) -> None:
        items = list(old)
        matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
        for _, start, end, first, last in reversed(
            [opcode for opcode in matcher.get_opcodes() if opcode[0] != "equal"]
        ):
            for offset in range(max(end - start, last - first)):
                node = self._node(steps)
                assert node is not None
                place = start + min(offset, last - first)
                if offset >= last - first:
                    del items[place]
                    ways = self.now.removals(node, node.members[place])
                elif offset >= end - start:
                    items.insert(place, new[first + offset])
                    ways = self.now.insertions(node, place, [items[place]], len(steps))
                else:
                    items[place] = new[first + offset]
                    ways = self.now.replacements(node, node.members[place], items[place], len(steps))
                self._accept(steps, list(items), ways)

    def _accept(self, steps: Steps, new: Any, ways: Iterable[str]) -> None:
        wanted = _with(self.data, steps, new)
        for text in ways:
            try:
                data = self._read(text)
            except ModelError:
                continue
            if data == wanted:
                self.now, self.data = Splices(text), data
                return
        raise LayoutError

    def _node(self, steps: Steps) -> YamlNode | None:
        node = self.now.root
        for step in steps:
            member = node.find(step) if node else None
            node = member.value if member else None
        return node


def _at(data: Any, steps: Steps) -> Any:
    for step in steps:
        data = data.get(step) if isinstance(data, dict) else None
    return data


def _filled(value: Any) -> Any:
    return None if value is None else as_typed(value)


def _with(data: Any, steps: Steps, new: Any) -> Any:
    if not steps:
        return new
    inner = _with((data or {}).get(steps[0]), steps[1:], new)
    return {
        key: item
        for key, item in ((data or {}) | {steps[0]: inner}).items()
        if key != steps[0] or inner is not None
    }
