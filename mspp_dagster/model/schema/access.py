"""Rights, the roles that carry them, and the console's settings."""

from collections.abc import Iterable
from enum import StrEnum

from pydantic import Field

from mspp_dagster.model.schema.base import Entry
from mspp_dagster.model.schema.values import Text, Texts


class Right(StrEnum):
    VIEW = "view"
    RECORDS = "records"
    RUN = "run"
    APPROVE = "approve"
    EDIT = "edit"
    DAGSTER = "dagster"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Right.VIEW: "see statuses and aggregates",
    Right.RECORDS: "see records and logs",
    Right.RUN: "deliver, correct and run",
    Right.APPROVE: "approve",
    Right.EDIT: "edit the model",
    Right.DAGSTER: "use Dagster",
}

WITHHELD = "It takes the right records to see this."
"""What a user without `records` is given in place of a text that may quote one."""

ADMIN = "admin"
"""Has every right, and counts as every role that a process asks for."""

ROLES: dict[str, tuple[Right, ...]] = {
    "viewer": (Right.VIEW,),
    "analyst": (Right.VIEW, Right.RECORDS),
    "operator": (Right.VIEW, Right.RECORDS, Right.RUN),
    "approver": (Right.VIEW, Right.RECORDS, Right.APPROVE),
    "engineer": (Right.VIEW, Right.RECORDS, Right.RUN, Right.EDIT, Right.DAGSTER),
    ADMIN: tuple(Right),
}


class ProxyEntry(Entry):
    header: str = Field(
        default="X-Remote-User", description="The header in which the proxy names the user it has logged in."
    )
    secret: Text = Field(
        min_length=16,
        repr=False,
        description="What the proxy sends as X-Proxy-Secret, so that nobody else can.",
    )


class ConsoleEntry(Entry):
    roles: dict[str, list[Right]] = Field(default={}, description="The rights of your own roles.")
    aggregates: Texts = Field(default=[], description="Datasets whose rows need only the right to view.")
    hosts: Texts = Field(default=[], description="The server's host names, beside the one in settings.url.")
    proxy: ProxyEntry | None = Field(default=None, description="A proxy that logs users in.")
    upload_megabytes: int = Field(default=1000, ge=1, description="The largest upload.")

    def rights_of(self, roles: Iterable[str]) -> frozenset[Right]:
        known = {**ROLES, **self.roles}
        return frozenset(right for role in roles for right in known.get(role, ()))
