"""However events are split, and wherever a load dies, the facts are those of one clean load."""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mspp_dagster import StorageError
from mspp_dagster.storage.store import Store
from mspp_dagster.templates.copying import template_files
from mspp_dagster.templates.supply_chain import supply_chain_events
from mspp_dagster.warehouse import facts as kernel
from mspp_dagster.warehouse import identity, posting
from mspp_dagster.warehouse.workflow_store import WorkflowStore
from tests.site import REPOSITORY, Site
from tests.warehouse.logs import (
    HEADER,
    LOG,
    as_tuple,
    csv,
    executions_by_hand,
    facts,
    figures,
    report_by_hand,
)

pytestmark = pytest.mark.slow

STEPS = ["start", "start", "complete", "complete", "ate_abort", "suspend"]
LOGS = st.lists(
    st.tuples(st.sampled_from("123"), st.sampled_from("AB"), st.integers(0, 6), st.sampled_from(STEPS)),
    min_size=1,
    max_size=25,
)
FOLLOWED = f"workflows: {{w: {{log: {LOG}, sources: {{live: {{follow: live.csv}}}}}}, clean: {{log: {LOG}}}}}"


class KilledError(BaseException):
    pass


@contextmanager
def dying_at(moment):
    """Before or after a file is kept, amid the transaction, or right after it."""
    moments = itertools.count(1)

    def around(method):
        def call(*arguments, **options):
            for act in (lambda: None, lambda: method(*arguments, **options)):
                act()
                if next(moments) == moment:
                    raise KilledError

        return call

    patched = {name: around(getattr(WorkflowStore, name)) for name in ("keep", "commit", "_replace")}
    with patch.multiple(WorkflowStore, **patched), suppress(KilledError):
        yield


def append(path, text):
    with path.open("a") as file:
        file.write(text)


@settings(max_examples=12)
@given(LOGS, st.lists(st.tuples(st.floats(0, 1), st.integers(1, 24)), max_size=4))
def test_any_split_of_a_log_and_any_death_give_the_facts_of_one_clean_load(log, cuts):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Site(Path(folder))) as site,
        patch.object(posting, "PART", 8),
    ):
        events, text, written = site.model(FOLLOWED).events, csv(log), 0
        for share, moment in sorted(cuts):
            append(site.root / "live.csv", text[written : (written := int(share * len(text)))])
            with dying_at(moment):
                events.poll("w")
        append(site.root / "live.csv", text[written:])
        assert (
            as_tuple(events.load("w"))
            == as_tuple(events.load("clean", site.write("all.csv", text)))
            == report_by_hand(log)
        )
        assert facts(events) == facts(events, "clean")


@settings(max_examples=3)
@given(st.randoms(use_true_random=True))
def test_raw_events_in_any_order_and_any_batches_give_the_facts_of_one_clean_load(chance):
    raw = supply_chain_events(12)
    shuffled = chance.sample(raw, len(raw))
    found = []
    for batches in (
        [raw],
        [shuffled[a:b] for a, b in pairwise([0, *sorted(chance.sample(range(len(raw)), 3)), None])],
    ):
        with tempfile.TemporaryDirectory() as folder, closing(Site(Path(folder))) as site:
            events = site.model(template_files("population")["ordering.yaml"].decode()).events
            for batch in batches:
                with dying_at(chance.randint(1, 40)):
                    events.record("ordering", batch)
                events.record("ordering", batch)
            history = list(
                events.sql(
                    "SELECT * EXCLUDE (instance_key) FROM ordering_purchase_order_history ORDER BY ALL"
                )
            )
            found.append((figures(events.report("ordering")), facts(events, "ordering"), history))
    assert found[0] == found[1]
    assert (found[0][0].instances, found[0][0].rejected) == (12, 0)


@given(LOGS)
def test_the_kernel_and_its_sql_pair_events_as_the_rule_says(log):
    log = sorted(log, key=lambda row: (row[0], row[2]))
    expected = sorted(
        (case, *event)
        for case, own in executions_by_hand(log).items()
        for event in own
        if event[1] is not None and event[2] is not None
    )
    paired = [row for row in log if row[3] != "suspend"]
    columns = (np.array([ord(row[n]) for row in paired], np.uint32) for n in (0, 1))
    partners = kernel.pair(*columns, np.array([row[3] == "start" for row in paired], bool))
    assert expected == sorted(
        (*row[:3], paired[partner][2], "completed" if paired[partner][3] == "complete" else "aborted")
        for row, partner in zip(paired, partners, strict=True)
        if row[3] == "start" and partner >= 0
    )


