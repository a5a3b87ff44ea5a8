"""What pm4py makes of a real log. It runs in pm4py's own environment."""

import json
import sys

import pandas as pd
import pm4py
from pm4py.objects.log.util import interval_lifecycle

CASE, TASK, TIME, START = "case:concept:name", "concept:name", "time:timestamp", "start_timestamp"

path = sys.argv[1]
events = pd.read_csv(path) if path.endswith(".csv") else pm4py.read_xes(path)
for column in {TIME, START} & set(events):
    events[column] = pd.to_datetime(events[column], utc=True, format="ISO8601")
durations = pm4py.get_all_case_durations(events)
executions = events
if START in events:
    both = pd.concat([events, events.assign(**{TIME: events[START]})]).sort_values([CASE, TIME])
    durations = pm4py.get_all_case_durations(both)
elif events["lifecycle:transition"].str.lower().eq("start").any():
    log = pm4py.convert_to_event_log(events.sort_values([CASE, TIME], kind="stable"))
    executions = pm4py.convert_to_dataframe(interval_lifecycle.to_interval(log))
else:
    executions = events.assign(**{START: events[TIME]})
found = {
    "instances": len(durations),
    "events": len(events),
    "mean_instance_seconds": sum(durations) / len(durations),
    "tasks": pm4py.get_service_time(executions, start_timestamp_key=START),
}
from pm4py.algo.discovery.dfg.adapters.pandas.df_statistics import get_dfg_graph  # noqa: E402

counts, seconds = get_dfg_graph(executions.copy(), measure="both", start_timestamp_key=START)
found["edges"] = {">".join(edge): [int(count), seconds[edge]] for edge, count in counts.items()}
print(json.dumps(found))
