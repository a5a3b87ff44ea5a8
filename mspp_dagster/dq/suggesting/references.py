"""Finds the column of another dataset that a column refers to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mspp_dagster.dq.profiling.workspace import Workspace
from mspp_dagster.dq.suggesting.columns import ProfiledColumn, family_of
from mspp_dagster.dq.suggesting.proposals import CONSISTENCY, RuleProposal
from mspp_dagster.dq.suggesting.spelling import sql_name, words_of
from mspp_dagster.engines.engine import Table
from mspp_dagster.engines.quoting import identifier

_HEAD = 10_000
_FOUND_IF_NAMED_ALIKE = 0.5
_FOUND_OTHERWISE = 0.9


@dataclass(frozen=True)
class CandidateKey:
    """A column of another dataset that may be its key, with a query for its values."""

    dataset: str
    column: str
    family: str
    select: str


def candidate_keys(lookups: Mapping[str, Table], workspace: Workspace) -> list[CandidateKey]:
    """The columns of text or integers that have no value twice among their first rows."""
    keys = []
    for dataset, table in lookups.items():
        source = f"({workspace.engine.select(table)})"
        for name, form in workspace.engine.columns(f"FROM {source}").items():
            if (family := family_of(form)) in ("text", "integer") and sql_name(name):
                select = f"SELECT {identifier(name)} AS k FROM {source}"
                test = "count(DISTINCT k) = count(k) AND count(k) > 1"
                if workspace.rows(f"SELECT {test} FROM ({select} LIMIT {_HEAD})") == [(True,)]:
                    keys.append(CandidateKey(dataset, name, str(family), select))
    return keys


def reference_of(column: ProfiledColumn, keys: Sequence[CandidateKey]) -> RuleProposal | None:
    """A rule that a column's values are in the key that fits them best, if any fits."""
    found = []
    for key in keys:
        least = _least_found(column, key)
        if least and (share := column.share(f"value IN ({key.select})")) >= least:
            found.append((-least, share, key))
    if not found:
        return None
    *_, key = max(found, key=lambda candidate: candidate[:2])
    sql = f"{column.sql} IN (SELECT {sql_name(key.column)} FROM {sql_name(key.dataset)})"
    return RuleProposal(CONSISTENCY, f"{column.profile.name} in {key.dataset}", sql, lookup=key.dataset)


def _least_found(column: ProfiledColumn, key: CandidateKey) -> float | None:
    """The share of rows that the key must have. Numbers meet by chance, so their names must agree too."""
    profile = column.profile
    if profile.family != key.family or not profile.filled:
        return None
    own, theirs, dataset = ("_".join(words_of(name)) for name in (profile.name, key.column, key.dataset))
    things = {dataset, dataset.removesuffix("s"), dataset.removesuffix("ies") + "y"}
    is_generic = theirs in ("id", "code", "key", "name", "")
    is_alike = own == theirs and not is_generic
    is_alike |= own in {f"{thing}_{theirs}" for thing in things} or (is_generic and own in things)
    looks_like_code = profile.is_named_as_id or profile.distinct <= profile.filled / 2
    if profile.family == "integer":
        return _FOUND_IF_NAMED_ALIKE if is_alike and looks_like_code else None
    if is_alike:
        return _FOUND_IF_NAMED_ALIKE
    return _FOUND_OTHERWISE if profile.distinct >= 3 else None
