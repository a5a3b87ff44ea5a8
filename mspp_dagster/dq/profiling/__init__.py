"""Applies a subject's rules to stored data."""

from pathlib import Path

from mspp_dagster.dq.assessment.evaluations import Evaluation
from mspp_dagster.dq.profiling.asked import Check, Profiling
from mspp_dagster.engines.engine import Engine

__all__ = ["Check", "Profiling", "profile"]


def profile(asked: Profiling, engine: Engine, folder: Path) -> Evaluation:
    """Count each rule's violations, and write the details as files in `folder`.

    Raises RunError, naming the rule, if one cannot run.
    """
    from mspp_dagster.dq.profiling.evaluating import evaluate

    return evaluate(asked, engine, folder)
