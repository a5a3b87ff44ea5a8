"""The kinds of field in a form. Each turns one value of an entry into texts, and texts back into a value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from mspp_dagster.errors import UsageError

Posted = Mapping[str, list[str]]
Rows = list[list[str]]


class UnfitError(Exception):
    """The field cannot show this value faithfully, so it is edited as YAML."""


def _line(value: Any) -> str:
    if value is not None and not (isinstance(value, str) and value.isprintable()):
        raise UnfitError
    return value or ""


def _mapping(value: Any) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise UnfitError
    return value or {}


def _items(value: Any) -> list[str]:
    items = [_line(item) for item in (value if isinstance(value, list) else [] if value is None else [value])]
    if any(not item or item != item.strip() for item in items):
        raise UnfitError
    return items


@dataclass(frozen=True)
class FormField:
    """One line of text. Its state is what the browser posts for it, if it is left alone."""

    key: str
    """With dots between the levels."""
    label: str
    hint: str = ""
    is_wide: bool = False
    widget: ClassVar[str] = "line"

    def state(self, value: Any) -> Any:
        return _line(value)

    def posted(self, form: Posted) -> Any:
        return form.get(self.key, [""])[-1].replace("\r\n", "\n")

    def value(self, state: Any, old: Any) -> Any:
        """The entry's value for a posted state. None takes the key out."""
        return state.strip() or None


class TextField(FormField):
    """Several lines of text."""

    widget = "text"

    def state(self, value: Any) -> str:
        _line(value.replace("\n", "").replace("\t", "") if isinstance(value, str) else value)
        return value or ""

    def value(self, state: str, old: Any) -> str | None:
        text = state.strip()
        if "\n" in text:
            return text + "\n"
        return text or None


class CodeField(TextField):
    """Several lines of code."""

    widget = "code"


class NamesField(FormField):
    """A list, with commas."""

    def state(self, value: Any) -> str:
        if any("," in item for item in _items(value)):
            raise UnfitError
        return ", ".join(_items(value))

    def value(self, state: str, old: Any) -> list[str] | None:
        return [part.strip() for part in state.split(",") if part.strip()] or None


@dataclass(frozen=True)
class ChoiceField(FormField):
    """One of several options."""

    options: Sequence[tuple[str, str]] = ()
    """The first is the default, whose value is empty."""
    widget = "choice"


@dataclass(frozen=True)
class TableField(FormField):
    """Rows of lines. A row that is left empty is no row."""

    columns: Sequence[tuple[str, str]] = ()
    """Each with its heading, and the list to suggest values from."""
    widget = "table"

    def posted(self, form: Posted) -> Rows:
        cells = (form.get(f"{self.key}.{index}", []) for index in range(len(self.columns)))
        return [list(row) for row in zip(*cells, strict=False) if any(row)]


class LinesField(TableField):
    """A list, with a row for each item."""

    def state(self, value: Any) -> Rows:
        return [[item] for item in _items(value)]

    def value(self, state: Rows, old: Any) -> list[str] | None:
        return [text.strip() for (text,) in state if text.strip()] or None


class TreeField(TableField):
    """Mappings within mappings, with a row for each value at the end."""

    def state(self, value: Any) -> Rows:
        def rows(inner: Any, depth: int) -> Iterator[list[str]]:
            if not inner:
                raise UnfitError
            if depth == 1:
                yield [_line(inner)]
                return
            for key, rest in _mapping(inner).items():
                yield from ([_line(key), *row] for row in rows(rest, depth - 1))

        return list(rows(value, len(self.columns))) if _mapping(value) else []

    def value(self, state: Rows, old: Any) -> dict[str, Any] | None:
        tree: dict[str, Any] = {}
        for row in ([cell.strip() for cell in row] for row in state):
            branch = tree
            for key in row[:-2]:
                branch = branch.setdefault(key, {})
            if not all(row) or row[-2] in branch:
                fault = "is given twice" if all(row) else "has an empty cell"
                raise UsageError(f'{self.label}: the row "{" ".join(filter(None, row))}" {fault}.')
            branch[row[-2]] = row[-1]
        return tree or None


class ColumnsField(TableField):
    """A dataset's columns, with a row for each: its type, concept and description."""

    _KEYS = ("type", "concept", "description")

    def state(self, value: Any) -> Rows:
        found = {name: self._spelled_out(column) for name, column in _mapping(value).items()}
        return [[_line(name), *self._cells(column)] for name, column in found.items()]

    def value(self, state: Rows, old: Any) -> dict[str, Any] | None:
        columns: dict[str, Any] = {}
        known = old if isinstance(old, dict) else {}
        for typed, *cells in state:
            name = typed if typed in known else typed.strip()
            if not name or name in columns:
                raise UsageError(f'The column "{name}" is given twice.' if name else "A column has no name.")
            was = self._spelled_out(known.get(name))
            column = dict(was)
            for key, cell, shown in zip(self._KEYS, cells, self._cells(was), strict=True):
                if cell != shown:
                    is_list = key == "concept" and "," in cell
                    column[key] = NamesField(key, "").value(cell, None) if is_list else cell.strip()
            column = {key: value for key, value in column.items() if value}
            is_short = list(column) == ["type"] and not isinstance(known.get(name), dict)
            columns[name] = column["type"] if is_short else column
        return columns or None

    @staticmethod
    def _spelled_out(column: Any) -> dict[str, Any]:
        return {"type": column} if isinstance(column, str) else _mapping(column)

    @staticmethod
    def _cells(column: Mapping[str, Any]) -> list[str]:
        concepts = NamesField("", "").state(column.get("concept"))
        return [_line(column.get("type")), concepts, _line(column.get("description"))]


class RequirementsField(FormField):
    """A box for each value of each status of each source. Its state is the ticked ones."""

    widget = "requirements"

    def state(self, value: Any) -> list[str]:
        allowed = {
            (_line(name), _line(status)): _items(values)
            for name, statuses in _mapping(value).items()
            for status, values in _mapping(statuses).items()
        }
        if not all(allowed.values()) or any("|" in part for key in allowed for part in key):
            raise UnfitError
        return sorted({"|".join([*key, choice]) for key, values in allowed.items() for choice in values})

    def posted(self, form: Posted) -> list[str]:
        return sorted({ticked for ticked in form.get(self.key, []) if ticked.count("|") >= 2})

    def value(self, state: list[str], old: Any) -> dict[str, Any] | None:
        found: dict[str, dict[str, Any]] = {}
        for name, status, value in (ticked.split("|", 2) for ticked in state):
            found.setdefault(name, {}).setdefault(status, []).append(value)
        for name, statuses in found.items():
            for status, values in statuses.items():
                was = _mapping(_mapping(old).get(name)).get(status)
                kept = [item for item in _items(was) if item in values]
                statuses[status] = (
                    was
                    if kept == _items(was) and len(kept) == len(values)
                    else list(dict.fromkeys(kept + values))
                )
        return found or None
