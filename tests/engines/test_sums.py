"""The quick sum of records agrees with the sum that looks for every kind of total."""

import contextlib
import random

from mspp_dagster.engines.engine import Engine
from mspp_dagster.engines.rows import Rows
from mspp_dagster.engines.sums import Summing, Sums


def test_the_quick_sum_of_records_gives_what_the_full_one_gives(tmp_path):
    chance, rows = random.Random(1), []
    for period in range(200):
        values = [chance.choice([None, *range(-3, 30)]) for _ in range(chance.randint(1, 6))]
        rows += [(str(period), f"r{place}", value) for place, value in enumerate(values)]
        if label := chance.choice([None, "Total", "everyone"]):
            rows.append((str(period), label, sum(filter(None, values)) + chance.choice([0, 0, 5])))
    with contextlib.closing(Engine(tmp_path)) as engine:
        engine.connection.execute("CREATE TABLE records (_period VARCHAR, id VARCHAR, amount BIGINT)")
        engine.connection.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)
        sums = Sums(engine, "FROM records", True, ["id"], Summing(frozenset({"amount"})))
        quick, full = (
            {row["_period"]: row for row in Rows(engine, query)}
            for query in (sums.query_of_records("amount", "BIGINT"), sums.query(["amount"], "BIGINT"))
        )
    assert quick == full
    assert {(row["is_sound"], row["hides_total"]) for row in full.values()} >= {
        (True, False),
        (True, True),
        (False, False),
    }
