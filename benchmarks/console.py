"""The console's pages in the demo and in a large office, and 50 users during an update.

Usage: python -m benchmarks.console [FOLDER]    The large project is kept in FOLDER, for another run.
"""

import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks import office
from benchmarks.measuring import ENVIRONMENT, MSPP, measure
from mspp_dagster import Project

USERS = 50

# In the demo, and in the large project where that differs.
PAGES = {
    "Home": ("/", None),
    "Diagram": ("/control", None),
    "Board": ("/board", None),
    "Report": ("/report", None),
    "Journal": ("/journal", None),
    "Releases": ("/releases", None),
    "Collection": ("/datasets/balance", "/datasets/s50_4"),
    "Data": ("/datasets/births/rows", "/datasets/census/rows"),
    "Data, last page": ("/datasets/births/rows?page=36", "/datasets/census/rows?page=600000"),
    "Data, sorted": ("/datasets/births/rows?sort=region", "/datasets/census/rows?sort=age"),
    "Data, filtered": ("/datasets/births/rows?where.region=14", "/datasets/census/rows?where.age=14"),
    "Process": ("/processes/prepare_balance", "/processes/make_s50_4"),
    "Approval": ("/processes/accept_balance", "/processes/accept_s50"),
    "Quality": ("/quality", None),
    "Subject": ("/quality/subject?name=birth_records", "/quality/subject?name=s50"),
    "Alerts": ("/quality/alerts", None),
    "Linkage": ("/linkage", None),
    "Linkage pair": ("/linkage/pair?left=deaths&right=persons", None),
    "Workflows": ("/workflows", None),
    "Editor": ("/editor", None),
}


@contextmanager
def served(folder: Path) -> Iterator[httpx.Client]:
    """A real `mspp serve`. Its daemon is left without work, or it would be what is measured."""
    with Project.open(folder) as project:
        if project.users.find("benchmark"):
            project.users.remove("benchmark")
        project.users.add("benchmark", ["admin"])
        token = project.users.new_token("benchmark")
    command = [*MSPP, "serve", "--port", "0", "--no-dagster"]
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://[^/]+", server.stdout.readline())[0]
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=address, headers=headers, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def seconds(client: httpx.Client, address: str) -> float:
    started = time.perf_counter()
    client.get(address).raise_for_status()
    return time.perf_counter() - started


def page_times(client: httpx.Client, large: bool) -> dict[str, tuple[float, float]]:
    """The first visit, and the median of seven more."""
    addresses = {name: other if large and other else usual for name, (usual, other) in PAGES.items()}
    return {
        name: (seconds(client, address), statistics.median(seconds(client, address) for _ in range(7)))
        for name, address in addresses.items()
    }


def crowd(client: httpx.Client, folder: Path) -> None:
    """Each user opens page after page, a second apart, until the update is over."""
    base = int(time.time()) % 100_000
    for survey in range(20):
        office.deliver(folder, survey, office.MONTHS[-1], base)
    addresses = [other or usual for name, (usual, other) in PAGES.items() if not name.startswith("Data,")]
    started = time.perf_counter()
    task = client.post("/api/update", json={}).raise_for_status().headers["location"]
    is_over, answers = False, []

    def browse(user: int) -> None:
        for address in itertools.islice(itertools.cycle(addresses), user, None):
            if is_over:
                return
            asked = time.perf_counter()
            answers.append((client.get(address).status_code, time.perf_counter() - asked))
            time.sleep(1)

    with ThreadPoolExecutor(USERS) as pool:
        users = [pool.submit(browse, user) for user in range(USERS)]
        try:
            while (found := client.get(task).json())["state"] in ("queued", "running"):
                time.sleep(1)
        finally:
            is_over = True
        for user in users:
            user.result()
    times, steps = sorted(answer for _, answer in answers), client.get(found["result"]).json()["ran"]
    print(
        f"\n{USERS} users during an update of {len(steps)} steps, which took "
        f"{time.perf_counter() - started:.0f} s: answers {dict(Counter(status for status, _ in answers))}, "
        f"median {statistics.median(times):.2f} s, 95th percentile {times[len(times) * 95 // 100]:.2f} s."
    )


def main(kept: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "demo"), kept or Path(name, "office")
        measure([*MSPP, "demo", str(small), "--no-serve"], Path(name))
        office.build(large)
        with served(small) as client:
            before = page_times(client, large=False)
        with served(large) as client:
            after = page_times(client, large=True)
            print("| Page | Demo | Large | Ratio | Large, first visit |\n|---|---|---|---|---|")
            for page, (first, usual) in after.items():
                demo = before[page][1]
                medians = f"{demo * 1000:.0f} ms | {usual * 1000:.0f} ms"
                print(f"| {page} | {medians} | {usual / demo:.1f} | {first:.2f} s |")
            crowd(client, large)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve() if sys.argv[1:] else None)
