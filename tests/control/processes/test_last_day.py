"""A timestamp that is compared with `period.end` would lose the last day, so that is refused."""

from datetime import date

import pytest

from mspp_dagster.engines.engine import Engine, Table
from mspp_dagster.errors import DataError
from mspp_dagster.model.tables import Shape
from tests.control.processes.test_databases import dwh, model, pg  # noqa: F401 (fixtures)

END = "DATE '2024-01-31'"
JANUARY = "periods: {frequency: month, from: 2024-01, to: 2024-01}\n"
EVENTS = "ts,d\n2024-01-15 10:00,2024-01-15\n2024-01-31 10:00,2024-01-31\n"


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("last_day")
    engine = Engine(folder)
    engine.connection.execute(
        "COPY (SELECT TIMESTAMP '2024-01-31 10:00' AS ts, ts::TIMESTAMPTZ AS tz, ts::DATE AS d, "
        "d::TIMESTAMP AS midnight, "
        f"ts::TEXT AS s, d::TEXT AS sd, 'a' AS g, 1 AS n) TO '{folder}/e.parquet'"
    )

    def checking(sql):
        sql = (sql if "FROM" in sql else f"FROM e WHERE {sql}").replace("$END", END)
        tables, result = {"e": Table([("", folder / "e.parquet")], 1)}, folder / "out.parquet"
        result.unlink(missing_ok=True)
        engine.run_query(sql, tables, Shape(), result)
        engine.check_last_day(sql, tables, {date(2024, 1, 31)})
        return result

    yield checking
    engine.close()


