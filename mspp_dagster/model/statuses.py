"""The built-in statuses and their values."""

from typing import Final, Literal

Timeliness = Literal["current", "probably_out_of_date", "out_of_date"]

CURRENT: Final = "current"
PROBABLY_OUT_OF_DATE: Final = "probably_out_of_date"
OUT_OF_DATE: Final = "out_of_date"

ACCEPTED: Final = "accepted"
ARCHIVAL: Final = "archival"

QUALITY: Final = "quality"
NORMAL: Final = "normal"
WARNING: Final = "warning"
UNDEFINED: Final = "undefined"
CRITICAL: Final = "critical"
WAIVER = "waiver of "
"""With a subject's key, a status of a version: who waived it, why, and the states and values."""

BUILT_IN: dict[str, tuple[str, ...]] = {
    "timeliness": (OUT_OF_DATE, PROBABLY_OUT_OF_DATE, CURRENT),
    "acceptance": ("none", ACCEPTED, ARCHIVAL),
    QUALITY: ("none", NORMAL, WARNING, UNDEFINED, CRITICAL),
}
"""As with users' own statuses, the first value is the one that a collection starts with."""

SOURCE_DEFAULTS: dict[str, tuple[str, ...]] = {
    "timeliness": (CURRENT,),
    QUALITY: ("none", NORMAL, WARNING),
}

RESERVED = (
    *BUILT_IN,
    "dataset",
    "period",
    "held_back",
    "overdue",
    "absent",
    "waived",
    "condemned",
    "version",
    "rows",
    "requirements",
    "in_a_release",
)
"""Users' statuses stand beside these in the board, and among the checks in Dagster."""


def is_quality(status: str) -> bool:
    """Whether it is `quality` or `quality.<context>`."""
    return status.partition(".")[0] == QUALITY


def is_derived(status: str) -> bool:
    """Whether a status follows from the data, so that no process sets it."""
    return status == "timeliness" or is_quality(status)


def severity(quality: str) -> int:
    return BUILT_IN[QUALITY].index(quality)
