"""The events that are kept aside, with the reasons."""

import json
from collections import Counter
from typing import Any

from mspp_dagster.warehouse.relations import Relations


def read_rejects(relations: Relations, limit: int | None) -> list[dict[str, Any]]:
    """The rejected events in order of arrival, then those whose instance is not known yet, each with why."""
    found = []
    if (rejects := relations.read("rejects")).height:
        for row in rejects.sort("arrival")[:limit].iter_rows(named=True):
            found.append(_reject(row, row["reason"]))
    if (waiting := relations.read("uncorrelated")).height:
        waiting = waiting.sort("_arrival")[:limit]
        raw = {
            row["arrival"]: row
            for row in relations.find("raw", "arrival", waiting["_arrival"]).iter_rows(named=True)
        }
        for row in waiting.iter_rows(named=True):
            found.append(_reject(raw[row["_arrival"]], _uncorrelated(row["_entity"])))
    return found[:limit]


def count_reasons(relations: Relations) -> dict[str, int]:
    """How many events are kept aside for each reason, the commonest first."""
    counts = Counter[str]()
    if (rejects := relations.read("rejects")).height:
        counts.update(dict(rejects["reason"].value_counts().iter_rows()))
    if (waiting := relations.read("uncorrelated")).height:
        for entity, count in waiting["_entity"].value_counts().iter_rows():
            counts[_uncorrelated(entity)] += count
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def _uncorrelated(entity: str) -> str:
    return f"the instance of its {entity} is not known yet"


def _reject(row: dict[str, Any], reason: str) -> dict[str, Any]:
    where = {"source": row["source"] or None, "file": row["origin"], "record": row["record"]}
    return where | {"reason": reason, "fields": json.loads(row["fields"])}
