"""Times every command, API route and Dagster sensor once, on the demo and on a large office.

It exits 1 if a call fails, or if one has neither a timing nor a reason in `everything_calls.py`.
"""

import argparse
import math
import shlex
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import dagster as dg
import httpx
import typer.main

from benchmarks import office
from benchmarks.console import served
from benchmarks.everything_calls import UNTIMED, calls, extend
from benchmarks.measuring import MSPP, measure
from benchmarks.ticks import sensor_tick
from mspp_dagster import Project, build_definitions
from mspp_dagster.cli.main import app
from mspp_dagster.console.api import ROUTES
from mspp_dagster.resources.internals import NO_COMPUTE_LOGS

DEMO = calls("balance", "prepare_balance", "2015-Q4")
OFFICE = calls("s0_9", "make_s0_9", office.MONTHS[-1])
DECLARED = {route.path: route for routes in ROUTES for route in routes}
COMMANDS = [
    f"mspp {name} {verb}".rstrip()
    for name, command in typer.main.get_command(app).commands.items()
    for verb in getattr(command, "commands", [""])
]

Jobs = Iterator[tuple[str, Callable[[], object]]]
Timings = dict[str, float | None]
"""None for a call that failed."""


def name_of_command(line: str) -> str:
    """Its words and its options, without their values, which differ between the projects."""
    words = shlex.split(line.removeprefix("-C ../restored "))
    is_group = f"mspp {' '.join(words[:2])}" in COMMANDS
    return " ".join(["mspp", *words[: 1 + is_group], *(word for word in words[1:] if word[0] == "-")])


def address_of(route: str) -> str:
    return f"/api/{route}".rstrip("/")


def forgotten() -> list[str]:
    """Commands and routes. The sensors are taken from the definitions, so none can be left out."""
    covered = {name_of_command(line).partition(" -")[0] for line, _, _ in DEMO if line}
    covered |= {address_of(route) for _, route, _ in DEMO if route is not None}
    return sorted({*COMMANDS, *DECLARED} - covered - UNTIMED.keys() - {"mspp serve"})


def commands(folder: Path, script: list) -> Jobs:
    (folder.parent / "restored").mkdir()
    for line in filter(None, (line for line, _, _ in script)):
        yield name_of_command(line), partial(measure, [*MSPP, *shlex.split(line)], folder)


def routes(folder: Path, script: list) -> Jobs:
    def call(client: httpx.Client, method: str, address: str, given: dict) -> None:
        answer = client.request(method, address.format(task=tasks[-1]), **given)
        if method == "POST" and answer.status_code == 202:
            tasks.append(answer.json()["id"])
            answer = client.get(answer.json()["result"], params={"wait": 600})
        if answer.status_code != 200:
            sys.exit(f"It answered {answer.status_code}: {answer.text[:2000]}")

    tasks, clients = [""], []
    with ExitStack() as stack:

        def serve() -> None:
            clients.append(stack.enter_context(served(folder)))
            clients[0].get("/api/health").raise_for_status()

        yield "mspp serve --no-dagster", serve
        for _, route, arguments in (step for step in script if step[1] is not None):
            address = address_of(route)
            method = DECLARED[address].method if address in DECLARED else "GET"
            given = {"params": arguments} if method == "GET" else body_of(folder, address, arguments)
            yield f"{method} {address}", partial(call, clients[0], method, address, given)


def body_of(folder: Path, address: str, arguments: dict) -> dict:
    files = {key: value for key, value in arguments.items() if isinstance(value, Path)}
    rest = {key: value for key, value in arguments.items() if key not in files}
    if "body" in files:
        return {"params": rest, "content": (folder / files["body"]).read_bytes()}
    if not DECLARED[address].large:
        return {"json": rest}
    return {
        "data": rest,
        "files": {key: (file.name, (folder / file).read_bytes()) for key, file in files.items()},
    }


def sensors(folder: Path) -> Jobs:
    """The first tick of each, on a new instance that is told to pass over the builds so far."""
    defs = build_definitions(folder)
    with dg.instance_for_test({"telemetry": {"enabled": False}, "compute_logs": NO_COMPUTE_LOGS}) as instance:
        with Project.open(folder) as project:
            cursor = f"mspp/{project.session().repository.identity}/builds"
            instance.daemon_cursor_storage.set_cursor_values({cursor: str(project.history(last=1)[0].id)})
        yield "Resolving the Dagster definitions", lambda: defs.get_repository_def().load_all_definitions()
        for sensor in defs.sensors:
            if isinstance(sensor, dg.AutomationConditionSensorDefinition):
                tick = partial(dg.evaluate_automation_conditions, defs, instance, sensor.asset_selection)
            else:
                tick = partial(sensor_tick, defs, instance, sensor.name)
            yield f"Sensor {sensor.name}", tick


def timings(project: Path, rows: int, script: list) -> Timings:
    """The project is left as it is: the calls change copies of it."""
    found: Timings = {}
    with tempfile.TemporaryDirectory() as scratch:
        first, second = shutil.copytree(project, Path(scratch, "cli")), Path(scratch, "api")
        extend(first, rows)
        measure([*MSPP, "update"], first)
        measure([*MSPP, "events", "poll"], first)
        shutil.copytree(first, second)
        measure([*MSPP, "update"], second)  # Or the first call would pay for checking the copied deliveries.
        for jobs in (sensors(first), commands(first, script), routes(second, script)):
            for name, job in jobs:
                started = time.perf_counter()
                try:
                    job()
                except (SystemExit, Exception) as failure:
                    found[name] = None
                    print(f"{name} failed in {project.name}. {failure}", file=sys.stderr)
                else:
                    found.setdefault(name, time.perf_counter() - started)
    return found


def print_table(small: Timings, large: Timings | None) -> None:
    def cell(seconds: float | None) -> str:
        return "failed" if seconds is None else f"{seconds:.2f} s"

    print("| Call | Demo | Office | Ratio |\n|---|---|---|---|" if large else "| Call | Demo |\n|---|---|")
    ranked = large or small
    for name in sorted(ranked, key=lambda name: ranked[name] or math.inf, reverse=True):
        cells = [f"`{name}`", cell(small[name]) if name in small else ""]
        if large:
            cells += [
                cell(large[name]),
                f"{large[name] / small[name]:.1f}" if large[name] and small.get(name) else "",
            ]
        print(f"| {' | '.join(cells)} |")
    print("\n| Not timed | Why |\n|---|---|")
    for name, reason in UNTIMED.items():
        print(f"| `{name}` | {reason} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everything", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="Keeps the office, or has one that is built.")
    parser.add_argument("--surveys", type=int, default=10, help="Each has ten datasets of 120 months.")
    parser.add_argument("--rows", type=int, default=3_000_000, help="Of the largest collections.")
    parser.add_argument("--demo-only", action="store_true")
    options = parser.parse_args()
    if lacking := forgotten():
        sys.exit(
            f"Add a call, or a reason to UNTIMED, in benchmarks/everything_calls.py: {', '.join(lacking)}."
        )
    warnings.simplefilter("ignore", dg.BetaWarning)
    with tempfile.TemporaryDirectory() as scratch:
        demo, folder = Path(scratch, "demo"), (options.folder or Path(scratch, "office")).resolve()
        measure([*MSPP, "demo", str(demo), "--no-serve"], Path(scratch))
        small, large = timings(demo, 1_000, DEMO), None
        if not options.demo_only:
            office.build(folder, options.surveys, options.rows)
            large = timings(folder, options.rows, OFFICE)
    print_table(small, large)
    sys.exit(None in [*small.values(), *(large or {}).values()])


if __name__ == "__main__":
    main()
