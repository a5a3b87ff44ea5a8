"""Names from a project, chosen so that examples of calls work with them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from mspp_dagster.model.definitions import Collection, Dataset, Process
from mspp_dagster.model.periods.period import Span, each_period, label, public_period
from mspp_dagster.model.workflows.definitions import BUILT_IN, Workflow
from mspp_dagster.project.project import Project

T = TypeVar("T")

Choice = dict[str, str | None]
"""Names that go together, each under the argument that takes it. It is empty if the project has none."""


@dataclass(frozen=True)
class ExampleNames:
    """One of each kind of thing that a call can name. None of them comes from a record."""

    dataset: Choice = field(default_factory=dict)
    delivered: Choice = field(default_factory=dict)
    computed: Choice = field(default_factory=dict)
    pinning: Choice = field(default_factory=dict)
    """A dataset whose process has a pinned read."""
    keyed: Choice = field(default_factory=dict)
    """A delivered dataset with a key, which can be corrected."""
    key: tuple[str, ...] = ()
    column: str | None = None
    """A column of `keyed` that is no part of its key."""
    suffix: str = ".csv"
    """Of the files of `delivered`."""
    release: Choice = field(default_factory=dict)
    process: Choice = field(default_factory=dict)
    approval: Choice = field(default_factory=dict)
    external: Choice = field(default_factory=dict)
    subject: Choice = field(default_factory=dict)
    rule: str | None = None
    pair: Choice = field(default_factory=dict)
    workflows: tuple[Workflow, ...] = ()
    """The project's own, without the one that the journal feeds."""


def example_names(project: Project) -> ExampleNames:
    """The first name of each kind in the model, with the latest period in which it has data."""
    session = project.session()
    model, heads = session.model, session.board.heads
    built = {collection.dataset for collection in heads}
    datasets = sorted(model.datasets.values(), key=lambda dataset: dataset.name not in built)

    def latest(periods: Span | None, dataset: str | None) -> str | None:
        labels = [label(period) for period in each_period(periods)]
        with_data = [text for text in labels if Collection(dataset or "", text) in heads]
        return public_period((with_data or labels or [""])[-1])

    def dataset_choice(is_fit: Callable[[Dataset], object]) -> Choice:
        fit = sorted(filter(is_fit, datasets), key=lambda found: (found.name not in built, not found.periods))
        return {"dataset": fit[0].name, "period": latest(fit[0].periods, fit[0].name)} if fit else {}

    def process_choice(*kinds: str) -> Choice:
        for process in model.processes.values():
            if process.kind in kinds and process.enabled:
                return {"process": process.name, "period": latest(process.periods, _first_dataset(process))}
        return {}

    def written_by(is_fit: Callable[[Process], object]) -> Choice:
        return dataset_choice(lambda dataset: any(map(is_fit, model.writers[dataset.name])))

    delivered = dataset_choice(lambda dataset: dataset.file)
    keyed = dataset_choice(lambda dataset: dataset.origin and dataset.shape.key)
    shape = model.datasets[str(keyed["dataset"])].shape if keyed else None
    pattern = (model.datasets[str(delivered["dataset"])].file or "") if delivered else ""
    suffix = pattern.rpartition(".")[2]
    subject = _first(sorted(model.subjects.values(), key=lambda candidate: not candidate.own_rules))
    pair = _first(sorted(session.linkage.pairs.all.values(), key=lambda candidate: not candidate.periods))
    release = _first(reversed(project.releases()))
    return ExampleNames(
        dataset=dataset_choice(lambda dataset: True),
        delivered=delivered,
        computed=written_by(lambda process: process.kind in ("sql", "python", "command")),
        pinning=written_by(lambda process: any(read.pinned for read in process.reads)),
        keyed=keyed,
        key=shape.key if shape else (),
        column=_first(name for name in shape.columns if name not in shape.key) if shape else None,
        suffix=f".{suffix}" if suffix.isalnum() else ".csv",
        release={"dataset": release.dataset, "period": release.period, "from": release.release}
        if release
        else {},
        process=process_choice("sql", "python", "command") or process_choice("load"),
        approval=process_choice("virtual"),
        external=process_choice("external"),
        subject={"subject": subject.name, "period": latest(subject.periods, subject.judged)}
        if subject
        else {},
        rule=_first(subject.own_rules) if subject else None,
        pair={"left": pair.left, "right": pair.right, "period": latest(pair.periods, pair.left)}
        if pair
        else {},
        workflows=tuple(workflow for name, workflow in model.workflows.items() if name != BUILT_IN),
    )


def _first(candidates: Iterable[T]) -> T | None:
    return next(iter(candidates), None)


def _first_dataset(process: Process) -> str | None:
    return _first([*process.writes, *(read.dataset for read in process.reads)])
