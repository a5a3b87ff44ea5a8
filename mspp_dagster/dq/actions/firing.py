"""Fires the actions that a new assessment calls for, in the transaction that stores it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from mspp_dagster.dq.actions.notices import Firing, Worst, compose, details_of
from mspp_dagster.dq.assessment import stored
from mspp_dagster.dq.assessment.assessing import AssessmentOutcome
from mspp_dagster.dq.assessment.stored import Assessment
from mspp_dagster.model.definitions import Model
from mspp_dagster.model.quality import actions
from mspp_dagster.model.quality.entries import ActionEntry, same_name
from mspp_dagster.model.quality.subjects import Subject
from mspp_dagster.model.schema.values import is_address
from mspp_dagster.model.statuses import UNDEFINED
from mspp_dagster.storage import schema
from mspp_dagster.work.items import Notice
from mspp_dagster.work.journal.changes import Changes
from mspp_dagster.work.notifications import chat
from mspp_dagster.work.notifications.growing_notices import GrowingNotices

_DEFAULT_CHANNEL = "default"


@dataclass(frozen=True)
class ActionOccasion:
    """A new assessment, with all that its actions need in order to fire."""

    model: Model
    subject: Subject
    period: str
    version: int | None
    assessment: int
    outcome: AssessmentOutcome
    worst: Worst
    remarks: Sequence[str] = ()


def act(
    changes: Changes, drafts: GrowingNotices[Firing], occasion: ActionOccasion, last: Assessment | None
) -> None:
    """Fire the actions that the change in each dimension's state calls for.

    `last` is the period's assessment before this one.
    """
    subject, outcome = occasion.subject, occasion.outcome
    earlier = stored.latest_before(changes.connection, subject.key, occasion.period)
    states = {
        (same_name(result.dimension), result.context): result.state
        for assessment in filter(None, (earlier, last))
        for result in assessment.outcome.results
    }
    is_new_data = last is None or last.version != occasion.version
    for result in outcome.results:
        before = states.get((same_name(result.dimension), result.context), UNDEFINED)
        its_actions, left = subject.dimensions[result.dimension].uses[result.context].actions, [before]
        if before == UNDEFINED != result.state and any(action.recovery for action in its_actions):
            where = subject.key, occasion.period, occasion.assessment
            left.append(stored.last_defined(changes.connection, *where, result))
        for position, action in enumerate(its_actions):
            # The very first assessment recovers from nothing.
            is_recovery = bool(states) and any(
                actions.recovers(action, state, result.state) for state in left
            )
            if is_recovery or actions.fires(action, before, result.state, is_new_data):
                details = [*occasion.remarks, *details_of(subject, outcome, result, occasion.worst)]
                firing = Firing(occasion.period, occasion.version, before, result, details)
                _fire(changes, drafts, occasion, position, action, is_recovery, firing)


def _fire(
    changes: Changes,
    drafts: GrowingNotices[Firing],
    occasion: ActionOccasion,
    position: int,
    action: ActionEntry,
    is_recovery: bool,
    firing: Firing,
) -> None:
    model, subject, result = occasion.model, occasion.subject, firing.result
    title, text = compose(model, subject, action, is_recovery, [firing])
    urgent = actions.is_urgent(action) and not is_recovery
    faults: list[str] = []
    messages = []
    for channel, recipient in _routes(occasion, action, urgent, faults):

        def notice(firings: Sequence[Firing], channel: str = channel, recipient: str = recipient) -> Notice:
            if channel == actions.REPORT:
                return Notice(recipient, title, json.dumps({"assessment": occasion.assessment}), channel)
            return Notice(recipient, *compose(model, subject, action, is_recovery, firings), channel)

        key = subject.key, result.dimension, result.context, position, is_recovery, recipient
        messages.append(drafts.add(changes.connection, key, firing, notice))
    row = {
        "assessment": occasion.assessment,
        "dimension": result.dimension,
        "context": result.context,
        "state_before": firing.before,
        "state_after": result.state,
        "type": actions.kind(action) if actions.kind(action) in actions.TYPES else action.type,
        "title": title,
        "text": text,
        "urgent": urgent,
        "messages": json.dumps(messages),
        "undeliverable": " ".join(faults) or None,
    }
    changes.connection.execute(sa.insert(schema.actions), row)


def _routes(
    occasion: ActionOccasion, action: ActionEntry, urgent: bool, faults: list[str]
) -> Iterator[tuple[str, str]]:
    """The outbox's channels and recipients. What cannot be reached goes to `faults`."""
    model, subject, kind = occasion.model, occasion.subject, actions.kind(action)
    if kind == actions.EMAIL:
        yield from (("mail", address) for address in recipients(model, subject, action, faults))
    elif kind == actions.ALERT:
        named = actions.parameter(action, "channel")
        if (named or _DEFAULT_CHANNEL) in model.settings.channels:
            yield chat.URGENT_CHAT if urgent else chat.CHAT, named or _DEFAULT_CHANNEL
        elif named:
            faults.append(f'"{named}" is not under settings.channels.')
    elif kind == actions.REPORT:
        words = re.findall(r"[A-Za-z0-9]+", actions.parameter(action, "report_name") or subject.name)
        name = "_".join(filter(None, ["_".join(words)[:80], occasion.period, str(occasion.assessment)]))
        yield actions.REPORT, f"reports/{name}.html"
    else:
        faults.append(f'There is no way to deliver an action of the type "{action.type}".')


def recipients(model: Model, subject: Subject, action: ActionEntry, faults: list[str]) -> list[str]:
    """The addresses that an action mails, by default the dataset's owners.

    An imported subject reaches only the allowed domains. What is wrong is added to `faults`.
    """
    named, mail = actions.addresses(action), model.settings.mail
    if not named and subject.judged:
        named = list(model.datasets[subject.judged].owners)
    elif subject.imported:
        domains = [domain.lower().lstrip("@") for domain in (mail.allowed_domains if mail else ())]
        # A relay may take the part before a % or a ! for another address.
        allowed = [
            name
            for name in named
            if is_address(name) and name.partition("@")[2].lower() in domains and not {*"%!"} & {*name}
        ]
        faults += [
            f"{name} is outside settings.mail.allowed_domains." for name in named if name not in allowed
        ]
        named = allowed
    if not named and not faults:
        faults.append("It names no email_address.")
    return named
