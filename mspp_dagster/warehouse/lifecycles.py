"""What each lifecycle value does to a task or an instance."""

from enum import IntEnum


class Kind(IntEnum):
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
    **dict.fromkeys(STARTS, Kind.START),
    **dict.fromkeys(COMPLETIONS, Kind.COMPLETE),
    **dict.fromkeys(ABORTS, Kind.ABORT),
    "instance_end": Kind.INSTANCE_END,
}


def kind_of(lifecycle: str) -> Kind:
    return _KINDS.get(lifecycle, Kind.OTHER)


def standard(lifecycle: str) -> str:
    """The one spelling under which a value is stored."""
    value = lifecycle.strip().lower()
    return {Kind.START: "start", Kind.COMPLETE: "complete"}.get(kind_of(value), value or "complete")


def is_standard(lifecycle: str) -> bool:
    return lifecycle in _KINDS or lifecycle in _NEUTRAL
