"""Linkage rates of every ordered pair, beside Polars' semi-joins. All data is synthetic.

Usage: python -m benchmarks.linkage [workload [rounds]]
"""

import json
import math
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measuring import MSPP, measure, median_seconds

MONTHS = [f"2024-{month:02}" for month in range(1, 13)]


@dataclass(frozen=True)
class Workload:
    datasets: int = 4
    rows: int = 5_000_000
    """Of each dataset, over all months."""
    strata: int = 20
    identifier: str = "unit"
    with_peer: bool = True


WORKLOADS = {
    "base": Workload(),
    "sparse": Workload(identifier="(hash(unit) >> 2)::BIGINT"),
    "text": Workload(identifier="upper(left(md5(unit::TEXT), 20))"),
    "strata": Workload(strata=3_000),
    "datasets": Workload(datasets=30, rows=20_000_000 // 30),
    "large": Workload(rows=50_000_000, with_peer=False),
}

# Each month draws, with repeats, from twice as many units as it has rows.
DELIVER = """
import duckdb, json, sys
datasets, rows, strata, identifier, months = json.loads(sys.argv[1])
for dataset in range(datasets):
    for month in months:
        duckdb.sql(f'''COPY (
            SELECT {identifier} AS id, 'C' || hash(unit, 1) % {strata} AS country,
                   hash(range, {dataset}) % 1000000 / 100 AS amount
            FROM (SELECT range, (hash(range, {dataset}, '{month}') % {2 * rows})::BIGINT AS unit
                  FROM range({rows}))
        ) TO 'd{dataset}_{month}.parquet' ''')
"""

# Month by month, which is faster than one join on identifier and month. Only the semi-join and its
# sums are repeated for each pair.
POLARS = """
import json, sys, polars as pl
datasets, months = json.loads(sys.argv[1])
figures = [pl.col("id").n_unique().alias("count"), pl.col("amount").sum()]
def cells(frame):
    overall = frame.select(pl.lit(None, pl.String).alias("country"), *figures)
    return [overall, frame.group_by("country").agg(figures)]
found = []
for month in months:
    frames = [pl.read_parquet(f"d{dataset}_{month}.parquet").lazy() for dataset in range(datasets)]
    queries = [
        pl.concat(cells(own if left == right else own.join(other.select("id"), on="id", how="semi")))
        .with_columns(left=pl.lit(f"d{left}"), right=pl.lit(f"d{right}"), period=pl.lit(month))
        for left, own in enumerate(frames) for right, other in enumerate(frames)
    ]
    found += [query.collect() for query in queries]
pl.concat(found).write_parquet("peer.parquet")
"""

CHECK = """
import math, polars as pl
from mspp_dagster import Project
peer = {(*row[3:], row[0]): row[1:3] for row in pl.read_parquet("peer.parquet").iter_rows()}
rates = Project.open().linkage.report()
assert len(rates) >= 2 * sum(left != right for left, right, *_ in peer) > 0
for rate in rates:
    for right, figure in ((rate.left, rate.total), (rate.right, rate.linked)):
        count, amount = peer.get((rate.left, right, rate.period, rate.stratum_value), (0, 0))
        assert math.isclose(figure, count if rate.measure is None else amount, rel_tol=1e-12), rate
"""


def prepare(folder: Path, workload: Workload) -> None:
    """Load the data without concepts, so that what is timed is linkage alone."""
    rows = math.ceil(workload.rows / len(MONTHS))
    sizes = [workload.datasets, rows, workload.strata, workload.identifier, MONTHS]
    measure([sys.executable, "-c", DELIVER, json.dumps(sizes)], folder)
    datasets = {
        f"d{number}": {"file": f"d{number}_{{period}}.parquet"} for number in range(workload.datasets)
    }
    model = {"periods": {"from": MONTHS[0], "to": MONTHS[-1]}, "datasets": datasets}
    (folder / "mspp.yaml").write_text(json.dumps(model))
    measure([*MSPP, "update"], folder)
    for dataset in datasets.values():
        dataset["columns"] = {name: {"concept": name} for name in ("id", "country", "amount")}
    model["concepts"] = {"id": "identifier", "country": "stratum", "amount": "measure"}
    (folder / "mspp.yaml").write_text(json.dumps(model))


def compare(folder: Path, name: str, rounds: int) -> None:
    workload = WORKLOADS[name]
    prepare(folder, workload)
    repository = folder / ".mspp" / "repository.db"
    loaded = shutil.copy(repository, folder / "loaded.db")
    ours, theirs = [], []
    for _ in range(rounds):
        shutil.copy(loaded, repository)
        ours.append(measure([*MSPP, "linkage", "compute"], folder))
        pairs = workload.datasets * (workload.datasets - 1)
        assert f"{pairs * len(MONTHS):,} ran, 0 failed" in ours[-1].output
        if workload.with_peer:
            theirs.append(
                measure([sys.executable, "-c", POLARS, json.dumps([workload.datasets, MONTHS])], folder)
            )
    seconds, peer = median_seconds(ours), " | | "
    if theirs:
        measure([sys.executable, "-c", CHECK], folder)
        peer = f"{median_seconds(theirs):.2f} s | {max(run.megabytes for run in theirs):.0f} MB | "
        peer += f"{median_seconds(theirs) / seconds:.2f}x"
    print(f"| {name} | {seconds:.2f} s | {max(run.megabytes for run in ours):.0f} MB | {peer} |", flush=True)


if __name__ == "__main__":
    print("| Workload | mspp | Memory | Polars | Memory | Faster by |\n|---|---|---|---|---|---|")
    for chosen in sys.argv[1:2] or WORKLOADS:
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(scratch), chosen, int(sys.argv[2]) if len(sys.argv) > 2 else 3)
