import json
import sys

import psutil
import pytest

from mspp_dagster import Observer
from tests.site import wait_until

MODEL = f"""
periods: {{from: 2020, to: 2020}}
statuses: {{state: [whole, partial]}}
datasets: {{raw: {{periods: none, file: raw.csv}}, out: {{}}}}
processes:
  compute:
    reads: raw as source
    writes: out
    command: [{json.dumps(sys.executable)}, scripts/step.py, "{{period}}", "$HOME; {{x}} `id`"]
    on_result: {{7: {{out: {{state: partial}}}}}}
    timeout: 30s
"""
COPY = "shutil.copyfile(os.environ['MSPP_IN_SOURCE'], os.environ['MSPP_OUT_OUT'])"


def script(folder, *lines):
    folder.write("raw.csv", "n\n9007199254740993\n")
    folder.write("scripts/step.py", "\n".join(["import os, shutil, subprocess, sys, time", *lines]))
    return folder.model(MODEL)


def test_a_program_gets_its_period_and_data_and_its_exit_code_is_the_result(folder):
    project = script(
        folder, "print(os.environ['MSPP_PERIOD'], sys.argv[1:], file=sys.stderr)", COPY, "sys.exit(7)"
    )
    project.update()
    assert (folder.rows("out", 2020), folder.status("out").own) == (
        [(9007199254740993,)],
        {"state": "partial"},
    )
    assert "2020 ['2020', '$HOME; {x} `id`']" in project.log("compute")[0].log


def test_its_script_and_what_that_imports_are_part_of_the_recipe(folder):
    folder.write("scripts/verdict.py", "CODE = 0\n")
    project = script(folder, "import verdict", COPY, "sys.exit(verdict.CODE)")
    project.update()
    folder.write("scripts/verdict.py", "CODE = 7\n")
    assert project.why("out")[0].causes[0].reasons == ["there was an edit to scripts/verdict.py"]
    project.update()
    assert folder.status("out").own == {"state": "partial"}


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ([COPY, "sys.exit(3)"], "result value 3"),
        ([COPY, "os.kill(os.getpid(), 9)"], "ended by signal 9"),
        ([], "did not write out"),
        (["open(os.environ['MSPP_OUT_OUT'], 'w').write('n\\n1\\n')"], "Parquet"),
    ],
)
def test_a_program_that_goes_wrong_stores_nothing(folder, lines, error):
    assert error in script(folder, *lines).update().failed[0].error
    assert folder.status("out").version is None


def test_a_missing_program_is_named(folder):
    report = folder.model("processes: {go: {command: [no-such-program]}}").update()
    assert report.failed[0].error.startswith("The program no-such-program cannot be started")


def test_output_is_streamed_and_a_timeout_ends_the_programs_children(folder):
    sleeper = (
        "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], start_new_session={}).pid"
    )
    project = script(folder, f"print({sleeper.format(True)}, {sleeper.format(False)})", "time.sleep(600)")
    folder.edit("30s", "3s")
    alive, pids = [], []

    def logged(item, line):
        if line[0].isdigit():
            pids.extend(map(int, line.split()))
            alive.extend(map(psutil.pid_exists, pids))

    project.observer = Observer()
    project.observer.logged = logged
    assert "timed out" in project.update().failed[0].error
    assert alive == [True, True]
    wait_until(
        lambda: (
            not any(
                process.pid in pids and process.info["status"] != "zombie"
                for process in psutil.process_iter(["status"])
            )
        ),
        10,
    )


def test_a_program_cannot_alter_a_stored_version(folder):
    script(folder, "shutil.move(os.environ['MSPP_IN_SOURCE'], os.environ['MSPP_OUT_OUT'])").update()
    assert folder.rows("raw") == folder.rows("out", 2020) == [(9007199254740993,)]


@pytest.mark.parametrize("command", [[sys.executable, "-m", "step"], ["./step"], ["{root}/step"]])
def test_a_script_is_followed_however_it_is_started(folder, command):
    folder.write("helper.py", "X = 1\n")
    for name in ("step", "step.py"):
        folder.write(name, f"#!{sys.executable}\nimport helper\n").chmod(0o755)
    command = [text.replace("{root}", str(folder.root)) for text in command]
    project = folder.model(f"processes: {{go: {{command: {json.dumps(command)}}}}}")
    assert [len(project.update().ran) for _ in range(2)] == [1, 0]
    folder.write("helper.py", "X = 2\n")
    assert len(project.update().ran) == 1
