"""The peers of `catch_up`: a chain of plain assets that do no work."""

import dagster as dg

STEPS = 20
MONTHLY = dg.MonthlyPartitionsDefinition("2010-01-01", end_date="2020-01-01")


def chain(condition: dg.AutomationCondition) -> dg.Definitions:
    def step(number: int) -> dg.AssetsDefinition:
        options = {"deps": [f"d{number - 1}"], "partitions_def": MONTHLY, "automation_condition": condition}
        return dg.asset(name=f"d{number}", **options)(lambda: None)

    # As often as the daemon can tick. Its default is every 30 seconds.
    sensor = dg.AutomationConditionSensorDefinition(
        "automation",
        target=dg.AssetSelection.all(),
        minimum_interval_seconds=1,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    assets = [dg.AssetSpec("d0", partitions_def=MONTHLY), *map(step, range(1, STEPS + 1))]
    return dg.Definitions(assets, sensors=[sensor], executor=dg.in_process_executor)


# Each step waits for its source's result, as any condition must that stops at unchanged data.
hop_by_hop = chain(dg.AutomationCondition.any_deps_match(dg.AutomationCondition.newly_updated()))
# This one launches the whole chain at once, changed or not, and for the latest period only.
eager = chain(dg.AutomationCondition.eager())