@pytest.mark.parametrize(
    "sql",
    [
        "ts <= $END",
        "ts > $END",
        "$END >= ts",
        "$END < ts",
        "tz <= $END",
        "s <= '2024-01-31'",
        "e.S BETWEEN '2024-01-01' AND '2024-01-31'",
        "e.ts BETWEEN DATE '2024-01-01' AND $END",
        "ts NOT BETWEEN '2024-01-01' AND '2024-01-31'",
        "$END BETWEEN ts AND DATE '2030-01-01'",
        "ts <= '2024-01-31'",
        "ts <= ('2024-01-31'::DATE)::TIMESTAMP",
        "ts <= CAST('2024-01-31' AS TIMESTAMPTZ)",
        "ts <= TRY_CAST('2024-01-31' AS DATE)",
        "ts <= TIMESTAMP '2024-01-31 00:00:00'",
        "ts <= date('2024-01-31')",
        "ts <= strptime('31.01.2024', '%d.%m.%Y')",
        "ts <= make_date(2024, 1, 31)",
        "ts <= least(d + 5, $END)",
        "s::TIMESTAMP <= $END",
        "strptime(s, '%Y-%m-%d %H:%M:%S') <= $END",
        "coalesce(ts, d) <= $END",
        "ts + INTERVAL 1 DAY <= $END",
        "d + INTERVAL 5 HOUR <= $END",
        "date_trunc('hour', ts) <= $END",
        "d <= $END AND ts <= $END",
        "SELECT count(*) FILTER (ts <= $END) FROM e",
        "SELECT CASE WHEN ts > $END THEN 1 END FROM e; -- late",
        "SELECT g FROM e GROUP BY g HAVING max(ts) <= $END",
        "SELECT ts <= $END, count(*) FROM e GROUP BY ts <= $END",
        "FROM e a JOIN e b ON a.g = b.g AND b.ts <= $END",
        "FROM e a WHERE EXISTS (FROM e b WHERE a.ts <= $END)",
        "FROM (SELECT ts AS d FROM e) WHERE d <= $END",
        "WITH p AS (SELECT $END AS until) FROM e, p WHERE ts <= p.until",
        "WITH p(until) AS (SELECT $END) FROM e WHERE ts <= (SELECT until FROM p)",
        "FROM e, (VALUES ($END)) p(until) WHERE ts <= until",
        "PIVOT (FROM e WHERE ts <= $END) ON g USING sum(n)",
        "ts = $END",
        "$END <> tz",
        "s = '2024-01-31'",
        "ts IN (DATE '2023-12-31', $END)",
        "ts <= last_day(DATE '2024-01-01')",
        "ts > last_day(make_date(2024, 1, 1))",
        "ts <= DATE '2024-02-01' - 1",
        "ts <= ('2024-02-01'::DATE - INTERVAL '1 day')::DATE",
        "ts <= date_add(DATE '2024-02-01', INTERVAL (-1) DAY)",
        "ts BETWEEN '2024-01-01' AND DATE '2024-01-01' + INTERVAL 1 MONTH - INTERVAL 1 DAY",
        "WITH p AS (SELECT DATE '2024-01-01' AS since) FROM e, p WHERE ts <= last_day(p.since)",
    ],
)
def test_a_timestamp_compared_with_the_last_day_is_refused(check, sql):
    with pytest.raises(DataError, match=r"period\.next_start"):
        check(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "d <= $END",
        "d BETWEEN '2024-01-01' AND '2024-01-31'",
        "d <= TIMESTAMP '2024-01-31'",
        "sd <= '2024-01-31'",
        "left(s, 10) <= '2024-01-31'",
        "FROM (SELECT left(s, 10) AS s FROM e) WHERE s <= '2024-01-31'",
        "ts::DATE <= $END",
        "date(ts) <= $END",
        "ts < DATE '2024-02-01'",
        "ts < $END + INTERVAL 1 DAY",
        "ts < $END + 1",
        "ts <= '2024-01-31 23:59:59.999999'",
        "ts >= $END",
        "ts > $END - INTERVAL 7 DAY",
        "ts <= DATE '2023-12-31'",
        "date_trunc('day', ts) <= $END",
        "date_trunc('month', d) <= $END",
        "time_bucket(INTERVAL 1 WEEK, ts) <= $END",
        "d + INTERVAL 18 YEAR <= $END",
        "d - INTERVAL '1 year 2 months' <= $END",
        "d + n * INTERVAL 1 MONTH <= $END",
        "d + INTERVAL (n) DAY <= $END",
        "d + to_years(n) <= $END",
        "d + to_days(n) <= $END",
        "date_add(d, INTERVAL 2 MONTH) <= $END",
        "d::TIMESTAMP <= $END",
        "strptime(sd, '%Y-%m-%d') <= $END",
        "try_strptime(sd, '%Y-%m-%d') <= $END",
        "coalesce(d + INTERVAL 1 YEAR, d) <= $END",
        "SELECT ts, $END AS until FROM e WHERE s <> 'ts <= ''2024-01-31''' -- ts <= $END",
        "FROM (SELECT ts::DATE AS ts FROM e) WHERE ts <= $END",
        "FROM (SELECT date_trunc('month', ts) AS month, hour(s::TIMESTAMP) FROM e) WHERE month <= $END",
        "FROM generate_series(DATE '2024-01-01', DATE '2024-03-01', INTERVAL 1 DAY) t(day) WHERE day <= $END",
        "FROM range(DATE '2024-01-01', DATE '2024-03-01', INTERVAL 1 DAY) t(day) WHERE day <= $END",
        "SELECT g FROM e GROUP BY g HAVING max(d) <= $END",
        "PIVOT (FROM e WHERE d <= $END) ON g USING sum(n)",
        "d = $END",
        "ts::DATE = $END",
        "midnight = $END",
        "last_day(ts) = $END",
        "date_trunc('day', ts) IN ($END)",
        "d <= last_day(DATE '2024-01-01')",
        "d <= DATE '2024-02-01' - 1",
        "ts < last_day(DATE '2024-01-01') + 1",
        "ts >= DATE '2024-02-01' - 1",
        "ts > DATE '2024-02-01' - INTERVAL 1 DAY",
        "ts <= DATE '2024-02-01' - INTERVAL 1 MICROSECOND",
        "ts <= $END + INTERVAL 1 DAY - INTERVAL 1 SECOND",
    ],
)
def test_a_comparison_that_keeps_the_last_day_runs(check, sql):
    assert check(sql).is_file()


def counting(folder, condition, periods=JANUARY):
    folder.write("e.csv", EVENTS)
    folder.write("sql/within.sql", "{% macro within(name, p) %}{{ name }} <= '{{ p.end }}'{% endmacro %}")
    folder.write("sql/n.sql", f"SELECT count(*) AS n FROM e WHERE {condition}")
    return folder.model(
        periods + "datasets: {e: {file: e.csv, periods: none}, n: {}}\n"
        "processes: {count: {reads: e, writes: n, sql: sql/n.sql}}"
    )


