"""The demo's supply chain through both phases: lines are appended to its log, polled, and reported."""

import json
import sys
import time
from pathlib import Path

from mspp_dagster import Project
from mspp_dagster.templates.copying import template_files

lines, batch, folder = (
    Path(sys.argv[1]).read_text().splitlines(keepends=True),
    int(sys.argv[2]),
    Path(sys.argv[3]),
)
(folder / "mspp.yaml").write_bytes(template_files("population")["ordering.yaml"])
(folder / "events").mkdir()
delays = []
with Project.open(folder) as project:
    project.events.poll("ordering")
    for first in range(0, len(lines), batch):
        with (folder / "events" / "systems.jsonl").open("a") as log:
            log.writelines(lines[first : first + batch])
        started = time.perf_counter()
        report = project.events.load("ordering")
        delays.append(time.perf_counter() - started)
tasks = {task.task: [task.completed, task.open, round(task.mean_seconds or 0, 2)] for task in report.tasks}
print(json.dumps({"delays": delays, "tasks": tasks}))
