"""The peer of `benchmarks.rules`: dataframely, and a group-by for the counts per scope.

It runs in the folder of the three Parquet files, and prints the counts and samples as JSON.
With `whole` its samples have every column, as ours do. With `narrow` it reads only those that rules use.
"""

import json
import sys

import dataframely as dy
import polars as pl

SCOPES = ["carrier", "origin"]
SAMPLES = 100

planes = pl.read_parquet("planes.parquet", columns=["tailnum"])["tailnum"].implode()
airports = pl.read_parquet("airports.parquet", columns=["faa"])["faa"].implode()
CONDITIONS = {
    "departed": pl.col("dep_time").is_not_null(),
    "arrived": pl.col("arr_time").is_not_null(),
    "plane_named": pl.col("tailnum").is_not_null(),
    "distance_plausible": pl.col("distance").is_between(50, 4000),
    "air_time_plausible": pl.col("air_time").is_between(20, 600),
    "delay_plausible": pl.col("dep_delay").is_between(-30, 600),
    "origin_listed": pl.col("origin").is_in(["EWR", "JFK", "LGA"]),
    "tailnum_well_formed": pl.col("tailnum").str.contains("^N[0-9]{1,5}[A-Z]{0,2}$"),
    "arrives_later": pl.col("arr_time") > pl.col("dep_time"),
    "slower_than_sound": pl.col("distance") < 12 * pl.col("air_time"),
    "plane_known": pl.col("tailnum").is_in(planes),
    "destination_known": pl.col("dest").is_in(airports),
}
USED = {
    "record",
    *SCOPES,
    *(name for condition in CONDITIONS.values() for name in condition.meta.root_names()),
}


def rule(condition):
    """In dataframely a NULL passes."""
    return dy.rule()(lambda _: condition.fill_null(False))


flights = pl.scan_parquet("flights.parquet", row_index_name="record", row_index_offset=1)
if sys.argv[1] == "narrow":
    flights = flights.select(sorted(USED))
columns = {name: dy.Any() for name in flights.collect_schema()}
rules = {name: rule(condition) for name, condition in CONDITIONS.items()}
Flights = type(dy.Schema)("Flights", (dy.Schema,), columns | rules)

failures = Flights.filter(flights).failure.details().lazy()
fails = {name: pl.col(name) == "invalid" for name in CONDITIONS}
totals, failed, *samples = pl.collect_all(
    [
        flights.group_by(SCOPES).len(),
        failures.group_by(SCOPES).agg(failed.sum() for failed in fails.values()),
        *(failures.filter(failed).head(SAMPLES) for failed in fails.values()),
    ]
)
cells = totals.join(failed, on=SCOPES, how="left").fill_null(0).rows(named=True)
counts = [[name, *map(cell.get, SCOPES), cell["len"], cell[name]] for name in CONDITIONS for cell in cells]
kept = [[name, record] for name, rows in zip(CONDITIONS, samples, strict=True) for record in rows["record"]]
print(json.dumps({"counts": sorted(counts), "samples": sorted(kept)}))
