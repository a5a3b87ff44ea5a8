"""Tables, publishing and procedures, against real PostgreSQL and, for the general path, SQLite."""

import shutil
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
import sqlalchemy as sa

from mspp_dagster.control.feeds.polling import Polls
from mspp_dagster.storage.repository import postgres_url
from tests.servers import free_port
from tests.site import names, wait_until

PASSWORD = "s3cr3t%2Fword"


class Warehouse:
    def __init__(self, url, monkeypatch):
        self.url = url
        self.engine = sa.create_engine(postgres_url(url) if url.startswith("postgres") else url)
        self.point_at = lambda url: monkeypatch.setenv("TEST_WAREHOUSE", url)
        self.point_at(url)

    def __call__(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                result = connection.execution_options(no_parameters=True).exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None


def model(folder, text, **settings):
    return folder.model(text, connections={"dwh": "${TEST_WAREHOUSE}"}, **settings)


@pytest.fixture
def pg(postgres, monkeypatch):
    warehouse = Warehouse(postgres.new_database().replace("postgres@", f"postgres:{PASSWORD}@"), monkeypatch)
    yield warehouse
    warehouse.engine.dispose()


@pytest.fixture(params=["postgresql", "sqlite"])
def dwh(request, tmp_path, monkeypatch):
    if request.param == "postgresql":
        yield request.getfixturevalue("pg")
    else:
        warehouse = Warehouse(f"sqlite:///{tmp_path}/warehouse.db", monkeypatch)
        yield warehouse
        warehouse.engine.dispose()


MONTHS = "periods: {frequency: month, from: 2020-01, to: 2020-03}\n"
BY_COLUMN = MONTHS + "datasets: {sales: {connection: dwh, table: sales, period_column: DAY}}"
BY_QUERY = (
    MONTHS
    + """datasets:
  sales:
    connection: dwh
    query: >
      SELECT * FROM sales WHERE coalesce(shop, '') NOT LIKE '%:x'
      AND day BETWEEN '{{ period.start }}' AND '{{ period.end }}' -- its month
"""
)
SALES = (
    "CREATE TABLE sales (day date, shop text, n bigint)",
    "INSERT INTO sales VALUES ('2020-01-31', '01', 9007199254740993), ('2020-02-01', '', NULL), "
    "('2020-02-02', NULL, 3)",
)


@pytest.mark.parametrize("text", [BY_COLUMN, BY_QUERY], ids=["column", "query"])
def test_a_period_is_read_from_a_table_and_a_change_to_it_is_noticed(folder, dwh, text):
    dwh(*SALES)
    project = model(folder, text)
    assert "has no rows for sales 2020-03" in project.update().waiting[0].reason
    assert [row[2:] for row in folder.rows("sales")] == [("01", 9007199254740993), ("", None), (None, 3)]
    assert project.update().ran == []

    dwh("UPDATE sales SET n = 4 WHERE n = 3")
    assert [row.timeliness for row in project.status()][:2] == ["current", "out_of_date"]
    assert names(project.update().ran) == ["load_sales 2020-02"]

    dwh("DELETE FROM sales WHERE shop = '01'")
    assert "has lost 2020-01" in project.update().failed[0].error


def test_postgresqls_types_arrive_unchanged(folder, pg):
    pg(
        "CREATE SCHEMA s",
        'CREATE TABLE s."Wide" (a numeric(30,10), b numeric, c float8, d bool, e timestamptz, f text)',
        'INSERT INTO s."Wide" VALUES (12345678901234567890.0123456789, 0.125, 0.1, true, \'2020-01-31 '
        "23:30Z', E'ż\"\\r\\n,')",
        "INSERT INTO s.\"Wide\" (b, e) VALUES (1e20, '2020-02-02Z')",
    )
    text = MONTHS + "datasets: {wide: {connection: dwh, table: s.Wide, period_column: e}}"
    model(folder, text, timezone="Europe/Warsaw").update()
    assert folder.rows("wide", "2020-02") == [
        (
            Decimal("12345678901234567890.0123456789"),
            Decimal("0.125"),
            0.1,
            True,
            datetime(2020, 1, 31, 23, 30, tzinfo=UTC),
            'ż"\r\n,',
        ),
        (None, 10**20, None, None, datetime(2020, 2, 2, tzinfo=UTC), None),
    ]


def test_a_database_that_is_down_leaves_nothing_current_and_no_password_shows(folder, pg):
    pg(*SALES)
    folder.write(
        "leak.py",
        "import os\ndef show(ctx):\n    print(os.environ['TEST_WAREHOUSE'])\n    raise "
        "ValueError(os.environ['TEST_WAREHOUSE'])\n",
    )
    project = model(folder, BY_COLUMN + "\nprocesses: {leak: {python: 'leak:show'}}")
    project.update()
    pg.point_at(f"postgresql://postgres:{PASSWORD}@127.0.0.1:{free_port()}/x")
    assert "current" not in folder.timeliness().values()
    outputs = [
        folder.cli(*command)
        for command in (["update"], ["why", "sales"], ["log", "leak"], ["history", "--json"])
    ]
    assert ("The connection dwh cannot be opened" in outputs[0].err, "postgres:***@" in outputs[2].out) == (
        True,
        True,
    )
    assert not any("s3cr3t" in output.out + output.err for output in outputs)
    pg.point_at(pg.url)
    assert folder.status("sales", "2020-01").timeliness == "current"


def test_sensors_do_not_scan_a_table_at_every_tick(folder, pg, platform, monkeypatch):
    monkeypatch.setattr(Polls, "_shared", {})
    pg(*SALES)
    model(folder, BY_COLUMN).update()
    assert platform.tick("mspp_deliveries") == []
    pg("UPDATE sales SET n = 4 WHERE n = 3")
    assert platform.tick("mspp_deliveries") == []
    model(folder, BY_COLUMN, poll="0s")
    assert (len(platform.tick("mspp_deliveries")), folder.status("sales", "2020-02").version) == (1, 2)


PUBLISHED = """
periods: {from: 2020, to: 2021}
datasets: {figures: {file: "{period}.csv", columns: {code: text, x: "decimal(9,3)"}}}
processes:
  accept: {kind: virtual, sets: {figures: {acceptance: accepted}}}
  release:
    reads: figures
    requires: {figures: {acceptance: accepted}}
    publish: {connection: dwh, table: figures}
"""


def release(folder, year, rows):
    folder.write(f"{year}.csv", f"code,x\n{rows}\n")
    folder.project.update()
    folder.project.run("accept", year)
    return folder.project.update()


def test_publishing_replaces_one_period_and_waits_for_its_requirements(folder, dwh):
    project = model(folder, PUBLISHED)
    release(folder, 2020, '01,1.5\n"\'); DROP TABLE x; --",')
    release(folder, 2021, "01,2.5")
    first = [("2020", "01", 1.5), ("2020", "'); DROP TABLE x; --", None), ("2021", "01", 2.5)]
    assert set(dwh("SELECT * FROM figures")) == set(first)

    folder.write("2020.csv", "code,x\n02,7\n")
    project.update()
    assert set(dwh("SELECT * FROM figures")) == set(first)
    release(folder, 2020, "02,7")
    assert (dwh("SELECT * FROM figures ORDER BY 1"), project.outbox()) == (
        [("2020", "02", 7), ("2021", "01", 2.5)],
        [],
    )


def test_a_publication_that_fails_changes_nothing_and_never_replaces_a_newer_one(folder, pg):
    pg("CREATE TABLE figures (period date, code text CONSTRAINT known CHECK (code <> 'new'), x numeric(9,1))")
    project = model(folder, PUBLISHED)
    release(folder, 2020, "01,1")
    assert release(folder, 2020, "01,2\nnew,2").undelivered == 1
    assert release(folder, 2020, "01,3.25").undelivered == 1
    assert pg("SELECT * FROM figures") == [(date(2020, 1, 1), "01", 1)]
    assert "which would alter 3.25" in project.outbox()[0].error

    release(folder, 2020, "01,4")
    pg("ALTER TABLE figures DROP CONSTRAINT known")
    assert (project.outbox(send=True), pg("SELECT code, x FROM figures")) == ([], [("01", 4)])


CALLED = """
periods: {from: 2020, to: 2020}
statuses: {state: [whole, partial]}
datasets: {balance: {connection: dwh, table: balance, period_column: year}}
processes:
  compute:
    writes: balance
    procedure: {connection: dwh, name: compute}
    on_result: {10: {balance: {state: partial}}}
"""
TABLES = "CREATE TABLE balance (year int, n int); CREATE TABLE calls (n int)"


def define(pg, head="PROCEDURE compute(p text, INOUT result int)", n=1, ending=""):
    pg(f"""
        CREATE OR REPLACE {head} LANGUAGE plpgsql AS $$ BEGIN
          INSERT INTO calls VALUES (1);
          DELETE FROM balance; INSERT INTO balance VALUES (left(p::text, 4)::int, {n});
          FOR i IN 1..60 LOOP RAISE NOTICE 'step % of %', i, p; END LOOP;
          {ending}
        END $$
    """)


@pytest.mark.parametrize(
    ("head", "ending", "state"),
    [
        ("PROCEDURE compute(p text, INOUT result int)", "COMMIT; result := 10;", "partial"),
        ("PROCEDURE compute(p date)", "", "whole"),
        ("FUNCTION compute(p int) RETURNS int", "RETURN 10;", "partial"),
        ("FUNCTION compute(p varchar) RETURNS void", "", "whole"),
    ],
)
def test_a_procedure_is_called_with_the_period_and_its_table_is_stored(folder, pg, head, ending, state):
    pg(TABLES)
    define(pg, head, ending=ending)
    project = model(folder, CALLED)
    assert project.update().failed == []
    assert (folder.rows("balance", 2020), folder.status("balance").own) == ([(2020, 1)], {"state": state})
    assert project.log("compute")[0].log.count("NOTICE:  step") == 60


def test_its_body_is_part_of_the_recipe_and_an_equal_result_keeps_the_version(folder, pg):
    pg(TABLES)
    project = model(folder, CALLED)
    assert "There is no procedure or function compute" in project.update().waiting[0].reason
    for n, changed in ((1, [True]), (1, []), ("2 - 1", [False]), (2, [True])):
        define(pg, n=n)
        assert [ran.changed for ran in project.update().ran] == changed

    define(pg, ending="RAISE EXCEPTION 'no luck';")
    for _ in range(2):
        assert project.update().failed[0].error.startswith("The database dwh says: no luck")

    define(pg, ending="COMMIT; RAISE EXCEPTION 'no luck';")
    assert len(project.update().failed) == 1
    assert "may have written to the database" in project.update().waiting[0].reason


def function(name, figure):
    body = f"BEGIN RETURN {figure}; END"
    return f"CREATE OR REPLACE FUNCTION {name}() RETURNS int LANGUAGE plpgsql AS $$ {body} $$"


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("public.rate", function("rate", '3 + lib."Base"() + (SELECT n FROM extra)')),
        ("lib.Base", function('lib."Base"', 4)),
        ("public.extra", "CREATE OR REPLACE VIEW extra AS SELECT 4 AS n"),
    ],
)
def test_the_routines_and_views_that_a_procedure_uses_make_it_due(folder, pg, name, edit):
    pg(TABLES, "CREATE SCHEMA lib; CREATE SCHEMA other; CREATE VIEW extra AS SELECT 1 AS n")
    pg(function('lib."Base"', 1), function("rate", 'lib."Base"() + (SELECT n FROM extra)'))
    define(pg, n="RATE()", ending="-- Once it called unused().")
    project = model(folder, CALLED)
    assert project.update().failed == []
    pg(function("unused", 9), function("other.rate", 9))
    assert folder.timeliness() == {"balance 2020": "current"}
    pg(edit)
    assert project.why("balance", 2020)[0].causes[0].reasons == [
        f"{name}, which the procedure used, has changed"
    ]
    assert project.update().failed == []
    assert (folder.rows("balance", 2020), folder.timeliness()) == ([(2020, 5)], {"balance 2020": "current"})


