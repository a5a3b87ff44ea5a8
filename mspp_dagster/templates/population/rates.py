"""Events per 1,000 people, at an annual rate."""

import pandas as pd

from mspp_dagster import Context


def birth_rates(ctx: Context) -> pd.DataFrame:
    return _rates(ctx, "births")


def death_rates(ctx: Context) -> pd.DataFrame:
    return _rates(ctx, "deaths")


def _rates(ctx: Context, events: str) -> pd.DataFrame:
    rates = ctx.read("balance", ["region", "population"])
    counts = ctx.read(events)["region"].value_counts()
    rates[events] = rates["region"].map(counts).fillna(0).astype("Int64")
    rates["per_1000"] = (4000 * rates[events] / rates["population"]).round(2)
    ctx.log(f"{rates[events].sum()} {events} in {ctx.period}")
    return rates
