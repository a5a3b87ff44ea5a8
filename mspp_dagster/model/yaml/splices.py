"""Ways to put one member into YAML, replace it or take it out, the tidiest first. Any may be wrong."""

import re
from collections.abc import Iterator
from typing import Any

from mspp_dagster.model.yaml.layout import Member, YamlNode, layout
from mspp_dagster.model.yaml.spelling import block, flow

_BREAK = re.compile(r"\r\n|\n|\r")
_COMMA = re.compile(r" *, *")


def line_end(text: str) -> str:
    return found[0] if (found := _BREAK.search(text)) else "\n"


class Splices:
    """The texts that a YAML text could become by one insertion, replacement or removal."""

    def __init__(self, text: str) -> None:
        self.text, self.root, self.ending = text, layout(text), line_end(text)
        steps = (
            self._column(member.value.members[0].start) - self._column(member.start)
            for member in (self.root.members if self.root else ())
            if member.value.members and not member.value.is_flow
        )
        self.step = max(2, next(steps, 2))
        """The indentation that the file uses."""

    def documents(self, new: Any) -> Iterator[str]:
        text, root = self.text, self.root
        if root and root.end > root.start:
            text = text[: root.start] + text[root.end :].removeprefix(self.ending)
        yield self._with_lines(text, len(text), block(new, levels=2, literal=True) or ["{}"])

    def _renderings(self, member: Any, column: int, depth: int) -> Iterator[list[str]]:
        if isinstance(member, list):
            yield [f"{' ' * column}- {flow(member[0])}"]
            return
        for literal in (True, False):
            # Sections and entries have a line for each key.
            yield block(member, column, self.step, 3 - depth, literal)

    def insertions(self, parent: YamlNode, after: int | None, member: Any, depth: int) -> Iterator[str]:
        text, members = self.text, parent.members
        after = len(members) if after is None else after
        first = members[0].start
        if parent.is_flow:
            at, spelled = members[after - 1].value.end, flow(member)[1:-1]
            yield (
                f"{text[:at]}, {spelled}{text[at:]}" if after else f"{text[:first]}{spelled}, {text[first:]}"
            )
            return
        column = self._column(first)
        places = [first - column]
        if after:
            least = max(1, column) if after == len(members) else column + 1
            places.insert(0, self._past_comments(members[after - 1].value.end, least))
        for at in places:
            yield from (
                self._with_lines(text, at, lines) for lines in self._renderings(member, column, depth)
            )

    def replacements(self, parent: YamlNode, member: Member, new: Any, depth: int) -> Iterator[str]:
        text, old = self.text, member.value
        if parent.is_flow or isinstance(member.step, int):
            gap = " " if old.start == old.end else ""
            yield text[: old.start] + gap + flow(new) + text[old.end :]
            return
        column, key_line_end = self._column(member.start), self._next_line(member.opened)
        if old.start >= key_line_end and old.start < old.end:
            kept = text[member.opened : old.start - self._column(old.start)]
        elif old.is_literal:
            kept = text[old.start : key_line_end].lstrip("|>+-0123456789")
        else:
            kept = text[old.end : self._next_line(old.end)]
        for head, *lines in self._renderings({"key": new}, column, depth):
            before = text[: member.opened] + head.partition(":")[2] + kept
            whole = before + text[self._next_line(old.end) :]
            yield self._with_lines(whole, len(before), lines) if lines else whole

    def removals(self, parent: YamlNode, member: Member) -> Iterator[str]:
        text, start, end = self.text, member.start, member.value.end
        if not parent.is_flow:
            yield text[: start - self._column(start)] + text[self._next_line(end) :]
            return
        if comma := _COMMA.match(text, end):
            end = comma.end()
        elif earlier := parent.members[: parent.members.index(member)]:
            gap = earlier[-1].value.end
            start = start if "#" in text[gap:start] else gap
        line = text[start - self._column(start) : start] + text[end : self._next_line(end)]
        if not line.strip():
            start, end = start - self._column(start), self._next_line(end)
        yield text[:start] + text[end:]

    def _column(self, position: int) -> int:
        return position - 1 - max(self.text.rfind(ending, 0, position) for ending in "\r\n")

    def _next_line(self, position: int) -> int:
        found = _BREAK.search(self.text, position)
        return found.end() if found else len(self.text)

    def _past_comments(self, position: int, least: int) -> int:
        """The line after a value, and after the comments that are indented as its own."""
        position = found = self._next_line(position)
        while position < len(self.text):
            line = self.text[position : (position := self._next_line(position))]
            if line.startswith(" " * least) and line.lstrip().startswith("#"):
                found = position
            elif line.strip():
                break
        return found

    def _with_lines(self, text: str, position: int, lines: list[str]) -> str:
        opening = "" if position == 0 or text[position - 1] in "\r\n" else self.ending
        return text[:position] + opening + "".join(line + self.ending for line in lines) + text[position:]
