"""The peer of `catch_up`: a chain of plain assets that do no work, each with `eager()`."""

import dagster as dg

STEPS = 20
MONTHLY = dg.MonthlyPartitionsDefinition("2010-01-01", end_date="2020-01-01")


def step(number: int) -> dg.AssetsDefinition:
    eager = dg.AutomationCondition.eager()
    options = {"deps": [f"d{number - 1}"], "partitions_def": MONTHLY, "automation_condition": eager}
    return dg.asset(name=f"d{number}", **options)(lambda: None)


defs = dg.Definitions(
    assets=[dg.AssetSpec("d0", partitions_def=MONTHLY), *map(step, range(1, STEPS + 1))],
    sensors=[
        # As often as the daemon can tick. Its default is every 30 seconds.
        dg.AutomationConditionSensorDefinition(
            "eager", target="*", minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING
        )
    ],
    executor=dg.in_process_executor,
)
