"""A large office on synthetic data: the demo, and beside it many surveys of ten datasets over 120 months.

Each survey has a delivery and a tree of nine queries. Every tenth has a rule and an approval. One more
collection has 30 million rows.
"""

from pathlib import Path

import duckdb

from benchmarks.measuring import MSPP, measure

MONTHS = [f"{year}-{month:02}" for year in range(2010, 2020) for month in range(1, 13)]
_PERIODS = f"periods: {{frequency: month, from: {MONTHS[0]}, to: {MONTHS[-1]}}}"
_APPROVED = f"{MONTHS[0]}..{MONTHS[-2]}"


def deliver(folder: Path, survey: int, month: str, base: int = 100) -> None:
    rows = "".join(f"{unit},{base + unit}\n" for unit in range(30))
    (folder / "surveys" / f"{survey}_{month}.csv").write_text(f"unit,amount\n{rows}")


def build(folder: Path, surveys: int = 100, rows: int = 30_000_000) -> None:
    """It takes minutes, so a folder that is there already is used as it is."""
    if (folder / "built").exists():
        return
    if not (folder / "mspp.yaml").exists():
        measure([*MSPP, "demo", str(folder), "--no-serve"], folder.parent)
        _extend(folder, surveys, rows)
    measure([*MSPP, "update"], folder)
    for survey in range(0, surveys, 10):
        measure([*MSPP, "run", f"accept_s{survey}", "-p", _APPROVED], folder)
    (folder / "built").touch()


def _extend(folder: Path, surveys: int, rows: int) -> None:
    datasets = ["  census: {periods: none, file: census.parquet}"]
    processes, quality = [], ["  census: {reads: [census], scopes: [region], rules: {aged: age < 110}}"]
    (folder / "surveys").mkdir()
    for survey in range(surveys):
        name = f"s{survey}"
        datasets.append(f'  {name}_0: {{{_PERIODS}, file: "surveys/{survey}_{{period}}.csv", deadline: 20d}}')
        for step in range(1, 10):
            source = f"{name}_{(step - 1) // 2}"
            datasets.append(f"  {name}_{step}: {{{_PERIODS}, key: [unit]}}")
            sql = f"SELECT unit, amount + {step} AS amount FROM {source}"
            processes.append(
                f'  make_{name}_{step}: {{reads: [{source}], writes: [{name}_{step}], sql: "{sql}"}}'
            )
        if survey % 10 == 0:
            sets = f"{{{name}_9: {{acceptance: accepted}}}}"
            processes.append(f"  accept_{name}: {{kind: virtual, reads: [{name}_9], sets: {sets}}}")
            quality.append(f"  {name}: {{reads: [{name}_0], rules: {{positive: amount > 0}}}}")
        for month in MONTHS:
            deliver(folder, survey, month)
    lines = ["datasets:", *datasets, "processes:", *processes, "quality:", *quality]
    (folder / "surveys.yaml").write_text("\n".join(lines))
    model = folder / "mspp.yaml"
    model.write_text(model.read_text().replace("include: [", "include: [surveys.yaml, "))
    columns = "i AS person, printf('%02d', 2 + i % 16 * 2) AS region, (hash(i) % 100)::INT AS age"
    duckdb.execute(f"COPY (SELECT {columns} FROM range({rows}) t(i)) TO '{folder / 'census.parquet'}'")
