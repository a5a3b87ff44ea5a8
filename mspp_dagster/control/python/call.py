"""The request that a child process gets."""

import sys
from dataclasses import dataclass
from pathlib import Path

from mspp_dagster.model.periods.period import Period

FORKS = sys.platform == "linux"
"""Whether one child serves many calls, by forking for each. Elsewhere that is not safe, and it serves one."""


@dataclass(frozen=True)
class Call:
    """One call of a user's function: its code, its period, and the Parquet files that it reads and writes."""

    root: Path
    function: str
    """As in the model: module:function."""
    sources: dict[Path, str]
    """The fingerprinted text of each Python file."""
    uses: frozenset[Path]
    period: Period | None
    reads: dict[str, Path]
    writes: dict[str, Path]
    values: frozenset[int]
    """The result values that count as success."""
