"""Random models and random histories, against the naive oracle."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.site import Site, names
from tests.work.due.oracle import MONTHS, Node, Oracle

pytestmark = pytest.mark.slow

PERIODS = {"month": {}, "quarter": {"frequency": "quarter"}, "none": "none"}
MANUAL = {
    "accept": ({}, "accepted"),
    "archive": ({"acceptance": ["accepted"]}, "archival"),
    "reopen": ({"acceptance": ["archival"]}, "none"),
}
choice = st.integers(0, 60)


@st.composite
def graphs(draw):
    nodes = []
    for index in range(draw(st.integers(3, 6))):
        node = Node(f"d{index}", draw(st.sampled_from(["month", "month", "month", "quarter", "none"])))
        if index and draw(st.integers(0, 3)):
            earlier = st.sampled_from([other.name for other in reversed(nodes)])
            node.reads = draw(st.lists(earlier, min_size=1, max_size=2, unique=True))
            node.gated = draw(st.integers(0, 3)) == 3
            node.pinned = draw(st.integers(0, 2)) == 0
        else:
            node.external = draw(st.integers(0, 3)) == 3
        nodes.append(node)
    # A lag on a later dataset is safe only while no roll-up lets January depend on March.
    all_monthly = all(node.frequency == "month" or not node.reads for node in nodes)
    for index, node in enumerate(nodes):
        if node.reads and node.frequency == "month":
            monthly = [
                candidate.name
                for candidate in (nodes if all_monthly else nodes[: index + 1])
                if candidate.frequency == "month"
            ]
            node.lags = draw(st.lists(st.sampled_from(monthly), max_size=1))
            node.pinned &= node.reads[-1] not in node.lags
    return nodes


def model_of(nodes):
    datasets, processes = {}, {}
    for node in nodes:
        name = node.name
        datasets[name] = {"periods": PERIODS[node.frequency]}
        for verb, (requires, value) in MANUAL.items():
            rules = {"requires": {name: requires}, "sets": {name: {"acceptance": value}}}
            processes[f"{verb}_{name}"] = {"kind": "virtual", **rules}
        if not node.reads:
            datasets[name]["file"] = name + ("" if node.frequency == "none" else "_{period}") + ".csv"
            datasets[name] |= {"columns": {"k": "integer", "n": "integer"}, "key": "k"}
            if node.external:
                processes[f"collect_{name}"] = {"kind": "external", "writes": [name]}
        elif node.lags:
            processes[f"make_{name}"] = process_of(node, []) | {"periods": {"to": MONTHS[0]}}
            processes[f"carry_{name}"] = process_of(node, node.lags) | {"periods": {"from": MONTHS[1]}}
        else:
            processes[f"make_{name}"] = process_of(node, [])
    periods = {"frequency": "month", "from": MONTHS[0], "to": MONTHS[-1]}
    sections = {"periods": periods, "datasets": datasets, "processes": processes}
    return "\n".join(f"{key}: {json.dumps(value)}" for key, value in sections.items())


def process_of(node, lags):
    tables = [*node.reads, *(f"last_{name}" for name in lags)]
    total = " + ".join(f"(SELECT coalesce(sum(n), 0) FROM {table})" for table in tables)
    value = "error('broken')" if node.broken else f"({total} + {node.constant}) % 3"
    return {
        "reads": [
            *node.reads[:-1],
            node.reads[-1] + " pinned" * node.pinned,
            *(f"{name}@-1 as last_{name}" for name in lags),
        ],
        "requires": {node.reads[0]: {"acceptance": ["accepted", "archival"]}} if node.gated else {},
        "writes": [node.name],
        "sql": f"SELECT {value} AS n -- {node.constant} {node.comment}",
    }


class Production(RuleBasedStateMachine):
    def __init__(self, database, done):
        super().__init__()
        self.done = done
        self.folder = tempfile.TemporaryDirectory()
        self.site = Site(Path(self.folder.name), database)
        self.read = {}

    def teardown(self):
        self.site.close()
        self.folder.cleanup()

    def pick(self, index, suits=lambda node, key: True):
        keys = [key for key in self.oracle.keys if suits(self.oracle.nodes[key[0]], key)]
        return keys[index % len(keys)] if keys else None

    def process(self, key):
        return self.oracle.nodes[key[0]].process(key[1])

    def runs(self, keys):
        return sorted(f"{self.process(key)} {key[1] or ''}".strip() for key in keys)

    def file(self, key):
        return self.site.root / ("_".join(filter(None, key)) + ".csv")

    @initialize(nodes=graphs(), missing=st.sets(st.integers(0, 9), min_size=1, max_size=2))
    def describe(self, nodes, missing):
        self.oracle = Oracle(nodes)
        self.project = self.site.model(model_of(nodes))
        for place, key in enumerate(self.oracle.keys):
            if not self.oracle.nodes[key[0]].reads and (
                place not in missing or self.oracle.nodes[key[0]].external
            ):
                self.put(key, 1)
                if self.oracle.nodes[key[0]].external:
                    self.collect(key, "start")
                    self.collect(key, "finish")
        self.update(None)

    def put(self, key, value):
        self.file(key).write_text(f"k,n\n1,{value}\n")
        self.oracle.files[key] = value

    @rule(index=choice, value=st.integers(0, 4))
    def redeliver(self, index, value):
        self.put(self.pick(index, lambda node, key: not node.reads), value)

    def at_once(self, key, report):
        """These verbs build their own collection, if that is due and allowed."""
        oracle = self.oracle
        by_hand = oracle.nodes[key[0]].external and not oracle.only_corrected(key)
        runs = oracle.edited(key) and oracle.may_run(key) and key not in oracle.open and not by_hand
        assert len(report.failed if oracle.fails(key) else report.ran) == runs
        if runs and not oracle.fails(key):
            oracle.build(key)

    @rule(index=choice)
    def skip(self, index):
        oracle = self.oracle
        if key := self.pick(index, lambda node, key: not node.reads and not oracle.recipe(key)):
            oracle.skipped.add(key)
            self.done["skip"] += 1
            self.at_once(key, self.project.skip(*key, reason="Nothing will come"))

    @rule(index=choice, value=st.integers(0, 4))
    def correct(self, index, value):
        oracle = self.oracle

        def suits(node, key):
            has_value = (
                not node.reads and key in oracle.builds and oracle.builds[key].value not in (None, value)
            )
            return (
                has_value
                and not oracle.archival(key)
                and key not in oracle.corrections
                and not oracle.edited(key)
            )

        if key := self.pick(index, suits):
            done = self.project.correct(*key, key={"k": 1}, values={"n": value}, reason="Checked")
            oracle.corrections[key] = done.corrections[0].id, (oracle.builds[key].value, value), value
            self.at_once(key, done.report)
            self.done["correct"] += 1

    @rule(index=choice)
    def withdraw(self, index):
        oracle = self.oracle
        if key := self.pick(
            index,
            lambda node, key: (
                key in oracle.corrections and not oracle.archival(key) and key not in oracle.open
            ),
        ):
            self.at_once(key, self.project.withdraw(oracle.corrections.pop(key)[0], reason="Mistaken").report)

    @rule(index=choice, value=st.integers(2, 4), repins=st.booleans())
    def move_past_a_pin(self, index, value, repins):
        oracle = self.oracle
        if reader := self.pick(index, lambda node, key: oracle.pins(key)):
            source = next(iter(oracle.pins(reader)))
            while oracle.sources(source):
                source = oracle.sources(source)[0]
            self.put(source, value)
            self.update(None)
        if repins:
            self.repin(index)

    def repin(self, index):
        oracle = self.oracle
        if key := self.pick(index, lambda node, key: oracle.passed_pin(key) and not oracle.archival(key)):
            assert self.project.repin(*key)
            oracle.builds[key].repinned = True
            self.done["repin"] += 1

    @rule()
    def trial(self):
        """The invariant then shows that it kept nothing."""
        moves = self.project.trial().moves
        found = {
            (move.dataset, move.period): {row["column"]: row["after"] for row in move.totals}["n"]
            for move in moves
        }
        assert found == self.oracle.trial()
        self.done["trial"] += bool(found)

    @rule(index=choice)
    def remove_a_file(self, index):
        key = self.pick(index, lambda node, key: not node.reads)
        self.file(key).unlink(missing_ok=True)
        self.oracle.files.pop(key, None)

    @rule(index=choice, constant=st.integers(0, 3), comment=st.integers(0, 1), broken=st.integers(0, 3))
    def edit(self, index, constant, comment, broken):
        if key := self.pick(index, lambda node, key: node.reads):
            node = self.oracle.nodes[key[0]]
            node.constant, node.comment, node.broken = constant, comment, broken == 3
            self.site.model(model_of(self.oracle.nodes.values()))

    @rule(index=st.none() | choice)
    def update(self, index):
        key = None if index is None else self.pick(index)
        report = self.project.update(key[0], period=key[1]) if key else self.project.update()
        ran, failed = self.oracle.update([key] if key else self.oracle.keys)
        assert names(report.ran) == self.runs(ran), "it ran something needlessly, or left something out"
        assert names(report.failed) == self.runs(failed)

    @rule(index=choice, force=st.booleans())
    def run(self, index, force):
        if key := self.pick(index, lambda node, key: not node.external):
            oracle = self.oracle
            needs_file = (
                force and not oracle.nodes[key[0]].reads and oracle.recipe(key) and key not in oracle.files
            )
            runs = oracle.may_run(key) and not needs_file and (force or oracle.timeliness(key) != "current")
            report = self.project.run(self.process(key), key[1], force=force)
            assert len(report.failed if oracle.fails(key) else report.ran) == runs
            if report.ran:
                oracle.build(key)

    @rule(index=choice, verbs=st.sampled_from([["accept"], ["accept", "archive"], ["archive"], ["reopen"]]))
    def approve(self, index, verbs):
        key = self.pick(index)
        for verb in verbs:
            requires, value = MANUAL[verb]
            allowed = self.oracle.timeliness(key) == "current" and self.oracle.builds[
                key
            ].acceptance in requires.get("acceptance", ["none", "accepted"])
            assert bool(self.project.run(f"{verb}_{key[0]}", key[1]).ran) == allowed
            if allowed:
                self.oracle.builds[key].acceptance = value

    @rule(index=choice, verb=st.sampled_from(["start", "finish", "cancel"]))
    def work_outside(self, index, verb):
        if key := self.pick(index, lambda node, key: node.external):
            self.collect(key, verb)

    def collect(self, key, verb):
        oracle = self.oracle
        allowed = {
            "start": key not in oracle.open and not oracle.archival(key),
            "finish": key in oracle.open and key in oracle.files and not oracle.in_conflict(key),
            "cancel": key in oracle.open,
        }[verb]
        assert bool(getattr(self.project, verb)(self.process(key), key[1]).ran) == allowed
        if allowed:
            oracle.open ^= {key}
            if verb == "finish":
                oracle.build(key)

    @invariant()
    def the_board_agrees(self):
        oracle = self.oracle
        for row in self.project.status():
            key = row.dataset, row.period
            build = oracle.builds.get(key)
            assert row.timeliness == oracle.timeliness(key), key
            assert (row.version, row.acceptance) == (
                (build.version, build.acceptance) if build else (None, "none")
            )
            assert row.held_back == (
                (oracle.archival(key) and oracle.is_stale(key)) or oracle.passed_pin(key)
            )
            if build:
                if (key, row.version) not in self.read:
                    self.read[key, row.version] = next((record[-1] for record in self.site.rows(*key)), None)
                stored = self.read[key, row.version]
                assert stored == build.value
                assert row.timeliness != "current" or stored == oracle.from_scratch(key), "stale, yet current"


def check(new_database, examples):
    terms = settings(max_examples=examples, stateful_step_count=25, suppress_health_check=list(HealthCheck))
    done = Counter()
    run_state_machine_as_test(lambda: Production(new_database(), done), settings=terms)
    return done


def test_random_histories_agree_with_the_oracle_on_sqlite():
    done = check(lambda: None, 40)
    assert min(done[verb] for verb in ("skip", "correct", "repin", "trial")) >= 2, done


def test_random_histories_agree_with_the_oracle_on_postgresql(postgres):
    check(postgres.new_database, 10)