@pytest.mark.parametrize(
    "condition",
    [
        "ts BETWEEN DATE '{{ period.start }}' AND DATE '{{ period.end }}'",
        "ts > '{{ period.shift(-1).end }}'",
        "ts = '{{ period.end }}'",
        "ts <= last_day(DATE '{{ period.start }}')",
        "ts <= DATE '{{ period.next_start }}' - 1",
        "ts <= DATE '{{ period.shift(2).start }}' - INTERVAL 1 DAY",
        "{% from 'sql/within.sql' import within %}{{ within('ts', period) }}",
        "{% set last = period.end.isoformat() %}ts <= '{{ last }}'",
    ],
)
def test_a_process_fails_and_names_the_way_to_write_it(folder, condition):
    (failed,) = counting(folder, condition).update().failed
    assert "Write ts < '{{ period.next_start }}'" in failed.error
    (warning,) = folder.project.validate().warnings
    assert (warning.file, "period.next_start" in warning.message) == ("sql/n.sql", True)
    folder.edit(condition, "ts < '{{ period.next_start }}' AND d <= '{{ period.end }}'", "sql/n.sql")
    assert (folder.project.update().failed, folder.rows("n", "2024-01")) == ([], [(2,)])
    assert folder.project.validate().warnings == []


def test_the_start_of_a_day_is_not_taken_for_its_end(folder):
    days = "periods: {frequency: day, from: 2024-01-31, to: 2024-01-31}\n"
    counting(folder, "ts > '{{ period.start }}' AND d - 1 < d", days).update()
    assert folder.rows("n", "2024-01-31") == [(1,)]


@pytest.mark.parametrize(
    ("subject", "culprit"),
    [
        ("rules: {early: \"ts <= '{{ period.end }}'\"}", "rule early"),
        ("rules: {early: \"max(ts) <= DATE '{{ period.end }}'\"}", "rule early"),
        ("sql: \"FROM e WHERE ts <= '{{ period.end }}'\", rules: {early: d IS NOT NULL}", "the query"),
        ("sql: SELECT ts AS d FROM e, rules: {early: \"d <= '{{ period.end }}'\"}", "rule early"),
        ("rules: {early: \"d <= '{{ period.end }}' AND ts::DATE <= '{{ period.end }}'\"}", None),
    ],
)
def test_an_assessment_fails_and_names_the_rule(folder, subject, culprit):
    folder.write("2024-01.csv", EVENTS)
    text = (
        JANUARY + "datasets: {e: {file: '{period}.csv'}}\n" + f"quality: {{events: {{reads: e, {subject}}}}}"
    )
    errors = [failed.error.partition(" cannot run")[0] for failed in folder.model(text).update().failed]
    warned = [found.message.split(": ")[1] for found in folder.project.validate().warnings]
    assert (errors, warned) == (([culprit], [f"{culprit} cannot run"]) if culprit else ([], []))


@pytest.mark.parametrize(
    ("condition", "is_refused"),
    [
        ("ts BETWEEN '{{ period.start }}' AND '{{ period.end }}'", True),
        ("'{{ period.end }}' >= e.ts", True),
        ("d BETWEEN '{{ period.start }}' AND '{{ period.end }}'", False),
        ("date(ts) <= '{{ period.end }}'", False),
        ("s <= '{{ period.end }}'", True),
        ("sd <= '{{ period.end }}'", False),
        ("ts = '{{ period.end }}' OR d < '{{ period.end }}'", True),
        ("d = '{{ period.end }}' OR d < '{{ period.end }}'", False),
        ("ts < '{{ period.next_start }}'", False),
    ],
)
def test_a_query_to_a_database_is_judged_by_that_databases_types(folder, dwh, condition, is_refused):  # noqa: F811
    dwh(
        "CREATE TABLE events (ts timestamp, d date)",
        "INSERT INTO events VALUES ('2024-01-15 10:00', '2024-01-15'), ('2024-01-31 10:00', '2024-01-31')",
        "ALTER TABLE events ADD s text",
        "ALTER TABLE events ADD sd text",
        "UPDATE events SET s = CAST(ts AS text), sd = CAST(d AS text)",
    )
    query = f"SELECT * FROM events e WHERE {condition}"
    report = model(folder, JANUARY + f'datasets: {{e: {{connection: dwh, query: "{query}"}}}}').update()
    if is_refused:
        assert "period.next_start" in report.failed[0].error
    else:
        assert len(folder.rows("e")) == 2


def test_a_database_column_of_midnights_may_equal_the_last_day(folder, pg):  # noqa: F811
    pg("CREATE TABLE stocks (at timestamp)", "INSERT INTO stocks VALUES ('2023-12-31'), ('2024-01-31')")
    query = "SELECT * FROM stocks WHERE at = '{{ period.end }}'"
    report = model(folder, JANUARY + f'datasets: {{e: {{connection: dwh, query: "{query}"}}}}').update()
    assert (report.failed, len(folder.rows("e"))) == ([], 1)
