"""A naive account of process control, written from the documentation and sharing no code with it.

Every collection holds one number. A derived one is (the sum of its sources + a constant) modulo a
small number, so that many corrections leave results unchanged.
"""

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


class Oracle:
    def __init__(self, nodes):
        self.nodes = {node.name: node for node in nodes}
        self.keys = [(node.name, period) for node in nodes for period in node.periods]
        self.files = {}
        self.builds = {}
        self.open = set()

    def taken(self, key, source):
        same = self.nodes[key[0]].frequency == self.nodes[source].frequency
        return [(source, period) for period in ([key[1]] if same else self.nodes[source].periods)]

    def sources(self, key):
        node = self.nodes[key[0]]
        found = [one for source in node.reads for one in self.taken(key, source)]
        if node.lags and key[1] != MONTHS[0]:
            found += [(source, MONTHS[MONTHS.index(key[1]) - 1]) for source in node.lags]
        return found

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
        return (
            (sum(map(value_of, self.sources(key))) + node.constant) % 3 if node.reads else self.recipe(key)[0]
        )

    def from_scratch(self, key):
        """What building everything again would give, archival collections excepted."""
        return self.builds[key].value if self.archival(key) else self.formula(key, self.from_scratch)

    def sources_moved(self, key):
        used = self.builds[key].sources if key in self.builds else {}
        return any(self.builds[source].version != version for source, version in used.items())

    def edited(self, key):
        return key not in self.builds or self.builds[key].recipe != self.recipe(key)

    def upstream(self, key):
        for source in self.sources(key):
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
        if key in self.open or any(self.edited(one) or one in self.open for one in self.upstream(key)):
            return "probably_out_of_date"
        return "current"

    def may_run(self, key):
        node = self.nodes[key[0]]
        gates = self.taken(key, node.reads[0]) if node.gated else []
        return (
            not self.archival(key)
            and bool(node.reads or key in self.files)
            and all(self.timeliness(source) == "current" for source in self.sources(key))
            and all(self.builds[gate].acceptance != "none" for gate in gates)
        )

    def build(self, key):
        value = self.formula(key, lambda source: self.builds[source].value)
        sources = {source: self.builds[source].version for source in self.sources(key)}
        old = self.builds.get(key)
        if old and old.value == value:
            self.builds[key] = Build(value, old.version, self.recipe(key), sources, old.acceptance)
        else:
            self.builds[key] = Build(value, old.version + 1 if old else 1, self.recipe(key), sources)

    def update(self, wanted):
        """The collections that must run, and those that must fail."""
        scope = {one for key in wanted if not self.archival(key) for one in (key, *self.upstream(key))}
        ran, failed = [], []
        while due := [
            key
            for key in self.keys
            if key in scope
            and key not in failed
            and not self.nodes[key[0]].external
            and (self.edited(key) or self.sources_moved(key))
            and self.may_run(key)
        ]:
            (failed if self.nodes[due[0][0]].broken else ran).append(due[0])
            if due[0] in ran:
                self.build(due[0])
        return ran, failed
