"""What an import tells about a message that it stores, where that is not what its sender may expect."""

from collections.abc import Iterator, Sequence

from mspp_dagster.dq.assessment.assessing import is_measured_here
from mspp_dagster.dq.messages.instances import DataState
from mspp_dagster.dq.messages.submissions import EVALUATIONS, MEASUREMENTS, Submission
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.quality.subjects import Subject, runs


def on_definition(subject: Subject) -> str | None:
    """A remark on what an imported subject judges here, or that its SQL rules will not run."""
    if subject.judged:
        return f"It judges the dataset {subject.judged}."
    if any(map(runs, subject.entry.rules.values())):
        return (
            "It judges nothing here, so its SQL rules do not run and their counts must be sent in. "
            "To run them, start its reads with a dataset."
        )
    return None


def on_results(subject: Subject, new: Submission, instances: Sequence[DataState]) -> Iterator[str]:
    """Remarks on the parts of a new message that are not used, or are overruled.

    `instances` are the states of the data, with the new message applied.
    """
    is_counts = new.kind == EVALUATIONS
    named = [
        name
        for name in (subject.entry.rules if is_counts else subject.dimensions)
        if same_name(name) in new.names
    ]
    own = [
        name
        for name in named
        if (name in subject.own_rules if is_counts else is_measured_here(subject, subject.dimensions[name]))
    ]
    if own:
        yield f"What it says of {', '.join(own)} is not used: that is worked out here, from the data."
    place = next(number for number, instance in enumerate(instances) if new in instance.sent)
    if later := [
        later_instance.time
        for later_instance in instances[place + 1 :]
        if later_instance.time and not later_instance.is_empty
    ]:
        yield f"It is only history, and fires nothing: there are results of {later[-1].isoformat()}."
    elif overruled := [
        name for name in named if name not in own and _is_overruled(name, new, instances[place])
    ]:
        yield f"What it says of {', '.join(overruled)} is overruled by a later message."
    elif outdone := list(_outdone(subject, new, instances[place])):
        yield f"For {', '.join(outdone)} it is overruled by a later message."


def _is_overruled(name: str, new: Submission, instance: DataState) -> bool:
    word = instance.words[new.kind].get(same_name(name))
    return (
        all(submission.order > new.order for submission in word.sources) if word else new.change != "delete"
    )


def _outdone(subject: Subject, new: Submission, instance: DataState) -> Iterator[str]:
    """The dimensions for which counts come after its measurement, or a measurement after its counts."""
    other = instance.words[MEASUREMENTS if new.kind == EVALUATIONS else EVALUATIONS]
    for name, dimension in subject.dimensions.items():
        rules = set(map(same_name, dimension.metric.rules)) if dimension.metric else set()
        own, rivals = (rules, {same_name(name)}) if new.kind == EVALUATIONS else ({same_name(name)}, rules)
        if own & {*new.names} and any(other[key].last.order > new.order for key in rivals & other.keys()):
            yield name
