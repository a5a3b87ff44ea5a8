"""The bulk job with pm4py on Polars, storing nothing. It runs in pm4py's own environment."""

import json
import sys

import pm4py
import polars as pl
from pm4py.algo.discovery.dfg.adapters.polars.df_statistics import get_dfg_graph

CASE, TASK, TIME, START = "case:concept:name", "concept:name", "time:timestamp", "start_timestamp"

path = sys.argv[1]
events = pl.scan_csv(path, try_parse_dates=True) if path.endswith(".csv") else pl.scan_parquet(path)
events = events.rename({"case_id": CASE, "activity": TASK, "ts": TIME}).collect().lazy()

# On Polars pm4py cannot pair starts with completions, so that is done for it. In this log they alternate.
executions = (
    events.sort(CASE, TIME)
    .with_columns(pl.col(TIME).shift().alias(START))
    .filter(lifecycle="complete")
    .collect()
    .lazy()
)
counts, _ = get_dfg_graph(executions, measure="both", start_timestamp_key=START)
durations = pm4py.get_all_case_durations(events)
found = {
    "instances": len(durations),
    "mean_instance_seconds": sum(durations) / len(durations),
    "variants": len(pm4py.get_variants(executions)),
    "tasks": pm4py.get_service_time(executions, start_timestamp_key=START),
    "edges": {">".join(edge): count for edge, count in counts.items()},
}
print(json.dumps(found))
