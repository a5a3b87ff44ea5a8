"""A project as format 0001 stored it. Never edit the fixture: write a migration instead."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path


def test_a_stored_project_opens_whole_and_nothing_in_it_looks_changed(folder):
    shutil.copytree(Path(__file__).with_name("format_0001"), folder.root, dirs_exist_ok=True)
    (folder.root / ".mspp").mkdir()
    (folder.root / "data").rename(folder.root / ".mspp" / "data")
    with closing(sqlite3.connect(folder.root / ".mspp" / "repository.db")) as database:
        database.executescript((folder.root / "repository.sql").read_text())

    project = folder.project
    assert [(row.version, row.acceptance, row.held_back) for row in project.status("total")] == [
        (1, "archival", True),
        (2, "none", False),
    ]
    assert (folder.rows("total"), folder.rows("total", 2021, version=1)) == (
        [("2020", "2020", 2), ("2021", "2021", 15)],
        [("2021", 3)],
    )
    assert (folder.status("flow", 2021).own, len(project.outbox())) == ({"checked": "good"}, 3)
    assert len(project.finish("collect").ran) == 1
    assert (set(folder.timeliness().values()), project.update().ran) == ({"current"}, [])
