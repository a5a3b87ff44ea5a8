import os

import pytest

from mspp_dagster import Observer, Project
from tests.site import names

MODEL = """
datasets: {raw: {file: raw.csv}, scaled: {}, total: {}}
processes:
  scale: {reads: [raw], writes: [scaled], python: "method.main:scale", uses: [factor.txt]}
  add_up: {reads: [scaled], writes: [total], sql: total.sql}
"""


@pytest.fixture
def project(folder):
    folder.write("raw.csv", "n\n1\n")
    folder.write("factor.txt", "1")
    folder.write(
        "total.sql", "{% from 'macros.sql' import plus %} SELECT {{ plus('sum(n)') }} AS n FROM scaled;"
    )
    folder.write("macros.sql", "{% macro plus(x) %}{{ x }} + 0{% endmacro %}")
    folder.write(
        "method/main.py",
        """
        from pathlib import Path

        def scale(ctx):
            from . import weights
            return ctx.read("raw") * weights.WEIGHT * int(Path("factor.txt").read_text())
        """,
    )
    folder.write("method/weights.py", "from base import BASE\nWEIGHT = BASE * 1\n")
    folder.write("base.py", "BASE = 1\n")
    folder.write("unrelated.py", "X = 1\n")
    project = folder.model(MODEL)
    assert project.update().failed == []
    return project


def edit_unnoticeably(folder, name, old, new):
    """At the same size and modification time, which is all that Python's bytecode cache looks at."""
    before = (folder.root / name).stat()
    folder.edit(old, new, name)
    os.utime(folder.root / name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", ["base.py", "method/weights.py", "factor.txt"])
def test_an_edit_to_anything_that_a_function_depends_on_is_noticed_and_run(folder, project, name):
    edit_unnoticeably(folder, name, "1", "7")
    assert folder.timeliness() == {"raw": "current", "scaled": "out_of_date", "total": "probably_out_of_date"}
    assert project.why("scaled")[0].causes[0].reasons == [f"there was an edit to {name}"]
    project.update()
    assert folder.rows("total") == [(7,)]


def test_an_edited_macro_is_an_edited_query(folder, project):
    folder.edit("+ 0", "+ 5", "macros.sql")
    assert (names(project.update().ran), folder.rows("total")) == (["add_up"], [(6,)])


def test_a_delivery_is_noticed_at_the_same_size_and_time(folder, project):
    edit_unnoticeably(folder, "raw.csv", "1", "4")
    project.update()
    assert folder.rows("total") == [(4,)]


def test_an_edit_with_the_same_result_stops_the_chain(folder, project):
    folder.edit("BASE = 1", "BASE = 2 - 1", "base.py")
    assert [(ran.process, ran.changed) for ran in project.update().ran] == [("scale", False)]
    assert set(folder.timeliness().values()) == {"current"}


def test_what_does_not_decide_the_result_changes_nothing(folder, project):
    folder.write("unrelated.py", "X = 2\n")
    folder.edit("  scale: {", "  renamed: {title: New, notify: a@example.org, retries: 2, ")
    (folder.root / "base.py").write_bytes(b"BASE = 1\r\n")
    (folder.root / "raw.csv").unlink()
    assert set(folder.timeliness().values()) == {"current"}


@pytest.mark.parametrize(
    "edit", ["raw.csv, key: [n]", "raw.csv, columns: {n: text}", "raw.csv, read: {missing: NA}", "new.csv"]
)
def test_a_datasets_declaration_is_part_of_its_recipe(folder, project, edit):
    folder.edit("raw.csv", edit)
    assert folder.status("raw").timeliness == "out_of_date"


def test_a_project_can_be_moved(folder, project):
    project.close()
    with Project.open(folder.root.rename(folder.root.with_name("o'dd [1]* year=2020"))) as moved:
        assert {row.timeliness for row in moved.status()} == {"current"}
        assert [
            ran.changed for name in ("load_raw", "scale", "add_up") for ran in moved.run(name, force=True).ran
        ] == [False] * 3
        assert list(moved.show("total")) == [{"n": 1}]


class Meddler(Observer):
    def __init__(self, meddle):
        self.started = lambda item: meddle()


def test_the_code_that_runs_is_the_code_that_was_fingerprinted(folder, project):
    folder.write("base.py", "BASE = 2\n")
    project.observer = Meddler(lambda: folder.write("base.py", "BASE = 3\n"))
    project.run("scale")
    assert (folder.rows("scaled"), folder.status("scaled").timeliness) == ([(2,)], "out_of_date")


def test_nothing_is_kept_of_a_file_that_changes_while_it_is_read(folder, project):
    folder.write("raw.csv", "n\n2\n")
    project.observer = Meddler(lambda: folder.write("raw.csv", "n\n2\n3\n"))
    assert "raw.csv changed while it was being read" in project.update().failed[0].error
    assert folder.rows("raw") == [(1,)]


def test_the_digest_of_a_recipe_is_part_of_the_stored_format(project):
    """If this changes, every user's collections turn out of date on upgrading."""
    digests = [project.versions(name)[0].recipe for name in ("raw", "scaled", "total")]
    assert digests == [
        "077dd62392afe5ca05512c7a405effc5",
        "19ed0701a497987186cfa272eed47896",
        "5ac754cdecd501e57c19b732521056c4",
    ]
