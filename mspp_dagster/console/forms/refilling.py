"""Putting what was typed back into a form on a finished page, so that no template has to."""

import html
from collections import defaultdict
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from mspp_dagster.console.forms.fields import OWN_PREFIX, SentForm

_NOT_TYPED = ("hidden", "password", "file", "submit", "button")
_NOT_IDENTIFYING = ("back", "seen", "version")
"""Hidden fields that may differ between two showings of the same form."""

_Edit = tuple[int, int, str]


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str | None]
    start: int
    end: int
    """Where its opening tag ends."""
    closed: int = 0
    """Where its closing tag starts."""
    inner: list["_Element"] = field(default_factory=list)
    """A form's fields, or a list's options."""
    folds: list["_Element"] = field(default_factory=list)
    """The `details` around it."""

    def get(self, name: str) -> str:
        return self.attributes.get(name) or ""

    def with_attributes(self, changes: dict[str, str | None]) -> _Edit:
        """Its opening tag, rewritten. None takes an attribute out."""
        attributes = {name: value or "" for name, value in self.attributes.items()} | changes
        written = "".join(
            f' {name}="{html.escape(value)}"' for name, value in attributes.items() if value is not None
        )
        return self.start, self.end, f"<{self.tag}{written}>"


class _FormFinder(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.forms: list[_Element] = []
        self._open: dict[str, _Element] = {}
        self._folds: list[_Element] = []
        self._line_starts = [0]
        for line in page.split("\n"):
            self._line_starts.append(self._line_starts[-1] + len(line) + 1)
        self.feed(page)

    def _position(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        start = self._position()
        element = _Element(tag, dict(attrs), start, start + len(self.get_starttag_text() or ""))
        element.folds = list(self._folds)
        if tag == "details":
            self._folds.append(element)
        elif tag == "form":
            self.forms.append(element)
        elif tag in ("input", "select", "textarea") and "form" in self._open and element.get("name"):
            self._open["form"].inner.append(element)
        elif tag == "option" and "select" in self._open:
            self._open["select"].inner.append(element)
        self._open[tag] = element

    def handle_endtag(self, tag: str) -> None:
        if element := self._open.pop(tag, None):
            element.closed = self._position()
        if tag == "details" and self._folds:
            self._folds.pop()


class PageForms:
    """The forms of a finished page."""

    def __init__(self, page: str, address: str) -> None:
        self._page = page
        self._address = address
        self._forms = _FormFinder(page).forms

    def refill(self, sent: SentForm, method: str) -> tuple[str, list[tuple[str, str]]]:
        """The page with what was typed in the form that was sent, and the texts that found no place in it."""
        values: dict[str, list[str]] = defaultdict(list)
        for name, text in sent.typed:
            values[name].append(text)
        edits: set[_Edit] = set()
        if form := self.find(sent, method):
            edits.add(form.with_attributes({"data-returned": ""}))
            folds = form.folds
            for control in form.inner:
                if changes := self._filled(control, values[control.get("name")]):
                    edits.update(changes)
                    folds = folds + control.folds
            edits.update(fold.with_attributes({"open": ""}) for fold in folds)
        pieces, done = [], 0
        for start, end, text in sorted(edits):
            pieces += [self._page[done:start], text]
            done = end
        hidden = {name for known in self._forms for name in _hidden_fields(known)} | {*_NOT_IDENTIFYING}
        left = [
            (name, text) for name in values if name not in hidden for text in values[name] if text.strip()
        ]
        return "".join([*pieces, self._page[done:]]), left

    def has_typed_field(self, sent: SentForm, method: str) -> bool:
        """Whether the form that was sent is here, and is more than a button."""
        form = self.find(sent, method)
        fields = [control for control in form.inner if control.get("type") != "hidden"] if form else []
        if method == "post":
            return bool(fields)
        # A list offers only right choices, so a wrong address with one is no slip in a form.
        return any(control.tag == "input" and sent.fields.get(control.get("name")) for control in fields)

    def find(self, sent: SentForm, method: str) -> _Element | None:
        """The form that was sent. Its hidden fields tell it from others with the same action."""
        fitting = [
            form
            for form in self._forms
            if form.get("method") == method
            and (_path(form.get("action")) or _path(self._address)) == _path(sent.address)
            and all(
                sent.fields.getlist(name) in ([], texts)
                for name, texts in _hidden_fields(form).items()
                if name not in _NOT_IDENTIFYING and not name.startswith(OWN_PREFIX)
            )
        ]
        return max(
            fitting,
            key=lambda form: sum(control.get("name") in sent.fields for control in form.inner),
            default=None,
        )

    def _filled(self, control: _Element, texts: list[str]) -> list[_Edit]:
        """The edits that give a field what was sent for it, which is taken out of `texts`."""
        kind = control.get("type")
        if kind in ("checkbox", "radio"):
            is_checked = (value := control.attributes.get("value", "on") or "") in texts
            if is_checked:
                texts.remove(value)
            return [control.with_attributes({"checked": "" if is_checked else None})]
        if kind in _NOT_TYPED or not texts:
            return []
        if control.tag == "input":
            return [control.with_attributes({"value": texts.pop(0)})]
        if control.tag == "textarea":
            # A browser drops the first line end.
            return [(control.end, control.closed, "\n" + html.escape(texts.pop(0)))]
        offered = [self._value_of(option) for option in control.inner]
        wanted = texts if "multiple" in control.attributes else texts[:1]
        chosen = [text for text in wanted if text in offered]
        for text in chosen:
            texts.remove(text)
        return [
            option.with_attributes({"selected": "" if value in chosen else None})
            for option, value in zip(control.inner, offered, strict=True)
            if chosen
        ]

    def _value_of(self, option: _Element) -> str:
        if "value" in option.attributes:
            return option.get("value")
        return html.unescape(self._page[option.end : option.closed]).strip()


def _hidden_fields(form: _Element) -> dict[str, list[str]]:
    fields = defaultdict(list)
    for control in form.inner:
        if control.get("type") == "hidden":
            fields[control.get("name")].append(control.get("value"))
    return fields


def _path(address: str) -> str:
    return unquote(urlsplit(address).path)
