"""What a Python function reads besides its sources is part of its recipe, and nothing else is."""

import os
import shutil
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import pytest

from mspp_dagster.control.processes.unattended_rules import UnattendedRules
from mspp_dagster.model.definitions import Collection

pytestmark = pytest.mark.slow

MODEL = """
periods: {from: 2020, to: 2021}
datasets: {out: {}}
processes:
  compute: {writes: out, python: "steps:compute"}
  accept: {kind: virtual, sets: {out: {acceptance: accepted}}}
"""


def build(folder, *lines, **settings):
    """Builds both years with a function whose last line is an expression for its one figure."""
    *first, figure = lines
    body = "".join(f"    {line}\n" for line in [*first, f"return pd.DataFrame({{'n': [int({figure})]}})"])
    header = "import glob, os, subprocess, sys, tempfile\nfrom pathlib import Path\nimport pandas as pd\n"
    folder.write("steps.py", f"{header}def compute(ctx):\n{body}")
    assert folder.model(MODEL, **settings).update().failed == []
    assert is_current(folder)
    return folder.project


def is_current(folder):
    return set(folder.timeliness().values()) == {"current"}


def reasons(folder):
    return folder.project.why("out", 2020)[0].causes[0].reasons


def rebuilt(folder):
    assert folder.project.update().failed == []
    assert is_current(folder)
    return folder.rows("out", 2020)[0][0]


def stored_bytes(folder):
    folder.close()
    return b"".join(path.read_bytes() for path in (folder.root / ".mspp").rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "figure",
    [
        "os.environ['RATE']",
        "os.getenv('RA' + 'te'.upper())",
        "dict(os.environ)['RATE']",
        "os.path.expandvars('$RATE')",
    ],
)
def test_a_variable_that_the_function_reads_is_watched_and_no_other(folder, monkeypatch, figure):
    monkeypatch.setenv("RATE", "2")
    monkeypatch.setenv("OTHER", "1")
    build(folder, figure)
    monkeypatch.setenv("OTHER", "2")
    assert is_current(folder)
    monkeypatch.setenv("RATE", "3")
    assert reasons(folder) == ["the environment variable RATE has changed"]
    assert rebuilt(folder) == 3


def test_setting_and_unsetting_a_variable_are_changes(site, monkeypatch):
    build(site, "os.environ.get('RATE', 1)")
    monkeypatch.setenv("RATE", "3")
    assert reasons(site) == ["the environment variable RATE is now set"]
    assert rebuilt(site) == 3
    monkeypatch.delenv("RATE")
    assert reasons(site) == ["the environment variable RATE is no longer set"]


def test_a_shell_a_server_and_a_worker_agree_whatever_their_sessions_set(folder, monkeypatch):
    names = ["PATH", "HOME", "USER", "TZ", "PWD", "DAGSTER_HOME", "MSPP_PROJECT", "MSPP_DAGSTER_STORAGE"]
    prefixed = "[name for name in os.environ if name.startswith('MSPP_')]"
    build(folder, f"[os.getenv(name) for name in {names}]", prefixed, "1")
    for name in [*names, "MSPP_WORKER_STATE", "MSPP_DAGSTER_BROKER"]:
        monkeypatch.setenv(name, "UTC" if name == "TZ" else str(folder.root.parent / "elsewhere"))
    assert is_current(folder)


