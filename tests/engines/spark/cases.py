"""Values at which engines part ways, and the SQL that is tried on them."""

import math
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa

_EDGES = {
    "i": [0, 1, -1, 2, -7, 7, 15, 25, -25, 1000, 2**31 - 1],
    "big": [0, -1, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63) + 1, 2**62],
    "x": [0.0, -0.0, 0.5, 1.5, 2.5, -2.5, 2.7, -0.3, 0.155, 0.125, 0.285, 1.005, 0.49999999999999994, 150.0],
    "wild": [math.nan, math.inf, -math.inf, 0.0, -0.0, 1e308, 5e-324, 2.0**63, -(2.0**63), 1e22, 2.0**52 + 1],
    "d": list(map(Decimal, ["0.00", "0.50", "-0.50", "2.50", "-2.55", "0.01", "99999999.99", "1.25"])),
    "wide": list(map(Decimal, ["0E-9", "1E-9", "-0.5", "9007199254740993.000000001", f"-{10**26}.5"])),
    "s": [
        "",
        " ",
        "a",
        "A b",
        "\xa0a\u2003",
        "Straße",
        "İı",
        "ΟΔΟΣ",
        "😀x",
        "a\n",
        "a\\b",
        "5%",
        "a,b,,c",
        "it's",
        "\x0b",
        "\ufb01",
        "a\r",
    ],
    "numeral": ["1", " 2 ", "-2.5", "+3", "007", "1.005", "12a", "", "n/a", "99999999999", "0.5", "-0"],
    "spelled": [
        "2024-02-29",
        "2023-02-29",
        "2024-03-31 02:30:00",
        "1500-01-01T23:59:59.5",
        "",
        "none",
        "20240101",
    ],
    "day": [
        date(1, 3, 1),
        date(1582, 10, 10),
        date(2020, 2, 29),
        date(2021, 1, 31),
        date(2021, 1, 3),
        date(9990, 12, 31),
    ],
    "ts": [
        *(datetime(2020, 10, 25, hour, 30) for hour in range(4)),
        *(datetime(2020, 3, 29, hour) for hour in range(4)),
        *(
            datetime(1969, 12, 31, 23, 59, 59, 120_000),
            datetime(1915, 8, 4, 23, 50),
            datetime(2011, 12, 30, 12),
        ),
    ],
    "b": [True, False],
}
_TYPES = {"d": pa.decimal128(10, 2), "wide": pa.decimal128(38, 9), "tz": pa.timestamp("us", "UTC")}


