"""What tells one evaluation from another, however it was laid out."""

import json
from collections.abc import Iterable, Mapping

from blake3 import blake3

from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.model.quality.entries import same_name


def digest(
    subject: str, period: str | None, totals: Mapping[str, Count], details: Iterable[object] = ()
) -> str:
    """A digest of what an evaluation says, whatever the order or the spelling of its rules.

    `details` must come in an order that depends on their content alone.
    """
    summary = [
        same_name(subject),
        period,
        sorted((same_name(rule), *count) for rule, count in totals.items()),
    ]
    hasher = blake3(json.dumps(summary).encode())
    for detail in details:
        hasher.update(json.dumps(detail).encode())
    return hasher.hexdigest()
