"""Small random projects, and their rates worked out row by row from the definition."""

import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import strategies as st

from mspp_dagster.model.periods.period import parse_period, parse_span

SPANS = [None, None, "2024-02..2024-04", "2024-Q1..2024-Q2", "2024", "2024-W13..2024-W14", "2024-Q2"]
DAYS = [date(2023, 12, 31) + timedelta(days) for days in (0, 1, 32, 60, 61, 91, 92, 121, 182, 183)]
IDENTIFIERS = {
    "integer": (pa.int64(), [None, 1, 2, 3, 7, -5, 2**53 + 1, 2**53]),
    "dense": (pa.int32(), [None, 1, 2, 3, 7]),
    "text": (pa.string(), [None, "1", "2", "07", "7", "a", "A", str(2**53 + 1)]),
    "whole": (pa.float64(), [None, 1.0, 2.0, 7.0]),
}
AMOUNTS = {
    "integer": (pa.int64(), [None, 0, 1, -1, 5, 2**62 + 1]),
    "number": (pa.float64(), [None, 0.0, 0.25, -1.5, 1000.0]),
    "decimal": (pa.decimal128(30, 2), [None, Decimal("0.10"), Decimal("-0.20"), Decimal(10**22)]),
}
TIMES = {
    "none": {},
    "date": {"at": (pa.date32(), [None, *DAYS])},
    "timestamp": {
        "at": (pa.timestamp("us"), [None, *(datetime(*day.timetuple()[:3], 23, 59) for day in DAYS)])
    },
    "spelled": {"at": (pa.string(), [None, "2024-03", "2024Q2", "2024-04-01", "2023"])},
    "validity": {"since": (pa.date32(), [None, *DAYS]), "until": (pa.date32(), [None, *DAYS])},
    "open": {"since": (pa.date32(), [None, *DAYS])},
}
EDGES = [("DE", "EA"), ("PT", "EA"), ("EA", "EU"), ("PL", "EU"), ("DE", "G7"), ("EU", None), ("FR", "EA")]
AGGREGATES = ["sum", "count", "count_distinct", "mean"]
CONCEPTS = {
    "lei": "identifier",
    "contract": {"role": "identifier", "parts": ["lei", "serial"]},
    "country": {"role": "stratum", "hierarchy": "regions"},
    "size": "stratum",
    "amount": {"role": "measure", "aggregates": AGGREGATES},
    "at": "time",
    "since": "valid_from",
    "until": "valid_to",
}


@dataclass
class Table:
    span: str | None
    types: dict
    rows: dict
    """By the label of the period, or None."""

    def keys(self, identifier):
        own = [(name,) for name in self.types if concept_of(name) == "lei"]
        return (
            own if identifier == "lei" else [(*record, "serial") for record in own if "serial" in self.types]
        )


def concept_of(column):
    return "lei" if column in ("debtor", "creditor") else column


@st.composite
def tables(draw):
    columns = {"debtor": IDENTIFIERS[draw(st.sampled_from(list(IDENTIFIERS)))]}
    optional = {
        "creditor": IDENTIFIERS[draw(st.sampled_from(list(IDENTIFIERS)))],
        "serial": (pa.string(), [None, "1", "1", "11"]),
        "country": (pa.string(), [None, "DE", "PT", "PL", "EA", "XX"]),
        "size": (pa.int64(), [None, 2, 10]),
        "amount": AMOUNTS[draw(st.sampled_from(list(AMOUNTS)))],
    }
    columns |= {name: form for name, form in optional.items() if draw(st.booleans())}
    columns |= TIMES[draw(st.sampled_from(list(TIMES)))]
    span, random = draw(st.sampled_from(SPANS)), draw(st.randoms(use_true_random=True))
    rows = {
        period: [
            {name: random.choice(values) for name, (_, values) in columns.items()}
            for _ in range(random.choice([0, 1, 5, 9, 14]))
        ]
        for period in (map(str, parse_span(span)) if span else [None])
    }
    return Table(span, {name: form for name, (form, _) in columns.items()}, rows)