def test_a_failed_call_is_not_repeated_if_a_routine_that_it_calls_has_committed(folder, pg):
    pg(TABLES, "CREATE PROCEDURE settle() LANGUAGE plpgsql AS $$ BEGIN COMMIT; END $$")
    define(pg, ending="CALL settle(); RAISE EXCEPTION 'no luck';")
    project = model(folder, CALLED)
    assert len(project.update().failed) == 1
    assert "may have written to the database" in project.update().waiting[0].reason
    assert pg("SELECT count(*) FROM calls") == [(1,)]


@pytest.mark.parametrize("idempotent", [False, True])
@pytest.mark.parametrize("how", ["killed", "timed out"])
def test_an_interrupted_call_is_made_again_only_if_it_is_idempotent(folder, pg, idempotent, how):
    pg(TABLES)
    define(pg, ending="COMMIT; IF (SELECT count(*) FROM calls) = 1 THEN PERFORM pg_sleep(20); END IF;")
    project = model(
        folder, CALLED + f"    idempotent: {idempotent}\n    timeout: {'60s' if how == 'killed' else '2s'}"
    )
    with folder.spawn("update") as update:
        wait_until(lambda: pg("SELECT n FROM calls"))
        if how == "killed":
            update.kill()
        update.communicate()

    report = project.update()
    assert (len(report.ran), len(pg("SELECT n FROM calls"))) == ((1, 2) if idempotent else (0, 1))
    if not idempotent:
        assert report.waiting[0].next == "mspp run compute -p 2020 --force"
        assert len(project.run("compute", 2020, force=True).ran) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BY_COLUMN.replace("dwh", "dhw"), 'not under settings.connections. Did you mean "dwh"?'),
        (BY_COLUMN.replace(", period_column: DAY", ""), "name the table's period_column"),
        (CALLED + "    retries: 1", "needs idempotent: true"),
        (
            CALLED.replace("connection: dwh, table: balance, period_column: year", ""),
            "has no table to read it from",
        ),
        (
            PUBLISHED + "  again: {reads: figures, publish: {connection: dwh, table: figures}}",
            "both publish to figures",
        ),
    ],
)
def test_a_wrong_use_of_a_database_is_an_error_in_the_model(folder, monkeypatch, text, message):
    monkeypatch.setenv("TEST_WAREHOUSE", "sqlite://")
    (error,) = model(folder, text).validate().errors
    assert message in error.message


