"""Loading a CSV, beside DuckDB's bare COPY, and a Polish one beside Polars and pandas.

Usage: python -m benchmarks.load [rounds | huge]
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.measuring import MSPP, Measure, measure, median_seconds

ROWS = """
SELECT range AS id, ['Łódź', 'Kraków', 'Gdańsk', 'Poznań'][1 + range % 4] AS city,
       DATE '2020-01-01' + (range % 1461)::INT AS day, (hash(range) % 1000)::INT AS units,
       (hash(-range) % 10000000 / 100)::DECIMAL(9, 2) AS amount
FROM range(5000000)
"""
POLISH_ROWS = f"SELECT * REPLACE (replace(amount::TEXT, '.', ',') AS amount) FROM ({ROWS})"
_MORE = [f"hash(id, {n}) % 100000 AS count{n}, 'unit ' || hash({n}, id) % 5000 AS name{n}" for n in range(8)]
WIDE_ROWS = f"SELECT *, {', '.join(_MORE)} FROM ({ROWS})"
CHECK = """
SELECT count(*), sum(hash(*COLUMNS(*)))
FROM (SELECT * REPLACE (day::DATE AS day, round(amount * 100)::BIGINT AS amount) FROM read_parquet(?))
"""
DUCKDB = {"DuckDB": "import duckdb; duckdb.sql(\"COPY (FROM 'sales.csv') TO 'peer.parquet'\")"}
FRAMES = {
    "Polars": "import polars; polars.read_csv(open('sales.csv', encoding='cp1250').read().encode(), "
    "separator=';', decimal_comma=True, try_parse_dates=True).write_parquet('peer.parquet')",
    "pandas": "import pandas; pandas.read_csv('sales.csv', sep=';', decimal=',', encoding='cp1250', "
    "parse_dates=['day']).to_parquet('peer.parquet')",
}


def deliver(path: Path, rows: str = ROWS) -> None:
    polish = rows == POLISH_ROWS
    duckdb.sql(rows).write_csv(str(path), sep=";" if polish else ",")
    if polish:
        utf8 = path.rename(path.with_suffix(".utf8"))
        with utf8.open(encoding="utf-8") as source, path.open("w", encoding="cp1250") as file:
            shutil.copyfileobj(source, file)


def load(path: Path, options: dict[str, str]) -> tuple[Measure, list[tuple[int, int]]]:
    """Into a new project. Returns the measure, and the count and checksum of the stored rows."""
    with tempfile.TemporaryDirectory(dir=path.parent) as name:
        project = Path(name)
        (project / path.name).hardlink_to(path)
        model = {"datasets": {"sales": {"file": path.name, "read": options}}}
        (project / "mspp.yaml").write_text(json.dumps(model))
        taken = measure([*MSPP, "update"], project)
        return taken, duckdb.execute(CHECK, [list(map(str, project.rglob("*.parquet")))]).fetchall()


def compare(folder: Path, rounds: int) -> None:
    print("| File | mspp | Memory | Peer | Its time | Ratio |\n|---|---|---|---|---|---|")
    for job, rows, peers, options in (
        ("5 columns", ROWS, DUCKDB, {}),
        ("21 columns", WIDE_ROWS, DUCKDB, {}),
        ("5 columns, Windows-1250", POLISH_ROWS, FRAMES, {"encoding": "cp1250"}),
    ):
        deliver(folder / "sales.csv", rows)
        ours, theirs = [], {name: [] for name in peers}
        for _ in range(rounds):
            taken, stored = load(folder / "sales.csv", options)
            ours.append(taken)
            for name, program in peers.items():
                theirs[name].append(measure([sys.executable, "-c", program], folder))
                assert stored == duckdb.execute(CHECK, [str(folder / "peer.parquet")]).fetchall(), name
        seconds, memory = median_seconds(ours), max(run.megabytes for run in ours)
        best, name = min((median_seconds(measures), name) for name, measures in theirs.items())
        print(
            f"| {job} | {seconds:.2f} s | {memory:.0f} MB | {name} | {best:.2f} s | {seconds / best:.2f}x |"
        )


def huge(folder: Path) -> None:
    part, path = folder / "part.csv", folder / "sales.csv"
    deliver(part)
    _, [(rows, checksum)] = load(part, {})
    copies = 10**10 // part.stat().st_size + 1
    with part.open("rb") as source, path.open("wb") as file:
        file.write(header := source.readline())
        for _ in range(copies):
            source.seek(len(header))
            shutil.copyfileobj(source, file)
    taken, stored = load(path, {})
    assert stored == [(copies * rows, copies * checksum)]
    print(f"{path.stat().st_size / 1e9:.1f} GB in {taken.seconds:.0f} s and {taken.megabytes:.0f} MB")
    assert taken.megabytes < 2_000


if __name__ == "__main__":
    argument = sys.argv[1] if len(sys.argv) > 1 else "5"
    # A child's peak memory starts from its parent's, so this process keeps its own small.
    duckdb.execute("SET memory_limit = '300MB'; SET enable_progress_bar = false")
    with tempfile.TemporaryDirectory() as scratch:
        if argument == "huge":
            huge(Path(scratch))
        else:
            compare(Path(scratch), int(argument))
