"""The actions that have fired, and the acknowledging of alerts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from mspp_dagster.dq.assessment.stored import latest_of_period
from mspp_dagster.errors import UsageError
from mspp_dagster.model.periods.period import public_period
from mspp_dagster.model.quality.actions import ALERT
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.result_rows import PeriodRow
from mspp_dagster.model.statuses import NORMAL
from mspp_dagster.storage.schema import actions, assessments, journal, outbox, runs, subjects
from mspp_dagster.work.journal.changes import Changes

_AS_STORED = ("id", "dimension", "type", "title", "text", "urgent", "acknowledged", "acknowledged_by")
_FIRED = (
    sa.select(actions, subjects.c.name, assessments.c.subject, assessments.c.period, runs.c.ended)
    .join_from(actions, assessments, assessments.c.id == actions.c.assessment)
    .join(
        subjects,
        sa.and_(subjects.c.subject == assessments.c.subject, subjects.c.version == assessments.c.definition),
    )
    .join(runs, runs.c.id == assessments.c.run)
    .order_by(actions.c.id)
)
_NOTED = (
    sa.select(journal.c.actor, journal.c.at, journal.c.detail)
    .where(journal.c.run.is_(None), journal.c.event.in_(["acknowledged", "alert noted"]))
    .order_by(journal.c.id)
)


@dataclass(frozen=True)
class AlertNote:
    """What a person wrote beside an alert. It may quote records."""

    by: str
    at: datetime
    text: str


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
    notes: list[AlertNote]
    """Oldest first. A viewer gets none."""
    recovered: bool
    """Whether it is an alert on a dimension that the period's latest assessment finds normal again."""

    def without_figures(self) -> "Fired":
        """This action as a viewer gets it. The stored text has counts and values of scopes of any size."""
        when = f"{self.period}: " if self.period else ""
        change = f"The {self.dimension} of {self.subject} is {self.end}. It was {self.start}."
        text = f"{when}{change} The subject's page has the figures that you may see."
        return replace(self, text=text, notes=[])


def read_fired(connection: sa.Connection) -> list[Fired]:
    """All the actions that have fired, oldest first."""
    query = sa.select(outbox.c.id, outbox.c.recipient, outbox.c.delivered, outbox.c.error, outbox.c.ended)
    messages = {row.id: row for row in connection.execute(query)}
    rows = connection.execute(_FIRED).mappings().all()
    alerted = {(row["subject"], row["period"]) for row in rows if row["type"] == ALERT}
    normal = {assessed: _normal_dimensions(connection, *assessed) for assessed in alerted}
    notes = _read_notes(connection) if alerted else {}
    found = []
    for row in rows:
        is_complaint = row["type"] == ALERT and row["state_after"] != NORMAL
        use = same_name(row["dimension"]), row["context"]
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
                notes=notes.get(row["id"], []),
                recovered=is_complaint and use in normal[row["subject"], row["period"]],
            )
        )
    return found


def _normal_dimensions(connection: sa.Connection, subject: str, period: str) -> set[tuple[str, str]]:
    """Each dimension and context that is normal in the latest assessment of a subject in a period."""
    latest = latest_of_period(connection, subject, period)
    results = latest.outcome.results if latest else []
    return {(same_name(result.dimension), result.context) for result in results if result.state == NORMAL}


def _read_notes(connection: sa.Connection) -> dict[int, list[AlertNote]]:
    notes: dict[int, list[AlertNote]] = {}
    for entry in connection.execute(_NOTED):
        detail = json.loads(entry.detail)
        if detail.get("note"):
            notes.setdefault(detail["alert"], []).append(AlertNote(entry.actor, entry.at, detail["note"]))
    return notes


def acknowledge(changes: Changes, numbers: Sequence[int], notes: Mapping[int, str]) -> list[Fired]:
    """Mark alerts as seen by the actor, and return those that were acknowledged already.

    An earlier acknowledgement stays. Every note is kept, also on such an alert or one that is left open.
    """
    alerts = {fired.id: fired for fired in read_fired(changes.connection) if fired.type == ALERT}
    earlier = []
    for number in dict.fromkeys([*numbers, *notes]):
        if number not in alerts:
            raise UsageError(f"There is no alert {number}. mspp dq alerts lists them.")
        alert, note = alerts[number], notes.get(number, "").strip()
        if number in numbers and not alert.acknowledged:
            seen = {"acknowledged": changes.now, "acknowledged_by": changes.actor.name}
            changes.connection.execute(sa.update(actions).where(actions.c.id == alert.id).values(seen))
            changes.note(None, "acknowledged", alert=alert.id, title=alert.title, note=note)
            continue
        if number in numbers:
            earlier.append(alert)
        if note and (changes.actor.name, note) not in [(known.by, known.text) for known in alert.notes]:
            changes.note(None, "alert noted", alert=alert.id, title=alert.title, note=note)
    return earlier
