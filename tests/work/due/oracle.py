"""A naive account of process control, written from the documentation and sharing no code with it.

Every collection holds one number. A derived one is (the sum of its sources + a constant) modulo a
small number, so that many corrections leave results unchanged.
"""

from copy import deepcopy
from dataclasses import dataclass, field

MONTHS = ["2020-01", "2020-02", "2020-03"]
PERIODS = {"month": MONTHS, "quarter": ["2020-Q1"], "none": [None]}


@dataclass
class Node:
    name: str
    frequency: str
    reads: list = field(default_factory=list)
    """Earlier nodes. Without any, this one is a delivered file."""
    lags: list = field(default_factory=list)
    """Monthly nodes, later ones and itself too, whose previous month it reads."""
    gated: bool = False
    """Whether it needs its first source accepted."""
    pinned: bool = False
    """Whether it pins its last source."""
    external: bool = False
    constant: int = 0
    comment: int = 0
    broken: bool = False

    @property
    def periods(self):
        return PERIODS[self.frequency]

    def process(self, period):
        if not self.reads:
            return f"collect_{self.name}" if self.external else f"load_{self.name}"
        return f"carry_{self.name}" if self.lags and period != MONTHS[0] else f"make_{self.name}"


@dataclass
class Build:
    value: int
    version: int
    recipe: tuple
    sources: dict
    acceptance: str = "none"
    corrections: tuple = ()
    repinned: bool = False


class Oracle:
    def __init__(self, nodes):
        self.nodes = {node.name: node for node in nodes}
        self.keys = [(node.name, period) for node in nodes for period in node.periods]
        self.files = {}
        self.builds = {}
        self.open = set()
        self.values = {}
        """Of every version."""
        self.skipped = set()
        self.corrections = {}
        """For a collection, the number of its correction, the values that it expects, and its new value."""

    def taken(self, key, source):
        same = self.nodes[key[0]].frequency == self.nodes[source].frequency
        return [(source, period) for period in ([key[1]] if same else self.nodes[source].periods)]

    def sources(self, key):
        node = self.nodes[key[0]]
        found = [collection for source in node.reads for collection in self.taken(key, source)]
        if node.lags and key[1] != MONTHS[0]:
            found += [(source, MONTHS[MONTHS.index(key[1]) - 1]) for source in node.lags]
        return found

    def pins(self, key):
        node, build = self.nodes[key[0]], self.builds.get(key)
        if not node.pinned or not build or build.repinned:
            return {}
        return {source: version for source, version in build.sources.items() if source[0] == node.reads[-1]}

    def followed(self, key):
        return [source for source in self.sources(key) if source not in self.pins(key)]

    def passed_pin(self, key):
        return any(self.builds[source].version != version for source, version in self.pins(key).items())

    def delivered(self, key):
        """None for a skipped period, which counts as zero."""
        return self.recipe(key)[0] if self.recipe(key) else None

    def in_conflict(self, key):
        return key in self.corrections and self.delivered(key) not in self.corrections[key][1]

    def fails(self, key):
        return self.nodes[key[0]].broken or self.in_conflict(key)

    def recipe(self, key):
        node = self.nodes[key[0]]
        if node.reads:
            return node.constant, node.comment, node.broken
        return (
            (self.files[key],) if key in self.files else self.builds[key].recipe if key in self.builds else ()
        )

    def archival(self, key):
        return key in self.builds and self.builds[key].acceptance == "archival"

    def formula(self, key, value_of):
        node = self.nodes[key[0]]
        if not node.reads:
            return self.corrections[key][2] if key in self.corrections else self.delivered(key)
        values = [*map(value_of, self.followed(key)), *map(self.values.get, self.pins(key).items())]
        return (sum(filter(None, values)) + node.constant) % 3

    def from_scratch(self, key):
        """What building everything again would give, archival collections excepted."""
        return self.builds[key].value if self.archival(key) else self.formula(key, self.from_scratch)

    def sources_moved(self, key):
        used = self.builds[key].sources if key in self.builds else {}
        return any(
            self.builds[source].version != version
            for source, version in used.items()
            if source not in self.pins(key)
        )

    def edited(self, key):
        build = self.builds.get(key)
        return not build or (build.recipe, build.corrections) != (
            self.recipe(key),
            self.corrections.get(key, ()),
        )

    def only_corrected(self, key):
        return self.edited(key) and key in self.builds and self.builds[key].recipe == self.recipe(key)

    def upstream(self, key):
        for source in self.followed(key):
            if not self.archival(source):
                yield source
                yield from self.upstream(source)

    def is_stale(self, key):
        return self.edited(key) or any(map(self.sources_moved, [key, *self.upstream(key)]))

    def timeliness(self, key):
        if self.archival(key):
            return "current"
        if self.is_stale(key):
            return "out_of_date"
        if key in self.open or any(
            self.edited(collection) or collection in self.open for collection in self.upstream(key)
        ):
            return "probably_out_of_date"
        return "current"

    def may_run(self, key):
        node = self.nodes[key[0]]
        gates = (
            [
                collection
                for collection in self.taken(key, node.reads[0])
                if node.gated and collection not in self.pins(key)
            ]
            if node.reads
            else []
        )
        return (
            not self.archival(key)
            and bool(
                node.reads
                or key in self.files
                or self.only_corrected(key)
                or (key in self.skipped and not self.recipe(key))
            )
            and all(self.timeliness(source) == "current" for source in self.followed(key))
            and all(self.builds[gate].acceptance != "none" for gate in gates)
        )

    def build(self, key):
        value = self.formula(key, lambda source: self.builds[source].value)
        sources = {source: self.builds[source].version for source in self.sources(key)} | self.pins(key)
        old, corrections = self.builds.get(key), self.corrections.get(key, ())
        if old and old.value == value:
            self.builds[key] = Build(
                value, old.version, self.recipe(key), sources, old.acceptance, corrections
            )
        else:
            self.builds[key] = Build(
                value, old.version + 1 if old else 1, self.recipe(key), sources, "none", corrections
            )
        self.values[key, self.builds[key].version] = value

    def trial(self):
        """What would change, and to what, if everything were approved and collected."""
        aside = deepcopy(self)
        aside.open = set()
        for node in aside.nodes.values():
            node.gated = node.external = False
        aside.update(aside.keys)
        return {
            key: new.value
            for key, new in aside.builds.items()
            if key not in self.builds or new.version != self.builds[key].version
        }

    def update(self, wanted):
        """The collections that must run, and those that must fail."""
        scope = {
            collection
            for key in wanted
            if not self.archival(key)
            for collection in (key, *self.upstream(key))
        }
        ran, failed = [], []
        while due := [
            key
            for key in self.keys
            if key in scope
            and key not in failed
            and (not self.nodes[key[0]].external or (self.only_corrected(key) and key not in self.open))
            and (self.edited(key) or self.sources_moved(key))
            and self.may_run(key)
        ]:
            (failed if self.fails(due[0]) else ran).append(due[0])
            if due[0] in ran:
                self.build(due[0])
        return ran, failed
