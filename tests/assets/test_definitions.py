import subprocess
import sys
from datetime import UTC, datetime, timedelta
from textwrap import dedent

import dagster as dg
import pytest
import time_machine

from mspp_dagster import MsppResource, build_definitions
from mspp_dagster.model.periods.period import FREQUENCIES
from mspp_dagster.resources.periods import collection_of, partition_of
from tests.platform import build_chain


def graph(platform):
    dg.Definitions.validate_loadable(platform.defs)
    return platform.defs.resolve_asset_graph()


def test_the_demo_has_this_asset_graph(folder, platform):
    assert folder.cli("demo", ".", "--no-serve").code == 0
    shown = {
        node.key.path[0]: (
            node.group_name,
            sorted(key.path[0] for key in node.parent_keys),
            sorted(key.name for key in node.check_keys if key.name not in ("timeliness", "requirements")),
            node.automation_condition is not None,
        )
        for node in graph(platform).asset_nodes
    }
    assert shown == {
        "regions": ("sources", [], [], True),
        "opening": ("sources", [], [], True),
        "births": (
            "sources",
            [],
            [
                "birth_records__accuracy",
                "birth_records__completeness",
                "birth_records__completeness__publication",
                "completeness",
                "overdue",
            ],
            True,
        ),
        "deaths": (
            "sources",
            [],
            ["death_records__accuracy", "deaths_in_register__coverage", "overdue"],
            True,
        ),
        "persons": ("sources", [], [], True),
        "macroregions": ("sources", [], [], True),
        "mspp": ("linkage", ["deaths", "macroregions", "migrations", "persons"], [], False),
        "workflows": ("process_warehouse", [], [], False),
        "migrations": ("sources", [], ["overdue"], False),
        "balance": (
            "population",
            ["balance", "births", "deaths", "migrations", "opening"],
            ["acceptance", "balance_moves__consistency", "overdue"],
            True,
        ),
        "birth_rates": ("indicators", ["balance", "births"], [], True),
        "death_rates": ("indicators", ["balance", "deaths"], [], True),
        "migration_rates": ("indicators", ["balance", "migrations"], [], True),
    }


def test_an_asset_carries_its_owners_freshness_and_code_version(folder, platform):
    build_chain(folder)
    flow, total = (graph(platform).get(dg.AssetKey(name)) for name in ("flow", "total"))
    assert (list(total.owners), total.description.startswith("Razem")) == (["owner@example.org"], True)
    assert flow.freshness_policy.fail_window.to_timedelta() == timedelta(days=92 + 20)
    folder.edit("+ 0", "+ 1")
    edited = graph(platform)
    assert (edited.get(flow.key).code_version, edited.get(total.key).code_version != total.code_version) == (
        flow.code_version,
        True,
    )


@pytest.mark.parametrize("frequency", FREQUENCIES)
@pytest.mark.parametrize("to", [None, "current+1", "2021", "2024"])
def test_partitions_are_the_models_periods_also_as_time_passes(folder, platform, frequency, to):
    periods = f"{{frequency: {frequency}, from: 2020" + (f", to: {to}}}" if to else "}")
    project = folder.model(
        f"periods: {periods}\ndatasets: {{a: {{file: '{{period}}'}}}}", timezone="Europe/Warsaw"
    )
    with time_machine.travel(datetime(2022, 12, 31, 22, 30, tzinfo=UTC)):
        partitions = graph(platform).get(dg.AssetKey("a")).partitions_def
    for moment in (datetime(2022, 12, 31, 22, 30, tzinfo=UTC), datetime(2022, 12, 31, 23, 30, tzinfo=UTC)):
        with time_machine.travel(moment):
            keys, dataset = partitions.get_partition_keys(), project.model().datasets["a"]
            collections = [collection_of(dataset, key) for key in keys]
            assert [collection.period for collection in collections] == [
                row.period for row in project.status()
            ]
            assert list(map(partition_of, collections)) == keys


@pytest.mark.parametrize(
    ("reader", "source", "read", "partition", "expected"),
    [
        ("month", "month", "s@-2..0", "2021-03", ["2021-01", "2021-02", "2021-03"]),
        ("quarter", "month", "s", "2021-04", ["2021-04", "2021-05", "2021-06"]),
        ("quarter", "month", "s@-1", "2021-04", ["2021-01", "2021-02", "2021-03"]),
        ("month", "year", "s", "2021-12", ["2021"]),
        ("month", "year", "s@year-1", "2021-01", ["2020"]),
        ("month", "year", "s@year-1", "2021-12", ["2020"]),
        ("month", "week", "s", "2021-02", [f"2021-W0{week}-1" for week in (5, 6, 7, 8)]),
        ("quarter", "quarter", "s@ytd", "2021-10", ["2021-01", "2021-04", "2021-07", "2021-10"]),
        # One fixed window must hold last year's last quarter, whichever quarter reads it.
        ("quarter", "quarter", "s@year-1.last", "2021-10", ["2020-10", "2021-01", "2021-04", "2021-07"]),
    ],
)
def test_a_read_maps_to_these_partitions(folder, platform, reader, source, read, partition, expected):
    folder.model(f"""
        datasets:
          s: {{periods: {{frequency: {source}, from: 2019, to: 2022}}, file: "{{period}}"}}
          r: {{periods: {{frequency: {reader}, from: 2021, to: 2021}}}}
        processes: {{make: {{reads: {read}, writes: r, sql: FROM s}}}}
    """)
    mapped = graph(platform).get_parent_partition_keys_for_child(
        partition, dg.AssetKey("s"), dg.AssetKey("r")
    )
    assert list(mapped.partitions_subset.get_partition_keys()) == expected


