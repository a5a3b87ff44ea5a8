"""The synthetic census: its model, its files, and its results as plain DuckDB works them out.

DuckDB runs in processes of its own, since a child's peak memory starts from its parent's.
"""

import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

CORRECTED, INCOME = "P1000000000", 12345.67

RULES = {
    "has_sex": "sex IN ('F', 'M')",
    "born": "born BETWEEN DATE '1910-01-01' AND DATE '2021-03-31'",
    "placed": "regexp_full_match(municipality, 'M[0-9]{4}')",
    "income_known": "income >= 0",
    "pupils_are_young": "activity <> 'pupil' OR born > DATE '1990-01-01'",
    "taxed": "income < 40000 OR person IN (SELECT person FROM taxpayers)",
}
QUERIES = {
    "population": (
        "SELECT municipality, sex, year(born) AS cohort, count(*) AS persons FROM persons GROUP BY ALL"
    ),
    "households": "SELECT household, count(*) AS members, sum(income) AS income FROM persons GROUP BY ALL",
    "incomes": "SELECT region, activity, count(*) AS persons, sum(income) AS income, sum(tax) AS tax "
    "FROM persons JOIN taxpayers USING (person) GROUP BY ALL",
}
MODEL = f"""
title: A synthetic census
concepts: {{person: identifier, region: stratum, income: measure}}
datasets:
  persons:
    file: persons.csv
    key: person
    columns:
      person: {{type: text, concept: person}}
      region: {{type: text, concept: region}}
      income: {{type: "decimal(12,2)", concept: income}}
  taxpayers:
    file: taxpayers.csv
    key: person
    columns: {{person: {{type: text, concept: person}}, tax: "decimal(12,2)"}}
  population:
  households: {{key: household}}
  incomes:
processes:
  count: {{reads: persons, writes: population, sql: "{QUERIES["population"]}"}}
  gather: {{reads: persons, writes: households, sql: "{QUERIES["households"]}"}}
  join: {{reads: [persons, taxpayers], writes: incomes, sql: "{QUERIES["incomes"]}"}}
quality:
  records:
    reads: [persons, taxpayers]
    scopes: region
    rules: {json.dumps(RULES | {"once": {"unique": ["household", "member"]}})}
"""

# Multiplying by a number that shares no factor with the modulus scatters the identifiers, and repeats none.
_PERSON = "'P' || (1000000000 + n * 387420489 % 1000000000)"
_PERSONS = f"""
SELECT {_PERSON} AS person, n // 3 AS household, 1 + n % 3 + (hash(n, 1) % 5000 = 0)::INT AS member,
       'R' || (10 + hash(n // 3) % 2400 % 16) AS region,
       if(hash(n, 2) % 9000 = 0, 'unknown', 'M' || (1000 + hash(n // 3) % 2400)) AS municipality,
       if(hash(n, 3) % 7000 = 0, 'X', ['F', 'M'][1 + (hash(n, 4) % 2)::INT]) AS sex,
       DATE '1921-06-01' + (hash(n, 5) % 36500)::INT AS born,
       ['employed', 'retired', 'unemployed', 'pupil', 'other'][1 + (hash(n, 6) % 5)::INT] AS activity,
       if(n % 200 = 0, NULL, (hash(n, 7) % 6000000 / 100)::DECIMAL(12, 2)) AS income
FROM range($persons) AS numbers(n)
"""
_TAXPAYERS = f"""
SELECT {_PERSON} AS person, (hash(n, 8) % 900000 / 100)::DECIMAL(12, 2) AS tax
FROM (SELECT $persons * 21 // 20 - 1 - range AS n FROM range($persons * 21 // 20)) WHERE hash(n, 9) % 4 > 0
"""
_RATES = """
WITH p AS (SELECT region, income, person IN (SELECT person FROM taxpayers) AS links FROM persons)
SELECT 'persons ' || coalesce(region, 'None') || unnest([' None', ' income']),
       unnest([count(*), sum(income)]), unnest([count_if(links), sum(income) FILTER (links)])
FROM p GROUP BY ROLLUP (region)
UNION ALL
SELECT 'taxpayers None None', count(*), count_if(person IN (SELECT person FROM persons)) FROM taxpayers
"""


def delivered(inputs: Path, persons: int) -> Path:
    """The folder with the CSV files and `expected.json`."""
    folder = inputs / f"census-{persons}"
    if not (folder / "expected.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        _apart(_deliver, folder, persons)
    return folder


def digest_of(path: Path) -> list[int]:
    return _apart(_digest_of, path)


def _apart(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def _connect(folder: Path) -> Any:
    import duckdb

    connection = duckdb.connect(config={"memory_limit": "6GB", "temp_directory": str(folder / "spill")})
    return connection.execute("SET enable_progress_bar = false")


def _digest_of(path: Path) -> list[int]:
    scan = f"read_csv('{path}', all_varchar = true)" if path.suffix == ".csv" else f"'{path}'"
    return _digest(_connect(path.parent), f"FROM {scan}")


def _digest(connection: Any, query: str) -> list[int]:
    """The number of rows, and a sum over the hashes of their text."""
    row = "hash(concat_ws('|', *COLUMNS(*)))"
    return list(connection.execute(f"SELECT count(*), sum({row}) FROM ({query})").fetchone())


def _deliver(folder: Path, persons: int) -> None:
    connection = _connect(folder)
    for name, query, amount in (("persons", _PERSONS, "income"), ("taxpayers", _TAXPAYERS, "tax")):
        path = folder / f"{name}.csv"
        connection.execute(f"COPY ({query.replace('$persons', f'{persons}::BIGINT')}) TO '{path}'")
        connection.execute(
            f"CREATE TABLE {name} AS FROM read_csv('{path}', types = {{{amount}: 'DECIMAL(12,2)'}})"
        )
    expected = {"delivered": _results(connection)}
    connection.execute(f"UPDATE persons SET income = {INCOME} WHERE person = '{CORRECTED}'")
    expected["corrected"] = _results(connection)
    (folder / "expected.json").write_text(json.dumps(expected))


def _results(connection: Any) -> dict[str, object]:
    counts = {
        name: f"SELECT count(*) FROM persons WHERE ({rule}) IS NOT TRUE" for name, rule in RULES.items()
    }
    counts["once"] = (
        "SELECT coalesce(sum(n), 0) "
        "FROM (SELECT count(*) AS n FROM persons GROUP BY household, member) WHERE n > 1"
    )
    return {
        "rules": {name: connection.execute(query).fetchone()[0] for name, query in counts.items()},
        "rates": {
            name: list(map(float, figures)) for name, *figures in connection.execute(_RATES).fetchall()
        },
        **{
            name: _digest(connection, query)
            for name, query in (QUERIES | {"persons": "FROM persons"}).items()
        },
    }
