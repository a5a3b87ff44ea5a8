"""The forms, and how one that is filled in changes an entry.

Only the fields that were touched count, so a form cannot respell or lose what it shows imperfectly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from mspp_dagster.console.pages.editor.fields import (
    ChoiceField,
    CodeField,
    ColumnsField,
    FormField,
    LinesField,
    NamesField,
    Posted,
    RequirementsField,
    TextField,
    TreeField,
    UnfitError,
)
from mspp_dagster.errors import ModelError, UsageError
from mspp_dagster.model.periods.period import Frequency
from mspp_dagster.model.yaml.rewriting import parsed
from mspp_dagster.model.yaml.spelling import as_typed, block

OTHER = CodeField("other", "Other keys, as YAML", "Whatever the fields above do not cover.")
_FREQUENCY, _NO_PERIODS = "periods.frequency", "none"


@dataclass(frozen=True)
class FieldGroup:
    """Some fields of a form under one title."""

    title: str
    fields: Sequence[FormField]
    is_rare: bool = False
    """It is folded away while it is empty."""


@dataclass(frozen=True)
class EntryForm:
    """The form for one kind of entry in a section of the model."""

    name: str
    section: str
    groups: Sequence[FieldGroup]
    elsewhere: Sequence[str] | None = ()
    """The keys that another form is for. None for all those that this one has no field for."""

    def states(self, entry: Any) -> dict[str, Any]:
        """The state of each field that can show its value, with the rest of the entry under `other`."""
        rest = _unfolded(entry) if isinstance(entry, dict) else {}
        states = {}
        for field in (field for group in self.groups for field in group.fields):
            try:
                states[field.key] = field.state(_at(rest, field.key))
            except UnfitError:
                continue
            _put(rest, field.key, None)
        if self.elsewhere is not None:
            shown = {key: value for key, value in rest.items() if key not in self.elsewhere}
            states[OTHER.key] = "\n".join(block(as_typed(shown), levels=0, literal=True))
        return states

    def posted(self, form: Posted, base: Any) -> dict[str, Any]:
        shown = self.states(base)
        return {field.key: field.posted(form) for field in self._fields() if field.key in shown}

    def applied(self, posted: dict[str, Any], base: Any) -> dict[str, Any]:
        """The entry that the form showed, `base`, with what was changed in its fields."""
        shown, entry = self.states(base), _unfolded(base) if isinstance(base, dict) else {}
        for field in self._fields():
            if field.key in shown and posted[field.key] != shown[field.key]:
                try:
                    if field is OTHER:
                        _change(entry, _typed(shown[field.key]), _typed(posted[field.key]))
                    else:
                        _put(entry, field.key, field.value(posted[field.key], _at(entry, field.key)))
                except UnfitError:
                    raise UsageError(f"{field.label}: this does not go with the rest of the entry.") from None
        periods = entry.get("periods")
        if isinstance(periods, dict) and str(periods.get("frequency", "")).lower() == _NO_PERIODS:
            if len(periods) > 1:
                raise UsageError("With no periods, there is no first or last one. Empty those fields.")
            entry["periods"] = periods["frequency"]
        return entry

    def _fields(self) -> list[FormField]:
        return [*(field for group in self.groups for field in group.fields), OTHER]


def _unfolded(entry: dict[str, Any]) -> dict[str, Any]:
    """A copy, in which `periods: none` is a frequency like the others."""
    entry = dict(as_typed(entry))
    if isinstance(periods := entry.get("periods"), str) and periods.lower() == _NO_PERIODS:
        entry["periods"] = {"frequency": periods}
    return entry


def _at(entry: dict[str, Any], key: str) -> Any:
    outer, _, inner = key.partition(".")
    if inner and not isinstance(entry.get(outer, {}), dict):
        raise UnfitError
    return entry.get(outer, {}).get(inner) if inner else entry.get(outer)


def _put(entry: dict[str, Any], key: str, value: Any) -> None:
    outer, _, inner = key.partition(".")
    if inner:
        _put(around := entry.get(outer, {}), inner, value)
        value = around or None
    if value is None:
        entry.pop(outer, None)
    else:
        entry[outer] = value


def _typed(text: str) -> dict[str, Any]:
    try:
        data = parsed(text + "\n")
    except ModelError as error:
        raise UsageError(
            f"{OTHER.label}, line {error.problems[0].line}: {error.problems[0].message}"
        ) from None
    if not isinstance(data, dict | None):
        raise UsageError(f"{OTHER.label}: write a line like key: value for each.")
    return dict(as_typed(data or {}))


def _change(entry: dict[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    """Fields have some of the keys under `read` and `periods`, and those stay."""
    for key in old | new:
        sides = old.get(key, {}), new.get(key, {}), entry.get(key, {})
        if key in ("read", "periods") and all(isinstance(side, dict) for side in sides):
            _change(inner := sides[2], sides[0], sides[1])
            _put(entry, key, inner or None)
        elif key not in new:
            entry.pop(key, None)
        elif repr(old.get(key)) != repr(new[key]):
            entry[key] = new[key]


def _periods(default: str) -> list[FormField]:
    options = [
        ("", default),
        (_NO_PERIODS, "no periods"),
        *((frequency, frequency) for frequency in get_args(Frequency)),
    ]
    return [
        ChoiceField(_FREQUENCY, "Frequency", options=options),
        FormField("periods.from", "First period", "Like 2014-Q1."),
        FormField("periods.to", "Last period", "A period, or current."),
    ]


_ABOUT = [FormField("title", "Title", is_wide=True), TextField("description", "Description")]
_STATUS = [("Dataset", "datasets"), ("Status", "statuses"), ("Value", "values")]
_COLUMN = [("Name", ""), ("Type", "types"), ("Concept", "concepts"), ("Description", "")]
_KINDS = [
    ("", "automatic: code computes its targets"),
    ("external", "external: people start and finish it"),
    ("virtual", "virtual: it only sets statuses, like an approval"),
]
_YES = [("", "yes"), ("false", "no")]

DATASET = EntryForm(
    "dataset",
    "datasets",
    [
        FieldGroup("About", _ABOUT),
        FieldGroup(
            "Periods",
            [*_periods("as in the model"), FormField("deadline", "Deadline", "Like 20d after its end.")],
        ),
        FieldGroup(
            "Delivery",
            [
                FormField(
                    "file",
                    "File",
                    "Like deliveries/births_{period}.csv. Empty if a process computes it.",
                    is_wide=True,
                ),
                ChoiceField("optional", "May be absent", options=[("", "no"), ("true", "yes")]),
            ],
        ),
        FieldGroup(
            "Columns",
            [
                ColumnsField("columns", "Required columns", "Others are kept as they come.", columns=_COLUMN),
                NamesField("key", "Key", "Columns that together are unique, with commas.", is_wide=True),
            ],
        ),
        FieldGroup(
            "How the file is read",
            [
                FormField("read.encoding", "Encoding", "Like windows-1250."),
                FormField("read.delimiter", "Delimiter"),
                ChoiceField(
                    "read.decimal",
                    "Decimal mark",
                    options=[("", "found out"), (".", "point"), (",", "comma")],
                ),
                FormField("read.date_format", "Dates", "Like %d/%m/%Y."),
                FormField("read.sheet", "Sheet"),
                FormField("read.header", "Header's row"),
            ],
            is_rare=True,
        ),
        FieldGroup(
            "Who looks after it",
            [
                NamesField("owners", "Owners", "Mail addresses, with commas.", is_wide=True),
                FormField("group", "Group"),
            ],
            is_rare=True,
        ),
    ],
)

PROCESS = EntryForm(
    "process",
    "processes",
    [
        FieldGroup(
            "About", [_ABOUT[0], ChoiceField("kind", "Kind", options=_KINDS, is_wide=True), _ABOUT[1]]
        ),
        FieldGroup(
            "Data",
            [
                LinesField(
                    "reads",
                    "Reads",
                    "Like births, or balance@-1 as previous.",
                    columns=[("Source", "datasets")],
                ),
                LinesField(
                    "writes", "Writes", "A dataset that is new is added.", columns=[("Target", "datasets")]
                ),
            ],
        ),
        FieldGroup(
            "Code, for an automatic process",
            [
                CodeField("sql", "SQL", "A query with its sources as tables, or the name of a .sql file."),
                FormField("python", "Or Python", "module:function, in the project's folder.", is_wide=True),
            ],
        ),
        FieldGroup(
            "Statuses and roles",
            [
                TreeField("sets", "Sets on success", columns=_STATUS),
                NamesField("roles", "Roles", "Whoever runs it needs one of these.", is_wide=True),
                ChoiceField(
                    "four_eyes", "Who may approve", options=[("", "anyone"), ("true", "not its producer")]
                ),
                FormField("release", "Release", "Labels the versions that it sets."),
            ],
        ),
        FieldGroup(
            "Statuses on starting, and by result",
            [
                TreeField("on_start", "Sets on starting", columns=_STATUS),
                TreeField("on_result", "Sets by result", columns=[("Result", ""), *_STATUS]),
            ],
            is_rare=True,
        ),
        FieldGroup("Periods", _periods("as its targets"), is_rare=True),
        FieldGroup(
            "Running",
            [
                ChoiceField("enabled", "Ready to run", options=_YES),
                ChoiceField("auto", "Runs as soon as it is due", options=_YES),
                FormField("timeout", "Time limit", "Like 30m."),
                FormField("retries", "Retries"),
                NamesField("notify", "Mail when it ends", "Addresses, with commas.", is_wide=True),
            ],
            is_rare=True,
        ),
    ],
    elsewhere=["requires"],
)

REQUIREMENTS = EntryForm(
    "requirements", "processes", [FieldGroup("", [RequirementsField("requires", "Requirements")])], None
)

FORMS = {form.name: form for form in (DATASET, PROCESS, REQUIREMENTS)}