def edge_table(rows=400, seed=0):
    """Each column has its edges, NULLs and random values."""
    chance = random.Random(seed)
    others = {
        "i": lambda: chance.randint(-3000, 3000),
        "big": lambda: chance.randint(-(2**62), 2**62),
        "x": lambda: round(chance.uniform(-100, 100), chance.randint(0, 4)),
        "wild": lambda: chance.uniform(-1, 1) * 10 ** chance.randint(-5, 30),
        "d": lambda: Decimal(chance.randint(-(10**6), 10**6)) / 100,
        "wide": lambda: Decimal(f"{chance.randint(-(10 ** (n := chance.randint(1, 34))), 10**n)}E-9"),
        "day": lambda: date(1990, 1, 1) + timedelta(chance.randrange(20_000)),
        "ts": lambda: datetime(1901, 1, 1) + timedelta(microseconds=chance.randrange(6 * 10**15)),
    }

    def column(name):
        drawn = [others[name]() for _ in range(rows // 2)] if name in others else []
        values = ([None, *_EDGES[name]] * rows)[: rows - len(drawn)] + drawn
        return chance.sample(values, rows)

    columns = {"id": range(rows), **{name: column(name) for name in _EDGES}}
    columns |= {
        "j": column("i"),
        "y": column("x"),
        "e": column("d"),
        "u": column("s"),
        "other": column("day"),
    }
    columns |= {"tz": [time and time.replace(tzinfo=UTC) for time in column("ts")]}
    columns |= {
        "g": chance.choices(["a", "b", "B", "é", None], k=rows),
        "k": chance.choices([1, 2, 3, None], k=rows),
    }
    return pa.table(
        {name: pa.array(values, _TYPES.get("d" if name == "e" else name)) for name, values in columns.items()}
    )


def _each(text):
    return [part.strip() for part in text.replace("\n", ";").split(";") if part.strip()]


EXPRESSIONS = {
    "nulls": _each("""
        i = j; i <> j; wild < x; wild = wild; s < u; i IS DISTINCT FROM j; b IS TRUE; b IS NOT FALSE; NOT b
        b AND i > 0; b OR NULL; i IN (1, 2, NULL); i NOT IN (1, 2); x IN (0, 2.5); i BETWEEN j AND 7
        i + j BETWEEN 0 AND 9
        nullif(i, 0); coalesce(i, x, d); greatest(i, j); least(wild, x); greatest(s, u, 'b'); NULL
        CASE WHEN b THEN i WHEN x > 0 THEN d END; CASE k WHEN 1 THEN 'one' ELSE s END; ['a', 'b'][k]
        CASE WHEN k > 9 THEN CAST('x' AS INT) ELSE k END
    """),
    "division": _each("""
        i / j; x / y; wild / x; i / 0; d / e; big / 3; i // nullif(j, 0); i % nullif(j, 0); x % y; wild % x
        -7 // 2
        x // nullif(y, 0); d % nullif(e, 0); big::HUGEINT * 10 // 7; big::HUGEINT % 10; round(4000 * i / j, 2)
    """),
    "floats": _each("""
        x + y * 3 - wild; -x; abs(wild); sign(wild); sign(i); sqrt(wild); isnan(wild); isinf(wild)
        isfinite(wild)
        round(x); round(wild); round(x, 1); round(x, 2); round(wild, 9); round(x * 50, -2); round(wild, -3)
        round(big::DOUBLE, -3); round(big / 1e5, 2)
        round(round(round(x / 7, 3), 2), 1); floor(x); floor(wild); ceil(x); ceil(wild); trunc(x); trunc(wild)
        CAST(2.7 AS INT); x::INT; TRY_CAST(wild AS BIGINT); TRY_CAST(wild AS SMALLINT); big::DOUBLE
        wild::BOOLEAN
        (big::HUGEINT * big)::DOUBLE; pi() * x; x * pow(10, 3)
    """),
    "decimals": _each("""
        d + e; d - i; d * e::DECIMAL(20,2); d * 1.5; wide + d; wide * 3; -d; abs(wide); round(d)
        round(d, 1); round(d, -1); round(wide, 4)
        round(i, -1); round(i, 2); floor(d); ceil(wide); trunc(d); d::INT; d::DOUBLE; wide::DOUBLE
        d::DECIMAL(12,1)
        TRY_CAST(wide AS DECIMAL(9,2)); TRY_CAST(wide AS INT); x::DECIMAL(9,2); x::DECIMAL(38,9)
        i::DECIMAL(18,3)
        TRY_CAST(wild AS DECIMAL(38,9)); TRY_CAST(wild AS DECIMAL(18,0)); TRY_CAST(big AS INT); d = x; d < i
        b::INT
        d::VARCHAR; wide::VARCHAR; TRY_CAST(d AS DECIMAL(2,2))::VARCHAR; 12345678901234567890123 + i
    """),
    "text": _each(r"""
        s || u; concat(s, i, u); concat_ws('-', s, u); concat_ws(s, u, 'x'); length(s); strlen(s); upper(s)
        lower(s); trim(s)
        ltrim(s); rtrim(s, 'a '); trim(s, u); substring(s, 2); substring(s, k, 2); left(s, k); right(s, k)
        right(s, 0)
        lpad(s, 3, '0'); rpad(s, 5, 'xy'); replace(s, u, '_'); split_part(s, ',', k); split_part(s, '\', -1)
        contains(s, u); starts_with(s, u)
        ends_with(s, u); instr(s, u); md5(s); sha256(s); s LIKE u; s LIKE '_\_'; s NOT LIKE 'a_'
        s ILIKE '%SS%'
        s ILIKE 'οδοσ'; s NOT ILIKE u; i::VARCHAR; b::VARCHAR; s = 'it''s'; '${env:HOME}\n' || s
        regexp_matches(s, 'a$'); regexp_matches(s, '\s'); regexp_full_match(s, '.{2}')
        s SIMILAR TO 'a|[A-Z]\W\w+'
        regexp_matches(s, '^[^\d,]+$'); regexp_extract(s, '(\w)(,|\\)?', 2); regexp_extract(s, '[a-z]*')
        regexp_replace(s, 'a|,', '1$'); regexp_replace(s, '[,\s]+', '$0', 'g')
        TRY_CAST(numeral AS INT); TRY_CAST(numeral AS DECIMAL(9,2)); TRY_CAST(numeral AS DOUBLE)
        TRY_CAST(g AS BOOLEAN)
    """),
    "times": _each("""
        day + 1; day - k::INT; day - other; day + INTERVAL 1 MONTH; ts - INTERVAL '1 year 2 days 3 hours'
        tz + INTERVAL 1 DAY
        day < ts; day > '2020-01-01'; ts < TIMESTAMP '2020-03-29 02:00'
        tz >= TIMESTAMPTZ '2020-10-25 02:30+02'
        year(day); quarter(ts); month(tz); day(day); hour(tz); minute(ts); second(ts); week(day)
        dayofweek(day); isodow(ts)
        dayofyear(day); extract(year FROM tz); last_day(day); make_date(2020, k, 28); epoch_us(ts); ts::DATE
        tz::TIMESTAMP
        date_trunc('month', day); date_trunc('week', ts); date_trunc('hour', tz); day::TIMESTAMP
        ts::TIMESTAMPTZ
        date_diff('day', day, other); date_diff('month', day, other); date_diff('year', day, other)
        date_diff('quarter', day, other)
        date_diff('hour', ts, tz::TIMESTAMP); date_diff('second', ts, tz::TIMESTAMP)
        date_diff('day', ts, tz::TIMESTAMP)
        date_diff('minute', tz, ts::TIMESTAMPTZ); date_diff('month', tz, ts::TIMESTAMPTZ)
        strftime(day, '%Y-%m'); strftime(ts, '%d.%m.%Y at %H:%M:%S'); day::VARCHAR; ts::VARCHAR; tz::VARCHAR
        TRY_CAST(spelled AS DATE); TRY_CAST(spelled AS TIMESTAMP); TRY_CAST(spelled AS TIMESTAMPTZ)
        tz AT TIME ZONE 'Europe/Warsaw'; ts AT TIME ZONE 'Europe/Warsaw'; ts AT TIME ZONE 'Pacific/Apia'
        (tz AT TIME ZONE 'America/New_York')::DATE; timezone('UTC', ts)
    """),
    "windows": _each("""
        row_number() OVER (PARTITION BY g ORDER BY i, id); rank() OVER (ORDER BY i DESC)
        dense_rank() OVER (ORDER BY wild)
        percent_rank() OVER (ORDER BY s); cume_dist() OVER (ORDER BY s)
        ntile(7) OVER (PARTITION BY g ORDER BY i, id)
        lag(d) OVER (PARTITION BY g ORDER BY i, id); lead(s, 2, 'none') OVER (PARTITION BY g ORDER BY i, id)
        last_value(d IGNORE NULLS) OVER (PARTITION BY g ORDER BY i, id)
        first_value(s) OVER (PARTITION BY g ORDER BY i, id)
        sum(big) OVER (PARTITION BY g ORDER BY i, id ROWS 2 PRECEDING); sum(d) OVER (ORDER BY s)
        count(*) OVER ()
        count(i) FILTER (b) OVER (PARTITION BY k)
    """),
    "subqueries": _each("""
        i IN (SELECT j FROM t); i NOT IN (SELECT k FROM t WHERE k > 1); i IN (SELECT j FROM t WHERE false)
        i IN (SELECT j FROM t AS o WHERE o.g = t.g); i > ALL (SELECT k FROM t); EXISTS (FROM t WHERE k = 9)
        EXISTS (FROM t AS o WHERE o.i = t.j); (SELECT count(*) FROM t AS o WHERE o.k = t.i)
        (SELECT max(d) FROM t)
        (SELECT s FROM t AS o WHERE o.id = t.i); EXISTS (FROM t AS o WHERE o.g = t.g AND o.i > t.j)
    """),
}

QUERIES = [
    """SELECT g, k, grouping(g, k), count(*), count(i), sum(big), sum(d), sum(b), sum(i) / count(i),
       sum(wide) / count(wide), min(s),
       max(x + 1), median(i), count_if(b), bool_and(b), sum(i) FILTER (b), any_value(big * 0),
       sum(x::DECIMAL(38,9)) FROM t GROUP BY ROLLUP (g, k)""",
    """SELECT count(*), sum(i), max(i), count_if(b), 0 FROM t WHERE id < 0 GROUP BY ROLLUP (g)
       UNION ALL SELECT count(DISTINCT x), sum(DISTINCT k), min(DISTINCT i), count(DISTINCT wild), 1 FROM
       t""",
    "SELECT id, i FROM t ORDER BY i DESC, id LIMIT 30 OFFSET 3",
    "SELECT s, k FROM (SELECT DISTINCT s, k FROM t) ORDER BY s, k DESC NULLS FIRST",
    "SELECT k FROM t EXCEPT ALL SELECT i FROM t UNION ALL (SELECT i FROM t INTERSECT SELECT * FROM "
    "(VALUES (1), (NULL)))",
    """WITH w AS (SELECT id, i, x, 1 AS one FROM t) SELECT a.id, b.id AS other, b.one + 1
       FROM w AS a FULL JOIN w AS b ON a.x = b.x AND a.i + b.i > 0 ANTI JOIN t ON t.i = a.id""",
    "PIVOT (SELECT g, k, i FROM t) ON g IN ('a', 'é') USING sum(i)",
]
