"""What pm4py makes of a real log. It runs in pm4py's own environment.

It is given the warehouse's conventions where its own differ: ties keep the order of arrival, a start that
nothing completes is an execution, and a completion without a start has no duration, rather than zero.
"""

import json
import sys

import pandas as pd
import pm4py
from pm4py.algo.discovery.dfg.adapters.pandas.df_statistics import get_dfg_graph
from pm4py.objects.log.util import interval_lifecycle

CASE, TASK, TIME, START = "case:concept:name", "concept:name", "time:timestamp", "start_timestamp"

path = sys.argv[1]
events = pd.read_csv(path) if path.endswith(".csv") else pm4py.read_xes(path)
for column in {TIME, START} & set(events):
    events[column] = pd.to_datetime(events[column], utc=True, format="ISO8601")
events = events.assign(arrival=range(len(events))).sort_values([CASE, TIME, "arrival"])
moments = events
if START in events:
    moments = pd.concat([events, events.assign(**{TIME: events[START]})]).sort_values([CASE, TIME])
    executions = timed = events
elif len(starts := events[events["lifecycle:transition"].str.lower() == "start"]):
    closed = pm4py.convert_to_dataframe(interval_lifecycle.to_interval(pm4py.convert_to_event_log(events)))
    timed = closed.dropna(subset="@@startevent_arrival")
    closed["arrival"] = closed["@@startevent_arrival"].fillna(closed["arrival"])
    still_open = starts[~starts["arrival"].isin(closed["arrival"])].rename(columns={TIME: START})
    executions = pd.concat([closed, still_open])
else:
    executions = timed = events.assign(**{START: events[TIME]})
executions = executions.sort_values([CASE, START, "arrival"]).reset_index(drop=True)
counts, seconds = get_dfg_graph(executions, "both", start_timestamp_key=START, sort_caseid_required=False)
durations = pm4py.get_all_case_durations(moments)
found = {
    "instances": len(durations),
    "events": len(events),
    "mean_instance_seconds": sum(durations) / len(durations),
    "tasks": pm4py.get_service_time(timed, start_timestamp_key=START),
    "edges": {
        ">".join(edge): [int(count), 0 if pd.isna(seconds[edge]) else seconds[edge]]
        for edge, count in counts.items()
    },
}
print(json.dumps(found))
