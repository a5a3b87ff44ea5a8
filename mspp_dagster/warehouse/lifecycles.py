"""What each lifecycle value does to a task or an instance."""

from enum import IntEnum


class LifecycleKind(IntEnum):
    """What a lifecycle value does: start, complete or abort a task, end the instance, or none of these."""

    OTHER = 0
    START = 1
    COMPLETE = 2
    ABORT = 3
    INSTANCE_END = 4


STARTS = ("start", "started")
COMPLETIONS = ("complete", "completed")
ABORTS = (
    "ate_abort",
    "pi_abort",
    "withdraw",
    "abort",
    "aborted",
    "cancel",
    "cancelled",
    "canceled",
    "failed",
)

_NEUTRAL = ("schedule", "assign", "reassign", "suspend", "resume", "autoskip", "manualskip", "instance_start")
_KINDS = {
    **dict.fromkeys(STARTS, LifecycleKind.START),
    **dict.fromkeys(COMPLETIONS, LifecycleKind.COMPLETE),
    **dict.fromkeys(ABORTS, LifecycleKind.ABORT),
    "instance_end": LifecycleKind.INSTANCE_END,
}


def kind_of(lifecycle: str) -> LifecycleKind:
    """What a lifecycle value, in lower case, does."""
    return _KINDS.get(lifecycle, LifecycleKind.OTHER)


def standard(lifecycle: str) -> str:
    """The one spelling under which a value is stored."""
    value = lifecycle.strip().lower()
    return {LifecycleKind.START: "start", LifecycleKind.COMPLETE: "complete"}.get(
        kind_of(value), value or "complete"
    )


def is_standard(lifecycle: str) -> bool:
    """Whether a lifecycle value is a known one, even if it starts and ends nothing."""
    return lifecycle in _KINDS or lifecycle in _NEUTRAL
