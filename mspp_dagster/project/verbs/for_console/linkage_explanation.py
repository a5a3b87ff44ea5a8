"""An explanation of unlinked rows that is kept for a while, and so must tell when its data has changed."""

from dataclasses import dataclass

from mspp_dagster.linkage.diagnosis.findings import LinkageExplanation
from mspp_dagster.model.periods.period import period_of, public_period
from mspp_dagster.project.project import Project


@dataclass(frozen=True)
class KeptExplanation:
    """Why the rows of one pair do not link in one period, with what that was worked out from."""

    found: LinkageExplanation
    basis: object


def explain_pair(project: Project, left: str, right: str, period: str) -> KeptExplanation:
    """Read the records of a pair, and explain those that do not link."""
    basis = basis_of(project, left, right, period)  # First, so that a change meanwhile shows as one.
    return KeptExplanation(project.linkage.explain(left, right, public_period(period)), basis)


def basis_of(project: Project, left: str, right: str, period: str) -> object:
    """A value that stays equal for as long as an explanation of this pair and period holds.

    It covers every dataset with concepts, since a route may lead through any.
    """
    session = project.session()
    pairs, board = session.linkage.pairs, session.board
    contents = {
        collection: head.content
        for collection, head in board.heads.items()
        if collection.dataset in pairs.semantics.profiles
    }
    is_current = board.is_current(pairs.inputs(pairs.find(left, right), period_of(period)))
    return left, right, period, pairs.semantics, contents, is_current
