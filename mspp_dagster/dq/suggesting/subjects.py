"""Names the proposed rules and makes a subject of them."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_FLOOR, Decimal

from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.profiling import Check
from mspp_dagster.dq.suggesting.proposals import STABILITY, UNIQUENESS, RuleProposal
from mspp_dagster.dq.suggesting.spelling import words_of
from mspp_dagster.model.quality.dqmdl import name_in_metric
from mspp_dagster.model.quality.entries import SubjectEntry

_WARNING, _CRITICAL = Decimal("0.01"), Decimal("0.05")
"""How many more failures than today's make each state, as a share of the rows."""


def named(proposals: Iterable[RuleProposal]) -> Iterator[Check]:
    """The proposals as rules, each with a valid name of its own."""
    taken = set()
    for proposal in proposals:
        stem = "_".join(words_of(proposal.words))
        name = stem = f"column_{stem}" if stem[0].isdigit() else stem
        number = 1
        while name in taken:
            name = f"{stem}_{(number := number + 1)}"
        taken.add(name)
        yield Check(name, proposal.sql, proposal.unique, proposal.skips_nulls)


def subject_of(
    reads: Sequence[str], scopes: Sequence[str], rules: Sequence[tuple[Check, str, Count]]
) -> SubjectEntry:
    """A subject's entry with these rules, and a metric and bands for each dimension.

    Each rule comes with its dimension and with today's count.
    """
    counts: dict[str, dict[str, Count]] = {}
    for check, dimension, count in rules:
        counts.setdefault(dimension, {})[check.name] = count
    dimensions = {
        name: {"metric": metric_of(list(own), name), "assess": _bands(list(own.values()), name)}
        for name, own in counts.items()
    }
    entries = {check.name: _entry(check) for check, _, _ in rules}
    parts = {"reads": list(reads), "scopes": list(scopes), "rules": entries, "dimensions": dimensions}
    return SubjectEntry.model_validate({key: part for key, part in parts.items() if part})


def _entry(check: Check) -> dict[str, object]:
    entry: dict[str, object] = {"sql": check.sql} if check.sql else {"unique": list(check.unique)}
    return entry | {"nulls": "skip"} if check.skips_nulls else entry


def metric_of(rules: Sequence[str], dimension: str) -> str:
    """The text of a metric: one less the share of the rules' rows that fail, or for stability of the
    rules.
    """

    def added(part: str) -> str:
        terms = " + ".join(f"{name_in_metric(rule)}.{part}" for rule in rules)
        return terms if len(rules) == 1 else f"({terms})"

    # With nothing before it, a period has no stability to judge, and must not be undefined for that.
    return f"1 - {added('failed')} / {len(rules) if dimension == STABILITY else added('total')}"


def _bands(counts: Sequence[Count], dimension: str) -> dict[str, list[str]]:
    """The margins shrink with the number of rules, so that many sound columns cannot hide a bad one."""
    total, failed = map(sum, zip(*counts, strict=True))
    if dimension == STABILITY:
        return {"normal": ["1", "1"], "warning": ["0", "1"]}
    if dimension == UNIQUENESS and not failed:
        return {"normal": ["1", "1"], "critical": ["0", "1"]}
    today = 1 - Decimal(failed) / max(total, 1)
    step = Decimal(1).scaleb((_WARNING / len(counts)).adjusted())
    warning, critical = (
        f"{max(today - margin / len(counts), Decimal(0)).quantize(step, ROUND_FLOOR).normalize():f}"
        for margin in (_WARNING, _CRITICAL)
    )
    return {"normal": [warning, "1"], "warning": [critical, warning], "critical": ["0", critical]}
