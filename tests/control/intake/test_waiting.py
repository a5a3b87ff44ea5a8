import shutil
import sys

import pytest
import time_machine

OPTIONAL = """
periods: {frequency: month, from: 2024-01, to: 2024-01}
datasets: {s: {file: "in/s_{period}.csv", columns: {n: integer}, optional: true, deadline: 10d}}
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Open files are seen only on Linux")
@pytest.mark.parametrize(("mode", "is_waited_for"), [("a", True), ("r", False)])
def test_a_file_is_waited_for_only_while_it_is_open_for_writing(folder, mode, is_waited_for):
    project = folder.model("datasets: {s: {file: s.csv}}")
    with folder.write("s.csv", "n\n1\n").open(mode):
        reasons = [waiting.reason for waiting in project.update().waiting]
    assert any("s.csv is still open for writing" in reason for reason in reasons) == is_waited_for
    project.update()
    assert folder.rows("s") == [(1,)]


def test_an_optional_delivery_is_absent_only_after_its_deadline(folder):
    project = folder.model(OPTIONAL)
    with time_machine.travel("2024-02-05"):
        assert "absent only from 2024-02-11" in project.update().waiting[0].reason
        assert folder.status("s").version is None
    with time_machine.travel("2024-02-12"):
        project.update()
        assert (bool(folder.status("s").absent), folder.status("s").overdue) == (True, False)


def test_an_optional_delivery_without_a_deadline_is_absent_at_once(folder):
    folder.model(OPTIONAL.replace(", deadline: 10d", "")).update()
    assert folder.status("s").absent


def test_a_folder_that_has_gone_is_named_and_an_emptied_one_is_not(folder, send):
    project = folder.model(OPTIONAL)
    send("in/s_2024-01.csv", "n\n1\n")
    (folder.root / "in/s_2024-01.csv").unlink()
    assert project.update().warnings == []
    shutil.rmtree(folder.root / "in")
    assert project.update().warnings == ["The folder in is missing, so nothing can arrive for s."]


def test_nothing_is_taken_as_absent_while_the_folder_is_missing(folder, send):
    project = folder.model(OPTIONAL)
    send("in/s_2024-01.csv", "n\n1\n")
    shutil.rmtree(folder.root / "in")
    folder.edit("to: 2024-01", "to: 2024-02")
    assert "the folder in is missing" in project.update().waiting[0].reason
