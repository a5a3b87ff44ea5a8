"""What the linkage items of one command share."""

import json
import threading
from typing import TYPE_CHECKING

from mspp_dagster.model.definitions import Model
from mspp_dagster.model.linkage.pairs import Pair, Pairs
from mspp_dagster.model.periods.period import Period
from mspp_dagster.work.items import Recipe
from mspp_dagster.work.runnable import RunnableItem, RunnableWriters

if TYPE_CHECKING:
    from mspp_dagster.linkage.kernel.computing import Calculator


class LinkageContext:
    """A model's pairs, their recipes, and the one calculator that computes their rates."""

    def __init__(self, model: Model, writers: RunnableWriters, workers: int) -> None:
        self.pairs = Pairs(model)
        self._writers = writers
        self._workers = workers
        self._recipes: dict[Pair, Recipe] = {}
        self._during: dict[Period | None, list[RunnableItem]] = {}
        self._calculator: Calculator | None = None
        self._guard = threading.Lock()

    def writers_during(self, period: Period | None) -> list[RunnableItem]:
        """The items that write the linkable tables during a period.

        When the pairs of a period wait for all of these, they run together and share what they read.
        """
        if period not in self._during:
            tables = (name for name, profile in self.pairs.semantics.profiles.items() if profile.keys)
            collections = (collection for name in tables for collection in self.pairs.during(name, period))
            self._during[period] = list(filter(None, map(self._writers, collections))) if period else []
        return self._during[period]

    def recipe(self, pair: Pair) -> Recipe:
        """A pair's recipe, which is the same in every period."""
        if pair not in self._recipes:
            self._recipes[pair] = recipe_of(self.pairs, pair)
        return self._recipes[pair]

    def calculator(self) -> "Calculator":
        """The calculator that all threads share, made when it is first needed."""
        with self._guard:
            if self._calculator is None:
                from mspp_dagster.linkage.kernel.computing import Calculator

                self._calculator = Calculator(self.pairs, self._workers)
            return self._calculator


def recipe_of(pairs: Pairs, pair: Pair) -> Recipe:
    """What decides a pair's rates, such as its links, strata and measures."""
    profiles, datasets = pairs.semantics.profiles, pairs.model.datasets
    tables = dict.fromkeys(key.dataset for link in pair.links for key in (*link.left, *link.right))
    optional = {name: sorted(datasets[name].optional_columns & profiles[name].tagged) for name in tables}
    parts = {
        "links": pair.links,
        "strata": pair.strata if pair.is_of_table else pair.strata and pair.strata_by_table,
        "measures": pair.measures,
        "times": {name: profiles[name].timing for name in tables if profiles[name].timing.columns},
        "optional columns": {name: columns for name, columns in optional.items() if columns},
    }
    return Recipe({name: json.dumps(part) for name, part in parts.items() if part})
