"""A check that changes statuses by its result value."""

from mspp_dagster import Context, Result


def every_region_reported(ctx: Context) -> Result:
    silent = set(ctx.read("regions")["region"]) - set(ctx.read("births")["region"])
    if silent:
        ctx.log(f"No births were reported from {', '.join(sorted(silent))}")
    return Result(10 if silent else 0)