def test_a_secret_is_neither_stored_nor_shown(folder, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2-token")
    folder.write(".env", "hunter2-dotenv")
    folder.write("../password", "hunter2-outside")
    project = build(
        folder,
        "import contextlib, duckdb",
        "os.path.exists(os.environ['TOKEN'])",
        "with contextlib.suppress(duckdb.Error):",
        "    duckdb.sql(f\"NOT SQL; ATTACH 'password={os.environ['TOKEN']}'\")",
        "len(open('.env').read() + open('../password').read())",
    )
    for record in (*project.versions("out"), *project.log("compute")):
        assert all(note.startswith("version of package ") for note in record.deliveries)
    monkeypatch.setenv("TOKEN", "hunter2-next")
    folder.write(".env", "hunter2-changed")
    assert sorted(reasons(folder)) == [
        "the environment variable TOKEN has changed",
        "the file .env has changed",
    ]
    assert b"hunter2" not in stored_bytes(folder)


def test_two_projects_store_other_digests_of_one_secret(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "1234")
    other, digests = type(folder)(tmp_path / "other"), set()
    for site in (folder, other):
        heads = build(site, "len(os.environ['TOKEN'])").session().ledger.board.heads.values()
        digests |= {
            value
            for head in heads
            for watched, value in head.notes.watched().items()
            if watched.name == "TOKEN"
        }
    other.close()
    assert len(digests) == 2


@pytest.mark.parametrize("is_relative", [True, False])
def test_a_file_outside_the_project_is_watched(folder, is_relative):
    path = folder.write("../share/rate", "2").resolve()
    name = "../share/rate" if is_relative else str(path)
    project = build(folder, f"Path({name!r}).read_text()")
    folder.write("../share/rate", "2")
    folder.write("../share/other", "9")
    assert is_current(folder)
    assert project.reproduce("out", 2020)[0].matches

    folder.write("../share/rate", "3")
    assert reasons(folder) == [f"the file {name} has changed"]
    assert rebuilt(folder) == 3
    (step,) = project.reproduce("out", 2020, version=1)[0].steps
    assert step.finding == "differs"
    assert step.detail.endswith(f"Since it was built: the file {name} has changed.")


def write_rate(path, rate):
    frame = pd.DataFrame({"r": [rate]})
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        with closing((duckdb if path.suffix == ".duckdb" else sqlite3).connect(str(path))) as connection:
            connection.execute("DROP TABLE IF EXISTS t")
            connection.execute(f"CREATE TABLE t AS SELECT {rate} AS r")


@pytest.mark.parametrize(
    ("suffix", "module", "figure"),
    [
        ("csv", "polars", "polars.read_csv(name)['r'][0]"),
        ("parquet", "polars", "polars.scan_parquet(source=[Path(name)]).collect()['r'][0]"),
        ("parquet", "pandas", "pd.read_parquet(name).r[0]"),
        ("parquet", "pyarrow.parquet", "pyarrow.parquet.read_table(name)['r'][0].as_py()"),
        ("csv", "pyarrow.csv", "pyarrow.csv.read_csv(name)['r'][0].as_py()"),
        ("csv", "duckdb", "duckdb.sql(f\"FROM '{name}'\").fetchall()[0][0]"),
        ("parquet", "duckdb", "duckdb.connect().execute('FROM read_parquet(?)', [name]).fetchall()[0][0]"),
        ("duckdb", "duckdb", "duckdb.connect(name).sql('FROM t').fetchall()[0][0]"),
        ("sqlite", "sqlite3", "sqlite3.connect(name).execute('SELECT r FROM t').fetchall()[0][0]"),
        ("csv", "polars", "polars.sql(f\"SELECT r FROM read_csv('{name}')\").collect()['r'][0]"),
        ("csv", "subprocess", "subprocess.check_output(['tail', '-n1', name])"),
        ("csv", "numpy", "numpy.loadtxt(name, skiprows=1)"),
    ],
)
def test_a_computed_path_given_to_a_library_is_watched_in_its_own_period(folder, suffix, module, figure):
    for year in (2020, 2021):
        write_rate(folder.root.parent / f"share/rate_{year}.{suffix}", 2)
    build(folder, f"import {module}", f"name = f'../share/rate_{{ctx.period}}.{suffix}'", figure)
    write_rate(folder.root.parent / f"share/rate_2020.{suffix}", 5)
    assert folder.timeliness() == {"out 2020": "out_of_date", "out 2021": "current"}
    assert rebuilt(folder) == 5


def test_duckdb_still_finds_a_frame_among_the_functions_variables(folder):
    query = "SELECT sum(r) FROM rates WHERE 'a' IS DISTINCT FROM 'b'"
    build(
        folder,
        "import duckdb",
        "rates = pd.DataFrame({'r': [3, 4]})",
        f'duckdb.sql("{query}").fetchall()[0][0]',
    )
    folder.write("b", "not read")
    assert (folder.rows("out", 2020), is_current(folder)) == ([(7,)], True)


@pytest.mark.parametrize(
    "figure",
    [
        "len(os.listdir('rates'))",
        "len(glob.glob('rates/*.csv'))",
        "len(list(Path('rates').glob('*.csv')))",
        "len(list(Path('rates').iterdir()))",
        "sum(len(names) for _, _, names in os.walk('rates'))",
        "len(__import__('polars').read_csv('rates/*.csv'))",
        "len(__import__('duckdb').sql(\"FROM read_csv('rates/*.csv')\"))",
    ],
)
def test_a_new_file_in_a_listed_folder_is_a_change(folder, figure):
    write_rate(folder.root / "rates/a.csv", 1)
    project = build(folder, figure)
    write_rate(folder.root / "unlisted/b.csv", 1)
    assert is_current(folder)
    assert project.reproduce("out", 2020)[0].matches
    write_rate(folder.root / "rates/b.csv", 1)
    assert reasons(folder)[0].startswith("the list of files rates/*")
    assert rebuilt(folder) == 2


@pytest.mark.parametrize(
    "lines",
    [
        ["os.path.exists(name)"],
        ["Path(name).is_file()"],
        ["try: found = bool(open(name))", "except OSError: found = False", "found"],
    ],
)
def test_a_file_that_was_looked_for_is_a_change_when_it_comes_and_when_it_goes(folder, lines):
    project = build(folder, "name = f'override_{ctx.period}'", *lines)
    path = folder.write("override_2020", "")
    assert reasons(folder) == ["the file override_2020, which it looked for, is there now"]
    assert rebuilt(folder) == 1
    path.unlink()
    assert reasons(folder) == ["the file override_2020 has gone"]
    assert [project.reproduce("out", 2020, version=number)[0].matches for number in (1, 2)] == [True, True]


def test_what_a_library_reads_for_itself_is_not_watched(folder, tmp_path, monkeypatch):
    settings = folder.write("../settings/library.ini", "1")
    folder.write(
        "../installed/library.py",
        f"""
        import os
        os.environ.get("LIBRARY_AT_IMPORT")
        def one():
            os.environ.get("LIBRARY_MODE"), os.listdir({str(settings.parent)!r})
            return open({str(settings)!r}).read()
        """,
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"), prepend=os.pathsep)
    build(folder, "import library", "library.one()")
    monkeypatch.setenv("LIBRARY_AT_IMPORT", "1")
    monkeypatch.setenv("LIBRARY_MODE", "1")
    folder.write("../settings/library.ini", "2")
    folder.write("../settings/more.ini", "2")
    assert is_current(folder)


@pytest.mark.parametrize(
    "lines",
    [
        ["import logging", "logging.basicConfig(filename='run.txt')", "logging.error(ctx.period)"],
        ["os.path.exists('notes.txt') and open('notes.txt').read()", "open('notes.txt', 'a').write('x')"],
        [
            "import polars",
            "polars.DataFrame({'p': [str(ctx.period)]}).write_csv('s.csv')",
            "pd.read_csv('s.csv')",
        ],
        [
            "import duckdb",
            "duckdb.sql(\"COPY (SELECT random()) TO 's.csv'\")",
            "duckdb.sql(\"FROM 's.csv'\")",
        ],
        ["import sqlite3", "sqlite3.connect('own.db').execute(f'CREATE TABLE t{os.getpid()} (a)')"],
        ["with tempfile.TemporaryDirectory() as own:", "    Path(own, 'a').touch(), os.listdir(own)"],
        [
            "os.makedirs('logs', exist_ok=True)",
            "os.listdir('logs')",
            "Path(f'logs/{ctx.period}.txt').touch()",
        ],
        ["import uuid", "Path(f'{uuid.uuid4()}.txt').touch()", "os.listdir()"],
        ["tempfile.mkstemp(dir='.')", "os.listdir()"],
        ["subprocess.run(f'echo {os.getpid()} > made.txt', shell=True)", "open('made.txt').read()"],
    ],
)
def test_what_a_function_writes_for_itself_never_makes_it_due(folder, lines):
    project = build(folder, *lines, "1", workers=1)
    assert project.run("compute", 2020, force=True).failed == []
    assert is_current(folder)


def test_data_that_is_named_like_the_functions_own_files_is_still_watched(folder):
    write_rate(folder.root / "rates/2018.csv", 1)
    build(
        folder,
        "Path('rates/9999.csv').touch()",
        "sum(pd.read_csv(name).r[0] for name in glob.glob('rates/*.csv') if '9999' not in name)",
    )
    write_rate(folder.root / "rates/2019.csv", 2)
    assert rebuilt(folder) == 3


def test_a_failed_run_is_tried_again_unattended_once_what_it_missed_is_there(folder, monkeypatch):
    project = build(folder, "os.getenv('RATE', 1)")
    monkeypatch.setenv("RATE", "many")
    assert len(project.update().failed) == 2
    assert unattended_obstacles(project) == ["it failed, and nothing that it uses has changed since"]
    monkeypatch.setenv("RATE", "2")
    assert unattended_obstacles(project) == []


def test_unattended_work_does_not_replace_an_accepted_figure_over_a_variable(folder, monkeypatch):
    folder.write("factor", "1")
    project = build(folder, "int(os.getenv('RATE', 1)) * int(open('factor').read())")
    project.run("accept", 2020)
    monkeypatch.setenv("RATE", "2")
    assert unattended_obstacles(project) == [
        "out 2020 is accepted and was built with another RATE, so a person must rebuild it"
    ]
    monkeypatch.delenv("RATE")
    folder.write("factor", "2")
    assert unattended_obstacles(project) == []


def test_dagster_agrees_with_the_shell_and_rebuilds_when_an_outside_file_changes(
    folder, platform, monkeypatch
):
    monkeypatch.setenv("RATE", "2")
    folder.write("../factor", "1")
    build(folder, "int(os.environ['RATE']) * int(open('../factor').read())", quiet="0s")
    assert platform.requested() == set()
    folder.write("../factor", "3")
    assert {dataset for dataset, _ in platform.requested()} == {"out"}
    for year in ("2020", "2021"):
        assert platform.materialize("out", year).success
    assert (folder.rows("out", 2020), is_current(folder)) == ([(6,)], True)


def test_a_build_with_a_workers_own_state_folder_is_current_elsewhere(
    folder, postgres, tmp_path, monkeypatch
):
    for name in ("store", "worker"):
        (tmp_path / name).mkdir()
    folder.database = postgres.new_database()
    folder.write("factor", "2")
    monkeypatch.setenv("RATE", "2")
    with monkeypatch.context() as worker:
        worker.setenv("MSPP_PROJECT", str(folder.root))
        worker.setenv("MSPP_WORKER_STATE", str(tmp_path / "worker"))
        figure = "int(os.environ['RATE']) * int(open('factor').read())"
        build(folder, "os.listdir()", figure, store={"folder": str(tmp_path / "store")})
        folder.close()
    shutil.rmtree(tmp_path / "worker")
    assert folder.cli("update").out == "Nothing to do: it is all current.\n"
    folder.write("factor", "3")
    assert folder.cli("reproduce", "out").code == 0


def unattended_obstacles(project):
    session = project.session()
    rules = UnattendedRules(session.plan, session.ledger.board, session.history)
    item = session.plan.writer(Collection("out", "2020"))
    return [*rules.failing(item), *rules.accepted_and_edited(item)]


def test_reproduce_names_a_package_whose_version_differs_and_nothing_turns_due(folder, tmp_path, monkeypatch):
    folder.write("../installed/rounding.py", "DIGITS = 1")
    folder.write("../installed/office_tools-1.dist-info/RECORD", "rounding.py,,\n")
    metadata = "../installed/office_tools-1.dist-info/METADATA"
    folder.write(metadata, "Name: office-tools\nVersion: 1.0\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path / "installed")
    project = build(folder, "import rounding", "rounding.DIGITS")
    assert project.versions("out", 2020)[0].deliveries["version of package pandas"] == pd.__version__
    assert project.reproduce("out", 2020)[0].steps[0].detail is None

    folder.write(metadata, "Name: office-tools\nVersion: 2.0\n")
    output = folder.cli("reproduce", "out", "-p", "2020")
    assert (output.code, is_current(folder)) == (0, True)
    assert "office-tools was 1.0 and is 2.0 now" in output.out


def test_a_query_records_the_version_of_its_engine(folder):
    project = folder.model("datasets: {out: {}}\nprocesses: {count: {writes: out, sql: SELECT 1 AS n}}")
    project.update()
    assert project.versions("out")[0].deliveries == {"version of package duckdb": duckdb.__version__}


def test_reproduce_names_the_variable_that_may_explain_a_difference(folder, monkeypatch):
    project = build(folder, "os.getenv('RATE', 1)")
    monkeypatch.setenv("RATE", "2")
    (step,) = project.reproduce("out", 2020)[0].steps
    assert step.finding == "differs"
    assert step.detail.endswith("the environment variable RATE is now set.")


def test_a_restored_backup_is_current_and_survives_prune_and_verify(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("RATE", "2")
    write_rate(folder.root / "rates/a.csv", 1)
    folder.write("../outside", "1")
    figure = "sum(pd.read_csv(name).r[0] for name in glob.glob('rates/*'))"
    build(folder, "os.environ['RATE'], open('../outside'), os.path.exists('override')", figure)
    write_rate(folder.root / "rates/a.csv", 4)
    assert rebuilt(folder) == 4
    for command in (["prune", "--older-than", "0"], ["verify"], ["backup", tmp_path / "backup.zip"]):
        assert (output := folder.cli(*command)).code == 0, output
    restored = type(folder)(tmp_path / "restored")
    assert (output := restored.cli("restore", tmp_path / "backup.zip")).code == 0, output
    assert is_current(restored)
    assert restored.project.reproduce("out", 2020)[0].matches
    assert restored.cli("verify").code == 0
    restored.close()


@pytest.mark.parametrize(
    "figure",
    [
        "subprocess.check_output('cat k.txt', shell=True)",
        "subprocess.check_output(['sh', 'inner.sh'])",
        "os.system('exit $(cat k.txt)') >> 8",
    ],
)
def test_what_the_scripts_of_a_started_program_name_is_watched(folder, figure):
    folder.write("inner.sh", "cat k.txt")
    folder.write("k.txt", "2")
    build(folder, figure)
    folder.write("other.txt", "9")
    assert is_current(folder)
    folder.write("k.txt", "3")
    assert reasons(folder) == ["the file k.txt has changed"]
    assert rebuilt(folder) == 3


def test_a_database_that_someone_edits_during_the_first_run_leaves_the_result_due(folder):
    with closing(sqlite3.connect(folder.root / "rates.db")) as connection:
        connection.executescript("CREATE TABLE t AS SELECT 2 AS r")
    # The person's edit, in words that the function's code lacks.
    folder.write("edit", "UPDATE t SET r = 5 WHERE r = 2")
    folder.write(
        "steps.py",
        "import sqlite3, pandas as pd\n"
        "def compute(ctx):\n"
        "    connection = sqlite3.connect('rates.db')\n"
        "    rates = pd.read_sql('SELECT r FROM t', connection)\n"
        "    connection.executescript(open('edit').read())\n"
        "    return rates",
    )
    folder.model(MODEL).update(period=2020)
    assert reasons(folder) == ["the file rates.db changed while it ran"]
    assert rebuilt(folder) == 5
