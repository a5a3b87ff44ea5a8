"""A subject as rows of the workbook's sheets."""

from collections.abc import Iterator

from mspp_dagster.dq.exchange.drafts import actions_of, bands_of, periods_texts, rule_keys, rule_text
from mspp_dagster.dq.exchange.names import joined
from mspp_dagster.dq.exchange.workbook.cells import to_cell
from mspp_dagster.dq.exchange.workbook.layout import (
    ACTIONS,
    BAND_RANGES,
    DIMENSIONS,
    ELEMENT_HEADINGS,
    ITEMS,
    PARAMETER,
    PARAMETERS,
    RULES,
    SUBJECTS,
    Sheet,
)
from mspp_dagster.model.quality.entries import ActionEntry, ElementEntry, RuleEntry, SubjectEntry

Cells = dict[str, str | None]
"""By heading. None is an empty cell."""


def contents(subject: SubjectEntry) -> Iterator[tuple[Sheet, Cells]]:
    """A subject's rows, each with its sheet. They lack the subject's name, which every row starts with."""
    yield SUBJECTS, _subject(subject)
    for name, item in subject.items.items():
        for number, element in enumerate(item.elements or [ElementEntry()]):
            cells = {heading: getattr(element, key) for key, heading in ELEMENT_HEADINGS.items()}
            yield (
                ITEMS,
                {"Data item": name, "Description": None if number else item.description or None, **cells},
            )
    for name, rule in subject.rules.items():
        yield RULES, {"Rule": name, **_rule(rule)}
    for name, dimension in subject.dimensions.items():
        metric = {
            "Metric": dimension.metric,
            "Metric name": dimension.metric_name,
            "Language": dimension.lang,
        }
        yield DIMENSIONS, {"Dimension": name, "Description": dimension.description or None, **metric}
        for context, band, low, high in bands_of(dimension):
            yield BAND_RANGES, {"Dimension": name, "Context": context, "Band": band, "Low": low, "High": high}
        for context, action in actions_of(dimension):
            yield ACTIONS, {"Dimension": name, "Context": context, **_action(action)}


def _subject(subject: SubjectEntry) -> Cells:
    return {
        "Description": subject.description or None,
        "Categories": joined(subject.categories) or None,
        "Scopes": joined(subject.scopes) or None,
        "Reads": joined(subject.reads) or None,
        "SQL": subject.sql,
        "Samples": subject.samples,
        **dict(
            zip(("Periods", "Frequency", "First period", "Last period"), periods_texts(subject), strict=True)
        ),
    }


def _rule(rule: RuleEntry) -> Cells:
    language, text = rule_text(rule) or (None, None)
    stated = {} if text is None else rule_keys(language, text)
    return {
        "Language": language,
        "Expression": text,
        "Unique": joined(rule.unique) or None,
        "Nulls": None if rule.nulls == "fail" else rule.nulls,
        "Description": rule.description or None,
        "English": None if "english" in stated else rule.english,
        "English language": None if "lang" in stated else rule.lang,
    }


def _action(action: ActionEntry) -> Cells:
    return {
        "Start": action.start,
        "End": action.end,
        "Type": action.type,
        "Repeat": "yes" if action.repeat else "no",
        "Recovery": "yes" if action.recovery else "no",
        **{
            PARAMETERS[name].heading if name in PARAMETERS else f"{PARAMETER} {to_cell(name)}": value
            for name, value in action.params.items()
        },
    }
