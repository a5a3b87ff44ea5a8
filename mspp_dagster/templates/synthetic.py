"""Synthetic birth, death and migration records for the demo. They are the same on every run."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import timedelta
from random import Random

from mspp_dagster.model.periods.period import Period, parse_span
from mspp_dagster.templates.register import REGISTERED, Register
from mspp_dagster.templates.tiles import tile_map

QUARTERS = "2014-Q1..2015-Q4"
BAD_DELIVERY = "births_2015-Q4"

# Each voivodship, in the order of its code, with an invented population in thousands.
_VOIVODSHIPS = {
    "dolnośląskie": 58,
    "kujawsko-pomorskie": 42,
    "lubelskie": 43,
    "lubuskie": 20,
    "łódzkie": 50,
    "małopolskie": 67,
    "mazowieckie": 106,
    "opolskie": 20,
    "podkarpackie": 43,
    "podlaskie": 24,
    "pomorskie": 46,
    "śląskie": 92,
    "świętokrzyskie": 25,
    "warmińsko-mazurskie": 29,
    "wielkopolskie": 69,
    "zachodniopomorskie": 34,
}
_CODES = [f"{2 * number:02}" for number in range(1, 17)]
_LATE_RECORDS = {"deaths_2015-Q3": 12, "migrations_2014-Q2": 25}

Row = Sequence[object]


def synthetic_files() -> dict[str, bytes]:
    random, register = Random(2014), Register()
    opening = [size * 1000 + random.randrange(1000) for size in _VOIVODSHIPS.values()]
    files = {
        "regions.csv": _csv(["region", "name"], zip(_CODES, _VOIVODSHIPS, strict=True)),
        "regions.geojson": tile_map(dict(zip(_CODES, _VOIVODSHIPS, strict=True))),
        "opening.csv": _csv(["region", "population"], zip(_CODES, opening, strict=True)),
    }
    for period in parse_span(QUARTERS):
        for kind, columns in (
            ("births", ["region", "sex"]),
            ("deaths", ["region", "sex", "age"]),
            ("migrations", ["origin", "destination"]),
        ):
            name, header = f"{kind}_{period}", ["record", "date", *columns]
            rows = [_record(kind, period, number, random) for number in range(random.randint(1800, 2000))]
            if kind in REGISTERED:
                header, rows = [*header, "person"], [register.with_person(kind, row) for row in rows]
            late = _LATE_RECORDS.get(name, 0)
            files[f"deliveries/{name}.csv"] = _csv(header, rows[: len(rows) - late])
            if late:
                files[f"corrections/{name}.csv"] = _csv(header, rows)
            if name == BAD_DELIVERY:
                # As if a spreadsheet had dropped the leading zero of one region's code.
                spoilt = [[*row[:2], "2" if row[2] == "02" else row[2], *row[3:]] for row in rows]
                files[f"faulty/{name}.csv"] = _csv(header, spoilt)
    return files | {name: _csv(*table) for name, table in register.tables().items()}


def _record(kind: str, period: Period, number: int, random: Random) -> Row:
    day = period.start + timedelta(days=random.randrange((period.next_start - period.start).days))
    (region,) = random.choices(_CODES, list(_VOIVODSHIPS.values()))
    common = [f"SYN-{kind[0].upper()}-{period}-{number:04}", day]
    if kind == "births":
        return [*common, region, random.choice("FM")]
    if kind == "deaths":
        return [*common, region, random.choice("FM"), round(random.triangular(20, 104, 84))]
    other = "" if random.random() < 0.15 else random.choice([code for code in _CODES if code != region])
    return [*common, *random.sample([region, other], 2)]


def _csv(header: Row, rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()