@settings(max_examples=30)
@given(LOGS)
def test_the_sql_for_other_databases_finds_the_same_executions(log):
    template = (REPOSITORY / "mspp_dagster/warehouse/mappings/templates/executions.sql").read_text()
    sql = template.partition("#}")[2].replace(
        '{{ one_of("lifecycle", ["start", "complete"] + aborts) }}', "lifecycle <> 'suspend'"
    )
    values = ", ".join(str((*row, n)) for n, row in enumerate(sorted(log, key=lambda row: row[2])))
    progress = (
        f"SELECT *, NULL AS resource FROM (VALUES {values}) AS t(instance, task, time, lifecycle, position)"
    )
    found = duckdb.sql(
        f"WITH progress AS ({progress}) SELECT instance, task, started, ended, state FROM ({sql}) "
        "ORDER BY instance, position"
    )
    assert found.fetchall() == [
        (case, *event) for case, own in sorted(executions_by_hand(log).items()) for event in own
    ]


@given(
    *[st.lists(st.tuples(st.sampled_from([1, 2, None]), st.sampled_from("xy")), min_size=1, max_size=8)] * 2,
    st.booleans(),
)
def test_a_large_reload_finds_the_same_new_events_even_if_hashes_collide(offered, stored, collide):
    frames = [pl.DataFrame(rows, {"a": pl.Int64, "b": pl.String}, orient="row") for rows in (offered, stored)]
    hashing = (lambda frame: frame["b"].hash()) if collide else pl.DataFrame.hash_rows
    with patch.object(identity, "_MANY", 0), patch.object(pl.DataFrame, "hash_rows", hashing):
        found = identity.is_new(*frames, ["a", "b"])
    assert found.to_list() == [
        offered[: n + 1].count(row) > stored.count(row) for n, row in enumerate(offered)
    ]


def test_a_killed_process_neither_loses_nor_repeats_an_event(site):
    chance = random.Random(1)
    log = [
        (chance.choice("1234"), chance.choice("AB"), chance.randrange(9), chance.choice(STEPS))
        for _ in range(40)
    ]
    events = site.model(FOLLOWED).events
    site.write("live.csv", HEADER)
    events.poll()
    for number, moment in enumerate((5, 20, 12)):
        append(site.root / "live.csv", csv(log[10 * number : 10 * number + 10]).removeprefix(HEADER))
        command = [sys.executable, "-m", "tests.warehouse.dying", site.root, str(moment)]
        assert subprocess.run(command, cwd=REPOSITORY).returncode == -9
    append(site.root / "live.csv", csv(log[30:]).removeprefix(HEADER))
    assert as_tuple(events.load("w")) == report_by_hand(log)


def test_loads_at_the_same_time_wait_for_each_other(site):
    site.model(FOLLOWED)
    logs = [[("1", "A", second, "complete") for second in range(first, first + 20)] for first in (0, 10, 20)]
    loads = [
        site.spawn("events", "load", "w", site.write(f"{n}.csv", csv(log))) for n, log in enumerate(logs)
    ]
    assert [(load.communicate(), load.returncode)[1] for load in loads] == [0, 0, 0]
    assert site.project.events.report("w").events == 40


def test_a_load_that_slips_past_the_lock_cannot_commit(folder, events):
    late = WorkflowStore(folder.project.session().repository, Store(folder.root), "w")
    events.load("w", folder.write("a.csv", csv([("1", "A", 0, "")])))
    late.offsets["mine"] = 1
    with pytest.raises(StorageError, match="got in between"):
        late.commit()


def test_many_small_loads_leave_few_files(folder, events):
    log = [(str(second % 5), "AB"[second % 2], second, STEPS[second % 6]) for second in range(40)]
    for number, row in enumerate(log[:-1]):
        events.load("w", folder.write("a.csv", csv([row])))
        for path in folder.stored_files() if number > 30 else ():
            os.utime(path, (0, 0))
    assert as_tuple(events.load("w", folder.write("a.csv", csv(log)))) == report_by_hand(log)
    assert len(facts(events)) == sum(len(own) or 1 for own in executions_by_hand(log).values())
    assert len(folder.stored_files()) < 70
    assert json.loads(folder.cli("events", "report", "w", "--json").out)["events"] == 40
