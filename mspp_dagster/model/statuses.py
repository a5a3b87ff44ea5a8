"""The built-in statuses and their values."""

from typing import Final, Literal

Timeliness = Literal["current", "probably_out_of_date", "out_of_date"]

CURRENT: Final = "current"
PROBABLY_OUT_OF_DATE: Final = "probably_out_of_date"
OUT_OF_DATE: Final = "out_of_date"

ACCEPTED: Final = "accepted"
ARCHIVAL: Final = "archival"

BUILT_IN: dict[str, tuple[str, ...]] = {
    "timeliness": (OUT_OF_DATE, PROBABLY_OUT_OF_DATE, CURRENT),
    "acceptance": ("none", ACCEPTED, ARCHIVAL),
    "quality": ("none", "normal", "warning", "undefined", "critical"),
}
"""As with users' own statuses, the first value is the one that a collection starts with."""

DERIVED = ("timeliness", "quality")
"""These follow from the data, so no process sets them."""

SOURCE_DEFAULTS: dict[str, tuple[str, ...]] = {
    "timeliness": (CURRENT,),
    "quality": ("none", "normal", "warning"),
}

RESERVED = (*BUILT_IN, "dataset", "period", "held_back", "overdue", "version", "rows", "requirements")
"""Users' statuses stand beside these in the board, and among the checks in Dagster."""