def test_a_lagged_edge_that_would_close_a_cycle_is_shown_as_metadata(folder, platform):
    folder.model("""
        periods: {from: 2020, to: 2022}
        datasets: {opening: {}, closing: {}}
        processes:
          seed: {periods: {to: 2020}, writes: opening, sql: SELECT 1 AS n}
          open: {periods: {from: 2021}, reads: closing@-1, writes: opening, sql: FROM closing}
          close: {reads: opening, writes: closing, sql: FROM opening}
    """)
    opening = graph(platform).get(dg.AssetKey("opening"))
    assert (opening.parent_keys, opening.child_keys) == (set(), {dg.AssetKey("closing")})
    assert "closing@-1" in opening.metadata["reads not drawn, as they would close a cycle"]


@pytest.mark.parametrize("name", ["output", "class", "context"])
def test_a_name_that_dagster_reserves_can_be_used(folder, platform, name):
    folder.model(f"""
        name: Ludność 2020
        datasets: {{{name}: {{}}, copy: {{}}}}
        processes:
          make: {{writes: {name}, sql: SELECT 1 AS n}}
          copy: {{reads: {name} as source, writes: copy, sql: FROM source}}
        schedules: {{{name}: {{cron: "*/5 6-18 l jan,jul mon-fri"}}}}
    """)
    graph(platform)
    assert platform.materialize([name, "copy"]).success
    assert folder.rows("copy") == [(1,)]


def test_a_model_above_the_limit_of_one_sensor_is_shared_among_several(folder, platform):
    names = [f"d{number}" for number in range(510)]
    folder.model("datasets:\n" + "".join(f"  {name}: {{file: {name}.csv}}\n" for name in names), quiet="0s")
    for name in ("d3", "d505"):
        folder.write(f"{name}.csv", "n\n1\n")
    defs, requested = platform.defs, []
    for sensor in ("mspp_automation", "mspp_automation_2"):
        with dg.build_sensor_context(platform.instance, definitions=defs) as context:
            requests = defs.resolve_sensor_def(sensor).evaluate_tick(context).run_requests
        requested.append([key.path[0] for request in requests for key in request.asset_selection])
    assert requested == [["d3"], ["d505"]]


def test_a_team_merges_it_with_assets_of_its_own_on_both_sides(folder, platform):
    project = build_chain(folder)
    mspp_defs = build_definitions(folder.root, upstream={"flow": ["extract"]})
    quarters = mspp_defs.resolve_asset_graph().get(dg.AssetKey("flow")).partitions_def
    seen = []

    @dg.asset(partitions_def=quarters)
    def extract(context: dg.AssetExecutionContext, mspp: MsppResource) -> None:
        folder.write(f"flow_{mspp.period('flow', context.partition_key)}.csv", "n\n6\n")

    @dg.asset(partitions_def=quarters, deps=["total"])
    def dashboard(context: dg.AssetExecutionContext, mspp: MsppResource) -> None:
        seen.append(mspp.read("total", context.partition_key)["n"].tolist())

    defs = dg.Definitions.merge(
        dg.Definitions(assets=[extract, dashboard], executor=dg.in_process_executor), mspp_defs
    )
    dg.Definitions.validate_loadable(defs)
    assert platform.materialize("*dashboard", "2014-04", defs).success
    assert seen == [[10]]

    folder.write("flow_2014-Q2.csv", "n\n7\n")
    project.run("load_flow")
    assert (platform.materialize("dashboard", "2014-04", defs).success, seen) == (False, [[10]])


def test_the_module_opens_its_project_only_when_dagster_looks_for_the_definitions(folder, monkeypatch):
    build_chain(folder)
    monkeypatch.setenv("MSPP_PROJECT", str(folder.root / "no-such-project"))
    script = """
        import os, sys
        from dagster._core.workspace.autodiscovery import loadable_targets_from_python_module
        from mspp_dagster.definitions import build_definitions

        os.environ["MSPP_PROJECT"] = sys.argv[1]
        [target] = loadable_targets_from_python_module("mspp_dagster.definitions", None)
        from mspp_dagster.definitions import defs

        print(target.attribute, target.target_definition is defs, defs.resolve_assets_def("total").key.path)
    """
    done = subprocess.run([sys.executable, "-c", dedent(script), folder.root], capture_output=True, text=True)
    assert done.stdout == "defs True ['total']\n", done.stderr
