"""The rights of each operation that is offered both on a page and as a call, so that the two cannot differ.

A route that has no counterpart names its right itself.
"""

from dataclasses import dataclass

from mspp_dagster.model.schema.access import Right


@dataclass(frozen=True, eq=False)
class OperationRights:
    """What a user must have for one operation."""

    right: Right
    with_records: bool = False
    """Whether it takes `records` as well, since it shows or changes what may quote one."""

    @property
    def all(self) -> tuple[Right, ...]:
        return (self.right, Right.RECORDS) if self.with_records else (self.right,)


def right_to_level(level: str) -> Right:
    """The right that figures by one level of a workflow take. Most name an instance or a person."""
    from mspp_dagster.warehouse.analysis.measures import AGGREGATE_LEVELS

    return Right.VIEW if level in AGGREGATE_LEVELS else Right.RECORDS


# Asking
STATUS = OperationRights(Right.VIEW)
VERSIONS = OperationRights(Right.VIEW)
RELEASES = OperationRights(Right.VIEW)
FOLLOW_TASK = OperationRights(Right.VIEW)
STOP_TASK = OperationRights(Right.VIEW)

# Data. Each also takes `RequestContext.right_to_rows`, which depends on the dataset
SHOW = OperationRights(Right.VIEW)
DIFF = OperationRights(Right.VIEW)
REVISIONS = OperationRights(Right.VIEW)

# Running
UPDATE = OperationRights(Right.RUN)
RUN_PROCESS = OperationRights(Right.RUN)
APPROVE = OperationRights(Right.APPROVE)
DELIVER = OperationRights(Right.RUN)
REPIN = OperationRights(Right.RUN)
SKIP = OperationRights(Right.RUN)
SEND_OUTBOX = OperationRights(Right.RUN, with_records=True)
DROP_MESSAGES = OperationRights(Right.RUN, with_records=True)

# Corrections
SEE_CORRECTIONS = OperationRights(Right.RECORDS)
CORRECT = OperationRights(Right.RUN, with_records=True)
WITHDRAW_CORRECTION = OperationRights(Right.RUN, with_records=True)

# Quality
QUALITY_REPORT = OperationRights(Right.VIEW)
SEE_ALERTS = OperationRights(Right.VIEW)
ASSESS = OperationRights(Right.RUN)
ACKNOWLEDGE = OperationRights(Right.RUN)
SEND_IN_MESSAGES = OperationRights(Right.RUN)
WAIVE = OperationRights(Right.APPROVE)

# Linkage
LINKAGE_REPORT = OperationRights(Right.VIEW)
LINKAGE_SQL = OperationRights(Right.VIEW)
EXPLAIN_LINKAGE = OperationRights(Right.RECORDS)
COMPUTE_LINKAGE = OperationRights(Right.RUN)

# Events. A level that they are grouped or narrowed by also takes `right_to_level`
WORKFLOW_REPORT = OperationRights(Right.VIEW)
MEASURES = OperationRights(Right.VIEW)
SLAS = OperationRights(Right.VIEW)
CRITICAL_PATH = OperationRights(Right.VIEW)
SLOWEST = OperationRights(Right.RECORDS)
TIMELINE = OperationRights(Right.RECORDS)
REJECTS = OperationRights(Right.RECORDS)
POLL_EVENTS = OperationRights(Right.RUN)
REPLAY_EVENTS = OperationRights(Right.RUN)
