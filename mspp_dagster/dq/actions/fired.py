"""The actions that have fired, and the acknowledging of alerts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from mspp_dagster.errors import UsageError
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.quality.actions import ALERT
from mspp_dagster.model.result_rows import PeriodRow
from mspp_dagster.storage.schema import actions, assessments, outbox, runs, subjects
from mspp_dagster.work.journal.changes import Changes

_AS_STORED = ("id", "dimension", "type", "title", "text", "urgent", "acknowledged", "acknowledged_by")
_FIRED = (
    sa.select(actions, subjects.c.name, assessments.c.period, runs.c.ended)
    .join_from(actions, assessments, assessments.c.id == actions.c.assessment)
    .join(
        subjects,
        sa.and_(subjects.c.subject == assessments.c.subject, subjects.c.version == assessments.c.definition),
    )
    .join(runs, runs.c.id == assessments.c.run)
    .order_by(actions.c.id)
)


@dataclass(frozen=True)
class Fired(PeriodRow):
    """An action that fired when a dimension went from the state `start` to `end`, and whether it was
    delivered.
    """

    id: int
    subject: str
    dimension: str
    context: str | None
    period: str | None
    start: str
    end: str
    type: str
    delivered: bool
    undeliverable: bool
    """It will never be delivered, or not to everyone."""
    error: str | None
    to: list[str]
    """Addresses, a channel, or the file of a report."""
    at: datetime
    title: str
    text: str
    urgent: bool
    acknowledged: datetime | None
    acknowledged_by: str | None

    def without_figures(self) -> "Fired":
        """This action as a viewer gets it. The stored text has counts and values of scopes of any size."""
        when = f"{self.period}: " if self.period else ""
        change = f"The {self.dimension} of {self.subject} is {self.end}. It was {self.start}."
        return replace(self, text=f"{when}{change} The subject's page has the figures that you may see.")


def read_fired(connection: sa.Connection) -> list[Fired]:
    """All the actions that have fired, oldest first."""
    query = sa.select(outbox.c.id, outbox.c.recipient, outbox.c.delivered, outbox.c.error, outbox.c.ended)
    messages = {row.id: row for row in connection.execute(query)}
    found = []
    for row in connection.execute(_FIRED).mappings():
        sent = [messages[number] for number in json.loads(row["messages"])]
        found.append(
            Fired(
                **{name: row[name] for name in _AS_STORED},
                subject=row["name"],
                context=row["context"] or None,
                period=public_period(row["period"]),
                start=row["state_before"],
                end=row["state_after"],
                delivered=not row["undeliverable"] and all(fired.delivered for fired in sent),
                undeliverable=bool(row["undeliverable"]) or any(message.ended for message in sent),
                error=row["undeliverable"] or next((fired.error for fired in sent if fired.error), None),
                to=[fired.recipient for fired in sent],
                at=row["ended"],
            )
        )
    return found


def acknowledge(changes: Changes, numbers: Sequence[int], note: str) -> None:
    """Mark alerts as seen by the actor. One that is acknowledged already stays as it is."""
    alerts = {fired.id: fired for fired in read_fired(changes.connection) if fired.type == ALERT}
    for number in numbers:
        if number not in alerts:
            raise UsageError(f"There is no alert {number}. mspp dq alerts lists them.")
    for alert in (alerts[number] for number in dict.fromkeys(numbers) if not alerts[number].acknowledged):
        seen = {"acknowledged": changes.now, "acknowledged_by": changes.actor.name}
        changes.connection.execute(sa.update(actions).where(actions.c.id == alert.id).values(seen))
        changes.note(None, "acknowledged", alert=alert.id, title=alert.title, note=note)