def build(site, world, wholes):
    site.write("regions.csv", "member,parent\n" + "".join(f"{area},{above or ''}\n" for area, above in EDGES))
    datasets = {"regions": {"file": "regions.csv"}}
    for name, table in world.items():
        for period, rows in table.rows.items():
            schema = pa.schema(list(table.types.items()))
            pq.write_table(pa.Table.from_pylist(rows, schema), site.root / f"{name}_{period}.parquet")
        span = table.span and parse_span(table.span)
        datasets[name] = {
            "file": f"{name}_{'{period}' if span else None}.parquet",
            "read": {"totals": "keep"},  # A random last row may be the sum of the others.
            "periods": {"from": str(span.first), "to": str(span.last)} if span else "none",
            "columns": {column: {"concept": concept_of(column)} for column in table.types},
        }
    model = {"concepts": CONCEPTS, "datasets": datasets, "linkage": {"tables": wholes}}
    return site.model(json.dumps(model))


def _identifier(row, key):
    values = [row[column] for column in key]
    return (
        None
        if None in values
        else tuple(str(int(value) if isinstance(value, float) else value) for value in values)
    )


def _own_time(row):
    """The first and the last day. None without such columns."""
    if "at" in row:
        at = row["at"]
        if isinstance(at, str):
            return parse_period(at).start, parse_period(at).end
        day = at.date() if isinstance(at, datetime) else at
        return (day, day) if day else (date.max, date.min)
    return (row["since"] or date.min, row.get("until") or date.max) if "since" in row else None


def _period_time(period):
    return period and (parse_period(period).start, parse_period(period).end)


def _is_linked(row, period, key, others):
    window, wanted = _period_time(period) or _own_time(row), _identifier(row, key)
    for table, their_key in others:
        for their_period, rows in table.rows.items():
            for other in rows:
                times = filter(None, (_period_time(their_period), _own_time(other)))
                meets = not window or all(
                    max(window[0], time[0]) <= min(window[1], time[1]) for time in times
                )
                if wanted is not None and wanted == _identifier(other, their_key) and meets:
                    return True
    return False


def _above(value):
    return {value}.union(*(_above(above) for area, above in EDGES if area == value and above))


def _aggregate(name, values):
    values = [value for value in values if value is not None]
    if name == "mean":
        return float(sum(values) / len(values)) if values else None
    return {"sum": sum, "count": len, "count_distinct": lambda all: len(set(all))}[name](values)


def expected(world, wholes):
    """The total and the linked part of every rate, by the names that `reported` gives."""
    sides = {name: [name] for name in world} | wholes
    found = {}
    for left, own in sides.items():
        for right, theirs in sides.items():
            for identifier in ("lei", "contract") if set(own).isdisjoint(theirs) else ():
                lefts, rights = (
                    [(world[name], key) for name in names for key in world[name].keys(identifier)]
                    for names in (own, theirs)
                )
                left_ways = [lefts] if left in wholes else [[record] for record in lefts]
                right_ways = [rights] + ([[record] for record in rights] if right in world else [])
                for mine in filter(None, left_ways):
                    for others in filter(None, right_ways):
                        columns = (
                            "+".join(side[0][1]) if len(side) == 1 else None for side in (mine, others)
                        )
                        start = left, right, identifier, *columns
                        found |= {(*start, *rest): cell for rest, cell in _cells(mine, others, left in world)}
    return found


def _cells(mine, others, is_table):
    for period in mine[0][0].rows:
        rows = [
            row | {"id": _identifier(row, key), "linked": _is_linked(row, period, key, others)}
            for table, key in mine
            for row in table.rows[period]
        ]
        columns = set.intersection(*(set(table.types) for table, _ in mine))
        columns -= set() if is_table else {"amount"}
        cells = {(None, None): rows}
        for row in rows:
            for value in _above(row["country"]) if "country" in columns else ():
                cells.setdefault(("country", value), []).append(row)
            if "size" in columns:
                cells.setdefault(("size", row["size"] and str(row["size"])), []).append(row)
        for cell, within in cells.items():
            parts = within, [row for row in within if row["linked"]]
            for aggregate in [None, *AGGREGATES * ("amount" in columns)]:
                function, column = (aggregate, "amount") if aggregate else ("count_distinct", "id")
                figures = tuple(_aggregate(function, [row[column] for row in part]) for part in parts)
                yield (period, *cell, aggregate), figures


def reported(rates):
    found = {
        (*rate[:3], rate.left_column, rate.right_column, rate.period, *rate[4:6], rate.aggregate): rate
        for rate in rates
    }
    assert len(found) == len(rates)
    return found
