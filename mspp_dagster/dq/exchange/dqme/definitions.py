"""DataQualitySubjectDefinition, both ways."""

from itertools import groupby

from mspp_dagster.dq.exchange.dqme.elements import Elements
from mspp_dagster.dq.exchange.dqme.nodes import MessageNode
from mspp_dagster.dq.exchange.drafts import (
    DimensionDraft,
    Named,
    actions_of,
    bands_of,
    periods_from,
    periods_texts,
    rule_keys,
    rule_text,
    validated,
)
from mspp_dagster.dq.exchange.names import joined, parted
from mspp_dagster.formats.readers.delivery import shown
from mspp_dagster.model.quality.entries import (
    DataItemEntry,
    DimensionEntry,
    ElementEntry,
    RuleEntry,
    SubjectEntry,
)

_PERIODS = ("periods", "frequency", "firstPeriod", "lastPeriod")


def read_definition(node: MessageNode) -> SubjectEntry:
    """The subject that a DataQualitySubjectDefinition element defines."""
    given = node.attributes
    items, rules, dimensions, scopes = map(Named, ("data item", "rule", "dimension", "scope"))
    for tag, named, read in (
        ("DataItem", items, _item),
        ("BusinessRule", rules, _rule),
        ("DataQualityDimension", dimensions, _dimension),
        ("ScopeSpecification", scopes, lambda _: None),
    ):
        for child in node.all(tag):
            named.add(child.attributes["name"], read(child), child)
    choice, frequency, first, last = map(given.get, _PERIODS)
    keys = {
        "description": _description(node),
        "reads": parted(given.get("reads", ""), node),
        "sql": given.get("sql"),
        "periods": periods_from(choice, frequency, first, last, node),
        "samples": given.get("samples"),
        "categories": [child.attributes["name"] for child in node.all("Category")],
        "scopes": list(scopes),
        "items": items,
        "rules": rules,
        "dimensions": dimensions,
    }
    return validated(SubjectEntry, keys, node)


def _description(node: MessageNode) -> str:
    return found.text if (found := node.one("Description")) else ""


def _item(node: MessageNode) -> DataItemEntry:
    elements = [
        ElementEntry(**{key: child.attributes.get(key) for key in ElementEntry.model_fields})
        for child in node.all("DataElementRef")
    ]
    return DataItemEntry(description=_description(node), elements=elements)


def _rule(node: MessageNode) -> RuleEntry:
    given = node.attributes
    unique = parted(given.get("unique", ""), node)
    stated = rule_keys(given.get("lang"), node.text)
    if unique and "sql" not in stated:
        stated = {}  # The text only puts `unique` into words, for receivers that do not know it.
    keys = {"english": given.get("english"), "lang": given.get("englishLang"), **stated}
    others = {"unique": unique, "nulls": given.get("nulls"), "description": given.get("description")}
    return validated(RuleEntry, keys | others, node)


def _dimension(node: MessageNode) -> DimensionEntry:
    keys = {"description": node.attributes.get("description")}
    if metric := node.one("DataQualityMetric"):
        given = metric.attributes
        keys |= {"metric": metric.text or None, "metric_name": given.get("name"), "lang": given.get("lang")}
    draft = DimensionDraft(keys)
    for band in node.all("AssessmentRule"):
        given = band.attributes
        draft.add_band(
            given.get("context"), given["value"], given["low"].strip(), given["high"].strip(), band
        )
    for rule in node.all("ActionRule"):
        states = {key: rule.attributes.get(key) for key in ("start", "end")}
        for action in rule.children:
            flags = {key: action.flag(key) for key in ("repeat", "recovery")}
            what = {"type": action.attributes["type"], "params": _params(action)}
            draft.add_action(rule.attributes.get("context"), {**states, **flags, **what}, action)
    return draft.entry()


def _params(action: MessageNode) -> dict[str, str]:
    params = {}
    for param in action.children:
        name = param.attributes["name"]
        if name in params:
            raise param.error(f"the action has the parameter {shown(name)} twice. Make it two actions.")
        if param.text and "value" in param.attributes:
            raise param.error(f"the parameter {shown(name)} has both a value and text. Keep one.")
        params[name] = param.attributes.get("value", param.text)
    return params


def write_definition(name: str, subject: SubjectEntry, out: Elements) -> None:
    """Write a subject as a DataQualitySubjectDefinition element."""
    extensions = {
        "reads": joined(subject.reads) or None,
        "sql": subject.sql,
        "samples": None if subject.samples == SubjectEntry().samples else subject.samples,
        **dict(zip(_PERIODS, periods_texts(subject), strict=True)),
    }
    with out.parent("DataQualitySubjectDefinition", {"name": name, **extensions}):
        _write_description(subject.description, out)
        for key, item in subject.items.items():
            with out.parent("DataItem", {"name": key}):
                _write_description(item.description, out)
                for element in item.elements:
                    out.leaf("DataElementRef", element.model_dump())
        for tag, names in (("Category", subject.categories), ("ScopeSpecification", subject.scopes)):
            for key in names:
                out.leaf(tag, {"name": key})
        for key, rule in subject.rules.items():
            _write_rule(key, rule, out)
        for key, dimension in subject.dimensions.items():
            with out.parent(
                "DataQualityDimension", {"name": key, "description": dimension.description or None}
            ):
                _write_dimension(dimension, out)


def _write_description(text: str, out: Elements) -> None:
    if text:
        out.leaf("Description", {}, text)


def _write_rule(name: str, rule: RuleEntry, out: Elements) -> None:
    language, text = rule_text(rule) or ("english", "")
    stated = rule_keys(language, text)
    if rule.unique and rule.sql is None:
        language, text, stated = "english", f"No two rows have the same {', '.join(rule.unique)}.", {}
    extensions = {
        "unique": joined(rule.unique) or None,
        "nulls": None if rule.nulls == "fail" else rule.nulls,
        "description": rule.description or None,
        "english": None if "english" in stated else rule.english,
        "englishLang": None if "lang" in stated else rule.lang,
    }
    out.leaf("BusinessRule", {"name": name, "lang": language, **extensions}, text)


def _write_dimension(dimension: DimensionEntry, out: Elements) -> None:
    if dimension.metric or dimension.lang or dimension.metric_name is not None:
        attributes = {"name": dimension.metric_name, "lang": dimension.lang or "dqmdl"}
        out.leaf("DataQualityMetric", attributes, dimension.metric or "")
    for context, band, low, high in bands_of(dimension):
        out.leaf("AssessmentRule", {"value": band, "low": low, "high": high, "context": context})
    transitions = groupby(actions_of(dimension), lambda pair: (pair[0], pair[1].start, pair[1].end))
    for (context, start, end), pairs in transitions:
        with out.parent("ActionRule", {"start": start, "end": end, "context": context}):
            for _, action in pairs:
                flags = {
                    "repeat": None if action.repeat else "false",
                    "recovery": "true" if action.recovery else None,
                }
                with out.parent("Action", {"type": action.type, **flags}):
                    for name, value in action.params.items():
                        out.leaf("ActionParam", {"name": name, "value": value})
