import dagster as dg

from mspp_dagster.assets.linkage import KEY
from tests.linkage.bank import LOANS, bank, overall


def test_the_asset_computes_what_is_due_and_shows_the_protected_view(folder, platform):
    project = bank(folder, "linkage: {minimum_identifiers: 2}\nsettings: {quiet: 0s}")
    for name in ("loans", "entities", "regions"):
        project.run(f"load_{name}")
    defs = platform.defs
    assert defs.resolve_asset_graph().get(KEY).parent_keys == set(
        map(dg.AssetKey, ("loans", "entities", "regions"))
    )
    (event,) = platform.materialize([KEY], defs=defs).get_asset_materialization_events()
    metadata = event.materialization.metadata
    assert overall(project.linkage.report("loans")) == [(3, 2), (3, 2), (3, 1)]
    assert (
        metadata["not current"].value,
        {record.data["rate"] for record in metadata["latest rates"].records},
    ) == (0, {None})

    folder.write("loans_2024-01.csv", LOANS + "Z,DE,1\n")
    assert [run.success for run in platform.tick("mspp_deliveries")] == [True]
    assert overall(project.linkage.report("loans", period="2024-01")) == [(4, 3)]


def test_the_sensor_shows_rates_from_elsewhere_once_and_says_when_they_are_stale(folder, platform):
    project, cursors = bank(folder), [None]
    defs = platform.defs

    def tick():
        options = {"cursor": cursors[-1], "definitions": defs, "resources": defs.resources}
        with dg.build_sensor_context(platform.instance, **options) as context:
            result = defs.resolve_sensor_def("mspp_linkage").evaluate_tick(context)
        cursors.append(result.cursor)
        for event in result.asset_events:
            platform.instance.report_runless_asset_event(event)
        return [(type(event), event.metadata["not current"].value) for event in result.asset_events]

    assert tick() == []
    project.update()
    assert (tick(), tick()) == ([(dg.AssetMaterialization, 0)], [])
    folder.write("loans_2024-01.csv", LOANS + "Z,DE,1\n")
    assert tick() == [(dg.AssetObservation, 2)]
    project.update()
    assert tick() == [(dg.AssetMaterialization, 0)]
