"""What `dq suggest` proposes, as rules that can be ticked and taken into a draft."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from mspp_dagster.console.pages.quality.drafts import DimensionPart, RulePart, SubjectDraft
from mspp_dagster.dq.assessment.evaluations import Count
from mspp_dagster.dq.profiling import Check
from mspp_dagster.dq.suggesting.proposing import Proposed
from mspp_dagster.dq.suggesting.subjects import subject_of
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.reads import parse_read


class OfferedRule(BaseModel):
    """A suggested rule with a box to tick, and the lookups that it needs."""

    rule: RulePart
    dimension: str
    tally: Count
    lookups: list[str]
    first: str = ""
    """For a rule that looks back: the first period that has one before it."""


def offers(proposed: Proposed, draft: SubjectDraft) -> list[OfferedRule]:
    """The suggested rules to offer: without those that the draft has, and under names that it does not."""
    found, names = [], {same_name(drafted.name) for drafted in draft.rules}
    for subject in proposed.quality.values():
        for suggested in (
            candidate for candidate in proposed.suggestion.rules if candidate.check.name in subject["rules"]
        ):
            rule = RulePart.of(suggested.check.name, subject["rules"][suggested.check.name])
            if any((rule.kind, rule.text) == (own.kind, own.text.strip()) for own in draft.rules):
                continue
            while same_name(rule.name) in names:
                rule.name += "_suggested"
            names.add(same_name(rule.name))
            lookups = [
                read
                for read in subject["reads"][1:]
                if re.search(rf"\b{parse_read(read).alias}\b", suggested.check.sql or "")
            ]
            first = subject.get("periods", {}).get("from", "")
            found.append(
                OfferedRule(
                    rule=rule,
                    dimension=suggested.dimension,
                    tally=suggested.count,
                    lookups=lookups,
                    first=first,
                )
            )
    return found


def take(draft: SubjectDraft, chosen: Sequence[OfferedRule]) -> str:
    """Adds the rules with their lookups, and the dimensions that the draft lacks. Returns what to tell."""
    if not chosen:
        return "No suggestion was ticked."
    draft.rules = [
        *(rule for rule in draft.rules if rule.name or rule.text),
        *(offer.rule for offer in chosen),
    ]
    draft.lookups = ", ".join(
        dict.fromkeys([*draft.reads[1:], *(read for offer in chosen for read in offer.lookups)])
    )
    counted = [(Check(offer.rule.name, "true"), offer.dimension, offer.tally) for offer in chosen]
    own, told = {same_name(dimension.name) for dimension in draft.dimensions}, ["The rules are added."]
    for name, entry in subject_of([], [], counted).dimensions.items():
        if same_name(name) in own:
            told.append(f"The metric of {name} is as it was: add the new rules to it in the next step.")
        else:
            part = DimensionPart.of(name, entry.model_dump(mode="json", exclude_defaults=True))
            draft.dimensions.append(part.model_copy(update={"written": None}))
            told.append(f"The dimension {name} is new, with bands around today's value.")
    if not draft.first and (first := max(offer.first for offer in chosen)):
        draft.first = first
        told.append(f"A rule looks back, so the subject now starts in {first}, and judges no period before.")
    return " ".join(told)
