"""What applying a subject's rules gave, whether here or elsewhere.

The details are three Parquet files. A *cell* is one combination of scope values.

- counts: `_rule`, `_cell` (BIGINT), `_total`, `_failed` (BIGINT), then a column per scope, named as the
  subject spells it. One row per rule and cell. A rule's rows add up to its `Count`. A rule that has no
  breakdown has no row.
- violations: `_rule`, `_cell` (NULL without a breakdown), `_record` (text). One row per kept violation.
- records: `_record`, then the record's own fields. One row per record, in the data's order.

`_rule` is the rule's name as the subject spells it. A file that would have no rows is left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mspp_dagster.model.quality.dqmdl import Count

__all__ = ["CELL", "FAILED", "RECORD", "RULE", "TOTAL", "Count", "Evaluation"]

RULE, CELL, TOTAL, FAILED, RECORD = "_rule", "_cell", "_total", "_failed", "_record"


@dataclass(frozen=True)
class Evaluation:
    """The count of each rule, and the paths of the files with the details."""

    totals: Mapping[str, Count]
    """By rule."""
    counts: Path | None = None
    violations: Path | None = None
    records: Path | None = None
