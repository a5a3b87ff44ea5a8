"""Subjects for a dataset, proposed from one of its collections and fit to be pasted into the model."""

from dataclasses import dataclass
from typing import Any

from mspp_dagster.dq.suggesting import SuggestedSubject, suggest
from mspp_dagster.dq.suggesting.proposals import STABILITY
from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.errors import UsageError
from mspp_dagster.model.definitions import Collection, Dataset, Model
from mspp_dagster.model.periods.period import label
from mspp_dagster.model.quality.entries import same_name
from mspp_dagster.model.reads import parse_read
from mspp_dagster.model.selection import Periods, periods_of
from mspp_dagster.model.yaml.spelling import block
from mspp_dagster.storage.store import Store
from mspp_dagster.work.due.board import Board
from mspp_dagster.work.items import command


@dataclass(frozen=True)
class Proposed:
    """The subjects that are proposed for a dataset, and the collection that they were made from."""

    collection: Collection
    suggestion: SuggestedSubject
    quality: dict[str, Any]
    """What goes under `quality` in the model."""

    @property
    def yaml(self) -> str:
        """The text to paste into the model."""
        return "\n".join(block({"quality": self.quality}, levels=4))


def propose(
    model: Model, board: Board, store: Store, engine: Engine, dataset: Dataset, periods: Periods
) -> Proposed:
    """Propose subjects for a dataset, from the latest of the periods that has data."""

    def table(collection: Collection) -> Table:
        store.require_intact(board.heads[collection].content, collection)
        return Table.of(store, [("", board.heads[collection].content)])

    built = [
        candidate
        for candidate in periods_of(dataset, periods)
        if Collection(dataset.name, label(candidate)) in board.heads
    ]
    if not built:
        raise UsageError(
            f"{dataset.name} has no data to look at.\n  Next: {command('update', dataset.name, '')}"
        )
    period, derived = built[-1], _built_from(model, dataset.name)
    collection = Collection(dataset.name, label(period))
    lists = (Collection(name, "") for name in model.datasets if name not in derived)
    before = model.collections(parse_read(f"{dataset.name}@-1"), period)[0] if period else None
    found = suggest(
        engine,
        table(collection),
        dataset.shape.key,
        {code_list.dataset: table(code_list) for code_list in lists if code_list in board.heads},
        table(before) if before and before in board.heads else None,
        dataset=dataset.name,
    )
    return Proposed(collection, found, _subjects(model, dataset, found))


def _built_from(model: Model, name: str) -> set[str]:
    """A subject that read one of these would be in a cycle."""
    found, size = {name}, 0
    while size < len(found):
        size = len(found)
        for process in model.processes.values():
            found.update(process.writes if any(read.dataset in found for read in process.reads) else ())
        for subject in model.subjects.values():
            found.update(
                [subject.reads[0].dataset] if any(read.dataset in found for read in subject.reads) else ()
            )
    return found


def _subjects(model: Model, dataset: Dataset, found: SuggestedSubject) -> dict[str, Any]:
    """The rules that look back are a subject of their own, since the first period has none before it."""
    entry = found.subject.model_dump(mode="json", exclude_defaults=True)
    rules, dimensions = entry.get("rules", {}), entry.get("dimensions", {})
    rules.update({name: rule["sql"] for name, rule in rules.items() if list(rule) == ["sql"]})
    for dimension in dimensions.values():
        dimension["assess"] = {state: ranges[0] for state, ranges in dimension["assess"].items()}
    subjects = {"records": entry}
    if STABILITY in dimensions and dataset.periods is not None:
        subjects["changes"] = {
            "reads": [dataset.name, entry["reads"].pop()],
            "periods": {"from": label(dataset.periods.shift(dataset.periods.first, 1))},
            "rules": {
                rule.check.name: rules.pop(rule.check.name)
                for rule in found.rules
                if rule.dimension == STABILITY
            },
            "dimensions": {STABILITY: dimensions.pop(STABILITY)},
        }
    named = {f"{dataset.name}_{kind}": section for kind, section in subjects.items() if section.get("rules")}
    return {
        (f"{name}_suggested" if same_name(name) in model.subjects else name): subject
        for name, subject in named.items()
    }
