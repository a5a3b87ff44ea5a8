"""A workbook as a definition for each of its subjects."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mspp_dagster.dq.exchange.drafts import DimensionDraft, Named, periods_from, rule_keys, validated
from mspp_dagster.dq.exchange.names import SubjectNames, checked_name
from mspp_dagster.dq.exchange.workbook.layout import (
    ACTIONS,
    BAND_RANGES,
    DIMENSIONS,
    ELEMENT_HEADINGS,
    ITEMS,
    PARAMETER,
    PARAMETERS,
    RULES,
    SHEETS,
    SUBJECTS,
    Sheet,
)
from mspp_dagster.dq.exchange.workbook.rows import Row, rows_by_sheet
from mspp_dagster.dq.messages.kinds import DefinitionMessage, MessageHeader, QualityMessage
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.model.quality.entries import RuleEntry, SubjectEntry, same_name


def read_definitions(path: Path, folder: Path) -> list[QualityMessage]:
    """A message that updates the definition of each subject in a workbook."""
    sheets = rows_by_sheet(path, folder)
    subjects = Named("subject")
    for row in sheets[SUBJECTS]:
        subjects.add(row.needed("Subject"), row, row)
    names = SubjectNames("subject", subjects, path.name)
    parts: dict[str, dict[Sheet, list[Row]]] = {name: defaultdict(list) for name in subjects}
    only = next(iter(subjects)) if len(subjects) == 1 else None
    for sheet in SHEETS[1:]:
        for name, row in _filled_down(sheets[sheet], "Subject", only):
            parts[names.spelled(name, row)][sheet].append(row)
    header = MessageHeader(datetime.now(UTC), path.name, "update")
    return [
        DefinitionMessage(header, name, row.place, _subject(name, row, parts[name]))
        for name, row in subjects.items()
    ]


def _filled_down(rows: list[Row], heading: str, name: str | None = None) -> Iterator[tuple[str, Row]]:
    """People write a name once for a block of rows, or merge its cells."""
    for row in rows:
        if name is None or heading in row.cells:
            name = row.needed(heading)
        yield name, row


def _subject(name: str, row: Row, parts: dict[Sheet, list[Row]]) -> SubjectEntry:
    rules, scopes = Named("rule"), Named("scope")
    for part in parts[RULES]:
        rules.add(part.needed("Rule"), _rule(part), part)
    for scope in row.names("Scopes"):
        scopes.add(scope, None, row)
    first, last = row.text("First period"), row.text("Last period")
    keys = {
        "description": row.text("Description"),
        "categories": row.names("Categories"),
        "scopes": list(scopes),
        "reads": row.names("Reads"),
        "sql": row.text("SQL"),
        "samples": (row.text("Samples") or "").lower() or None,
        "periods": periods_from(row.choice("Periods"), row.choice("Frequency"), first, last, row),
        "items": _items(parts[ITEMS]),
        "rules": rules,
        "dimensions": _dimensions(name, parts),
    }
    if (entry := validated(SubjectEntry, keys, row)) == SubjectEntry():
        raise row.error(
            f"{shown(name)} has no rules and no dimensions. Add them, or delete the row if it is a note."
        )
    return entry


def _items(rows: list[Row]) -> dict[str, Any]:
    items: dict[str, dict[str, Any]] = {}
    spellings: dict[str, str] = {}
    for name, row in _filled_down(rows, "Data item"):
        name = spellings.setdefault(same_name(checked_name(name, "data item", row)), name)
        item = items.setdefault(name, {"elements": []})
        if (text := row.text("Description")) and item.setdefault("description", text) != text:
            raise row.error(f"the data item {shown(name)} has another description above. Keep one.")
        element = {key: row.text(heading) for key, heading in ELEMENT_HEADINGS.items()}
        if set(element.values()) != {None}:
            item["elements"].append(element)
    return items


def _rule(row: Row) -> RuleEntry:
    keys: dict[str, Any] = {
        "english": row.text("English"),
        "lang": row.text("English language"),
        "unique": row.names("Unique"),
        "nulls": row.choice("Nulls"),
        "description": row.text("Description"),
    }
    if "Expression" in row.cells or not keys["unique"]:
        text = row.needed("Expression")
        keys |= rule_keys(row.needed("Language"), text)
    return validated(RuleEntry, keys, row)


def _dimensions(subject: str, parts: dict[Sheet, list[Row]]) -> dict[str, Any]:
    drafts = Named("dimension")
    for row in parts[DIMENSIONS]:
        headings = {
            "description": "Description",
            "metric": "Metric",
            "metric_name": "Metric name",
            "lang": "Language",
        }
        draft = DimensionDraft({key: row.text(heading) for key, heading in headings.items()})
        drafts.add(row.needed("Dimension"), draft, row)
    names = SubjectNames("dimension", drafts, subject)
    for name, context, row in _in_context(parts[BAND_RANGES]):
        band = row.choice("Band") or row.needed("Band")
        drafts[names.spelled(name, row)].add_band(context, band, row.number("Low"), row.number("High"), row)
    for name, context, row in _in_context(parts[ACTIONS]):
        drafts[names.spelled(name, row)].add_action(context, _action(row), row)
    return {name: draft.entry() for name, draft in drafts.items()}


def _in_context(rows: list[Row]) -> Iterator[tuple[str, str | None, Row]]:
    above, dimension = None, ""
    for name, row in _filled_down(rows, "Dimension"):
        context = row.text("Context")
        # A merged cell is empty in all but its first row.
        if above and context is None and same_name(name) == dimension:
            raise row.error(
                f"this row may belong to the context {shown(above)} or to general use. "
                "Fill in Context, or move the rows for general use above it."
            )
        above, dimension = context, same_name(name)
        yield name, context, row


def _action(row: Row) -> dict[str, Any]:
    params = {
        name: row.text(column.heading) for name, column in PARAMETERS.items() if column.heading in row.cells
    }
    for heading in row.cells:
        if heading.startswith(PARAMETER):
            if (name := heading.removeprefix(PARAMETER)) in params:
                raise row.error(f"the parameter {shown(name)} is given twice. Keep one.")
            params[name] = row.text(heading)
    return {
        "start": row.choice("Start"),
        "end": row.choice("End"),
        "type": row.choice("Type") or row.needed("Type"),
        "repeat": row.flag("Repeat"),
        "recovery": row.flag("Recovery"),
        "params": params,
    }