def test_a_publication_keeps_instants_and_replaces_every_day_of_its_period(folder, pg):
    pg(
        "CREATE TABLE figures (period date, code text, x timestamptz)",
        "INSERT INTO figures VALUES ('2020-12-31')",
    )
    model(folder, PUBLISHED.replace('"decimal(9,3)"', "timestamp"), timezone="Europe/Warsaw")
    release(folder, 2020, "01,2020-01-10T12:00:00Z")
    assert pg("SELECT x FROM figures") == [(datetime(2020, 1, 10, 12, tzinfo=UTC),)]


def test_a_restored_project_does_not_take_its_publication_for_delivered(folder, dwh, tmp_path):
    project = model(folder, PUBLISHED)
    release(folder, 2020, "01,1")
    project.close()
    shutil.copytree(folder.root / ".mspp", tmp_path / "copy")
    for value in (2, 3):
        release(folder, 2020, f"01,{value}")
    project.close()
    shutil.rmtree(folder.root / ".mspp")
    shutil.copytree(tmp_path / "copy", folder.root / ".mspp")
    assert "the table holds version 3" in release(folder, 2020, "01,4").waiting[-1].reason
    assert folder.cli("update", "figures", "-p", 2020, "--strict").code == 3


def test_a_relative_sqlite_path_starts_at_the_project(folder, monkeypatch):
    warehouse = Warehouse(f"sqlite:///{folder.root}/own.db", monkeypatch)
    warehouse(*SALES)
    warehouse.engine.dispose()
    warehouse.point_at("sqlite:///own.db")
    assert len(model(folder, BY_COLUMN).update().ran) == 2
