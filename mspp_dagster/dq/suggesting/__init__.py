"""Describes a collection's columns and proposes rules for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.profiling import Check, Profiling, profile
from mspp_dagster.dq.profiling.workspace import workspace_on
from mspp_dagster.dq.suggesting.columns import ColumnProfile, survey
from mspp_dagster.dq.suggesting.proposals import RuleProposal
from mspp_dagster.dq.suggesting.references import candidate_keys, reference_of
from mspp_dagster.dq.suggesting.subjects import named, subject_of
from mspp_dagster.dq.suggesting.tables import stability, uniqueness
from mspp_dagster.dq.suggesting.values import filled, of_values
from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.model.quality.entries import SubjectEntry

__all__ = ["ColumnProfile", "SuggestedRule", "SuggestedSubject", "suggest"]

_MOST_SCOPES = 2


@dataclass(frozen=True)
class SuggestedRule:
    """A proposed rule, with the dimension that it is to count towards."""

    check: Check
    dimension: str
    count: Count
    """What it gives today."""


@dataclass(frozen=True)
class SuggestedSubject:
    """A description of a collection's columns, and the rules and the subject proposed for it."""

    rows: int
    columns: Sequence[ColumnProfile]
    rules: Sequence[SuggestedRule]
    subject: SubjectEntry


def suggest(
    engine: Engine,
    table: Table,
    key: Sequence[str],
    lookups: Mapping[str, Table],
    previous: Table | None,
    *,
    dataset: str,
) -> SuggestedSubject:
    """Describe a table's columns, and propose a subject with rules for it.

    `lookups` are other datasets, by name. The subject reads only those that a rule uses.
    """
    lookups = {name: lookup for name, lookup in lookups.items() if name.lower() != dataset.lower()}
    earlier = "previous"
    while earlier in map(str.lower, [dataset, *lookups]):
        earlier += "_period"
    columns, proposals, scopes = [], list[RuleProposal](), []
    with explained(), workspace_on(engine) as workspace:
        engine.use_threads(None)
        keys = candidate_keys(lookups, workspace)
        source = f"({engine.select(table)})"
        for column in survey(source, workspace):
            columns.append(column.profile)
            if column.sql is None:
                continue
            reference = reference_of(column, keys)
            found = [filled(column), of_values(column, is_looked_up=reference is not None), reference]
            proposals += filter(None, found)
            if column.is_category and column.profile.type == "VARCHAR" and not column.profile.empty:
                scopes.append(column.profile.name)
        proposals += uniqueness(source, columns, key, workspace)
        if previous is not None:
            proposals += stability(source, columns, earlier, f"({engine.select(previous)})", workspace)
    used = {proposal.lookup for proposal in proposals}
    tables = {dataset: table} | {name: lookup for name, lookup in lookups.items() if name in used}
    reads = list(tables)
    if previous is not None and earlier in used:
        tables[earlier] = previous
        reads.append(f"{dataset}@-1 as {earlier}")
    checks = list(named(proposals))
    # Without scopes and samples, no file is written.
    totals = profile(Profiling(tables, None, checks, scopes=(), samples=0), engine, Path()).totals
    rules = [
        SuggestedRule(check, proposal.dimension, totals[check.name])
        for check, proposal in zip(checks, proposals, strict=True)
    ]
    subject = subject_of(
        reads, scopes[:_MOST_SCOPES], [(rule.check, rule.dimension, rule.count) for rule in rules]
    )
    return SuggestedSubject(table.rows, columns, rules, subject)
