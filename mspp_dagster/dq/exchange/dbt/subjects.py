"""The subject that is made from a project's tests, and follows them as they change."""

import re
from collections.abc import Collection, Mapping

from mspp_dagster.model.quality.entries import BandsEntry, DimensionEntry, RuleEntry, SubjectEntry, same_name

_DIMENSION = "validity"
_BANDS = {"normal": ["1", "1"], "warning": ["0.9", "1"], "critical": ["0", "0.9"]}


def rule_name(test: str) -> str:
    """A name that DQMDL can spell."""
    name = re.sub(
        r"\W", lambda found: "_" if found[0].isascii() else f"u{ord(found[0]):x}", test, flags=re.ASCII
    )
    return name if name[:1].isalpha() else f"test_{name}"


def _metric(rules: Collection[str]) -> str:
    failed, total = (" + ".join(f"{rule}.{part}" for rule in sorted(rules)) for part in ("failed", "total"))
    return f"1 - ({failed}) / ({total})"


def follows_tests(entry: SubjectEntry) -> bool:
    """Whether it is still as it was made, but for its bands, actions and descriptions."""
    return (
        not entry.reads
        and list(entry.dimensions) == [_DIMENSION]
        and entry.dimensions[_DIMENSION].metric == _metric(entry.rules)
        and all(rule.english is not None for rule in entry.rules.values())
    )


def with_tests(
    entry: SubjectEntry | None, tests: Mapping[str, str], existing: Collection[str] | None
) -> SubjectEntry:
    """The subject's entry, or a new one, with a rule for each test.

    `tests` describes those that ran, by rule. `existing` names all of the project's, if they are known.
    """
    if entry is None:
        share = DimensionEntry(
            description="The share of tests that passed.", assess=BandsEntry.model_validate(_BANDS)
        )
        entry = SubjectEntry(description="Made from dbt's tests.", dimensions={_DIMENSION: share})
    kept = set(map(same_name, [*tests, *(entry.rules if existing is None else existing)]))
    rules = {name: rule for name, rule in entry.rules.items() if same_name(name) in kept}
    taken = set(map(same_name, rules))
    for name, text in tests.items():
        if same_name(name) not in taken:
            taken.add(same_name(name))
            rules[name] = RuleEntry(english=text)
    dimension = entry.dimensions[_DIMENSION].model_copy(update={"metric": _metric(rules)})
    return entry.model_copy(update={"rules": rules, "dimensions": {_DIMENSION: dimension}})
