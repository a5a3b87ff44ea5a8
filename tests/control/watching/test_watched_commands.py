"""The files and variables that a command's scripts name are part of its recipe."""

import json
import sys

import pandas as pd
import pytest

from mspp_dagster.control.watching.script_writes import is_visibly_written
from tests.control.watching.test_watching import is_current, reasons, rebuilt

WRITE = """
import os, sys, duckdb
def write(figure):
    duckdb.sql(f"SELECT {int(figure)} AS n").write_parquet(os.environ["MSPP_OUT_OUT"])
if __name__ == "__main__":
    write(sys.argv[1])
"""


def declare(folder, name, *lines):
    folder.write("writing.py", WRITE)
    is_python = name.endswith(".py")
    folder.write(name, "\n".join(["import os", "from writing import write", *lines] if is_python else lines))
    command = json.dumps([sys.executable, name] if is_python else ["sh", name, sys.executable])
    model = "periods: {from: 2020, to: 2021}\ndatasets: {out: {}}\n"
    return folder.model(f"{model}processes: {{compute: {{writes: out, command: {command}}}}}", workers=1)


def build(folder, name, *lines):
    project = declare(folder, name, *lines)
    assert project.update().failed == []
    assert is_current(folder)
    return project


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("step.py", "write(open('tables/k_a.txt').read())"),
        ("step.py", "write(open(os.path.join('tables', 'k_a.txt')).read())"),
        ("step.py", "write(open(f'tables/k_{chr(97)}.txt').read())"),
        ("step.py", "write(open('tables/k_' + chr(97) + '.txt').read())"),
        ("step.sh", "$1 writing.py $(cat tables/k_a.txt)"),
        ("step.sh", ". ./inner.sh"),
    ],
)
def test_a_file_that_a_script_names_is_watched_and_kept(folder, name, line):
    folder.write("inner.sh", "$1 writing.py $(cat tables/k_a.txt)")
    folder.write("tables/k_a.txt", "2")
    folder.write("tables/other.txt", "2")
    project = build(folder, name, "# Not tables/other.txt", line)
    folder.write("tables/other.txt", "9")
    assert is_current(folder)
    folder.write("tables/k_a.txt", "9")
    assert reasons(folder) == ["the file tables/k_a.txt has changed"]
    assert rebuilt(folder) == 9
    assert project.reproduce("out", 2020, version=1)[0].matches


def test_a_name_with_the_period_is_watched_for_that_period_alone(folder):
    for year in (2020, 2021):
        folder.write(f"k_{year}.txt", "2")
    build(folder, "step.sh", '$1 writing.py $(cat "k_${MSPP_PERIOD}.txt")')
    folder.write("k_2020.txt", "3")
    assert folder.timeliness() == {"out 2020": "out_of_date", "out 2021": "current"}


@pytest.mark.parametrize(
    ("name", "line"), [("step.py", "write(os.getenv('RATE', 1))"), ("step.sh", "$1 writing.py ${RATE:-1}")]
)
def test_a_variable_that_a_script_names_is_watched(folder, monkeypatch, name, line):
    build(folder, name, line)
    monkeypatch.setenv("RATE", "3")
    assert reasons(folder) == ["the environment variable RATE is now set"]
    assert rebuilt(folder) == 3


@pytest.mark.parametrize(
    "line",
    [
        "echo $$ >> runs.txt",
        "echo $$ > scratch.csv; cat scratch.csv; rm scratch.csv",
        'echo $$ > "report_${MSPP_PERIOD}.csv"',
        'stamp=$(date +%s%N); echo $$ > "report_${stamp}.csv"',
    ],
)
def test_what_a_script_writes_for_itself_never_makes_it_due(folder, line):
    project = build(folder, "step.sh", line, "$1 writing.py 1")
    for year in (2020, 2021):
        assert project.run("compute", year, force=True).failed == []
        assert is_current(folder)


def test_an_input_that_changes_while_the_command_runs_leaves_it_due(folder):
    folder.write("k.txt", "2")
    edit = "if os.path.exists('edit'): os.remove('edit'), open('k.txt', 'w').write('5')"
    project = build(folder, "step.py", "write(open('k.txt').read())", edit)
    folder.write("edit", "")
    project.run("compute", 2020, force=True)
    assert reasons(folder) == ["the file k.txt has changed"]
    assert rebuilt(folder) == 5


@pytest.mark.parametrize(
    ("read", "file"),
    [
        ("cat k.txt", "k.txt"),
        ("cat new.txt || cat k.txt", "new.txt"),
        ("cat k.txt tables/*.txt | tail -1", "tables/late.txt"),
    ],
)
def test_an_input_that_changes_during_the_first_run_leaves_it_due(folder, monkeypatch, read, file):
    folder.write("k.txt", "2\n")
    folder.write("tables/early.txt", "2\n")
    # The person's edit, in words that name no file.
    monkeypatch.setenv("edit", f"[ -e edited ] || {{ echo 5 > {file}; mkdir edited; }}")
    project = declare(folder, "step.sh", f"$1 writing.py $({read})", 'eval "$edit"')
    project.update(period=2020)
    assert reasons(folder) == [f"the file {file} changed while it ran"]
    assert rebuilt(folder) == 5


def test_a_file_that_is_written_out_of_sight_costs_one_more_run_of_the_first_period(folder, monkeypatch):
    monkeypatch.setenv("tool", 'echo 3 > "made_$MSPP_PERIOD.txt"')
    project = declare(folder, "step.sh", 'eval "$tool"', '$1 writing.py $(cat "made_$MSPP_PERIOD.txt")')
    assert [len(project.update(period=2020).ran) for _ in range(3)] == [1, 1, 0]
    assert rebuilt(folder) == 3


@pytest.mark.parametrize(
    ("script", "is_written"),
    [
        ('write.csv(x, file.path("out", "k_2020.csv"))', True),
        ('frame.to_csv(f"k_{year}.csv")', True),
        ('write.csv(x, paste0("k_", year, ".csv"))', True),
        ('NAME = Path("k_2020.csv")\nwith open(NAME, "a") as file:', True),
        ('Path("k_2020.csv").write_text(text)', True),
        ('OUT=k_2020.csv\necho 1 >> "$OUT"', True),
        ("COPY t TO 'k_2020.csv'", True),
        ('write.csv(read.csv("k_2020.csv"), "other.csv")', False),
        ('rates <- read.csv("k_2020.csv")\nwrite_parquet(rates, out)', False),
        ('NAME = "k_2020.csv"\nwrite(open(NAME, "r").read())', False),
        ("sort k_2020.csv > other.csv", False),
    ],
)
def test_a_script_visibly_writes_only_the_files_that_it_names_as_targets(script, is_written):
    assert is_visibly_written("out/k_2020.csv", [script]) == is_written


def test_a_python_script_records_the_packages_that_it_imports(folder):
    project = build(folder, "step.py", "import pandas", "write(1)")
    assert project.versions("out", 2020)[0].deliveries["version of package pandas"] == pd.__version__
