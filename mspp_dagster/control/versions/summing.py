"""What a dataset's concepts say about adding up its rows."""

from mspp_dagster.engines.engine import Engine, Table, explained
from mspp_dagster.engines.sums import Summing
from mspp_dagster.model.definitions import Model
from mspp_dagster.storage.store import Store
from mspp_dagster.work.journal.history import History


def summing_of(model: Model, dataset: str, history: History, store: Store, engine: Engine) -> Summing:
    """Which of a dataset's columns can be summed, which are labels, and the hierarchies of those.

    A column can be summed if it is a measure with the aggregate `sum`.
    """
    profile = model.semantics.profiles.get(dataset) if model.semantics else None
    if profile is None:
        return Summing()
    identifiers = (column for key in profile.keys for column in key.columns)
    labels = frozenset(map(str.lower, [*identifiers, *(stratum.column for stratum in profile.strata)]))
    hierarchies = {
        stratum.column.lower(): _hierarchy_tables(stratum.hierarchy, history, store, engine)
        for stratum in profile.strata
        if stratum.hierarchy
    }
    if not all(hierarchies.values()):  # Without it, nothing tells a total from its parts.
        return Summing(labels=labels)
    columns = frozenset(measure.column.lower() for measure in profile.measures if "sum" in measure.aggregates)
    return Summing(columns, labels, hierarchies)


def _hierarchy_tables(dataset: str, history: History, store: Store, engine: Engine) -> list[Table]:
    """A hierarchy's latest version in each period, since the figures that are compared may be of any."""
    latest = [versions[-1] for versions in history.versions(dataset).values()]
    tables = [Table.of(store, [("", version.content)]) for version in latest if not version.pruned]
    with explained():
        return [
            table
            for table in tables
            if {"member", "parent"} <= set(map(str.lower, engine.columns(engine.select(table))))
        ]
