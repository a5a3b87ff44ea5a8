"""A copy of a project's folder writes no file outside itself, wherever the model or a link leads."""

import shutil
from contextlib import closing

import pytest

from mspp_dagster.errors import RefusedError
from tests.dq.actions.test_actions import survey
from tests.site import Site


def copy_of(site):
    site.close()
    shutil.copytree(site.root, site.root.parent / "copy", symlinks=True)
    return closing(Site(site.root.parent / "copy"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def outside(folder, tmp_path):
    """A folder beside the project, with its delivery. The project's `linked` leads there too."""
    folder.write("../outside/sales.csv", "n\n1\n")
    folder.write("../new.csv", "n\n2\n")
    (folder.root / "linked").symlink_to(tmp_path / "outside")
    return tmp_path / "outside"


@pytest.mark.parametrize("landing", ["../outside", "{outside}", "linked"])
def test_only_the_home_delivers_to_a_folder_outside_the_project(folder, outside, landing):
    folder.model(f"datasets: {{sales: {{file: {landing.format(outside=outside)}/sales.csv}}}}").update()
    new, before = outside.parent / "new.csv", contents(outside)
    with copy_of(folder) as copy:
        assert copy.project.deliver("sales", file=new, dry_run=True).changed
        with pytest.raises(RefusedError, match=r"(?s)is a copy of the project.*mspp adopt"):
            copy.project.deliver("sales", file=new, force=True)
    assert contents(outside) == before
    folder.project.deliver("sales", file=new)
    assert (outside / "sales.csv").read_text() == "n\n2\n"


def test_a_copy_delivers_to_its_own_folder_and_replaces_a_link_not_its_target(folder, outside):
    (folder.root / "sales.csv").symlink_to(outside / "sales.csv")
    folder.model("datasets: {sales: {file: sales.csv}}").update()
    with copy_of(folder) as copy:
        copy.project.deliver("sales", file=outside.parent / "new.csv")
        copy.project.update()
        assert (copy.rows("sales"), (outside / "sales.csv").read_text()) == ([(2,)], "n\n1\n")


def test_a_copy_edits_only_its_own_model_files(folder, outside):
    folder.write("../outside/total.sql", "FROM sales")
    folder.model("""
        datasets: {sales: {file: linked/sales.csv}, total: {}}
        processes: {add_up: {reads: [sales], writes: [total], sql: linked/total.sql}}
    """).update()
    with copy_of(folder) as copy:
        editor = copy.project.editor
        with pytest.raises(RefusedError, match="is a copy of the project"):
            editor.save(editor.propose_text("linked/total.sql", "SELECT 2 AS n FROM sales"))
        editor.save(editor.propose_text("mspp.yaml", editor.text("mspp.yaml") + "name: copy\n"))
        assert (copy.project.model().name, (outside / "total.sql").read_text()) == ("copy", "FROM sales")


def test_a_copy_adds_no_dataset_to_a_model_file_that_it_shares(folder, outside):
    folder.model("datasets:\n  sales: {file: linked/sales.csv}\n").update()
    (folder.root / "mspp.yaml").rename(outside / "mspp.yaml")
    (folder.root / "mspp.yaml").symlink_to(outside / "mspp.yaml")
    new, before = folder.write("prices.csv", "p\n3\n"), contents(outside)
    with copy_of(folder) as copy:
        assert (copy.cli("add", copy.root / new.name).code, contents(outside)) == (3, before)
    assert folder.cli("add", new).code == 0


def test_a_report_for_a_shared_folder_waits_until_the_copy_is_adopted(folder, outside):
    (folder.root / "reports").symlink_to(outside)
    survey(folder, bad=(50,), actions=["{end: critical, type: report}"]).status()
    with copy_of(folder) as copy:
        assert (copy.project.update().undelivered, list(outside.glob("*.html"))) == (1, [])
        copy.project.adopt()
        assert (copy.project.update().undelivered, len(list(outside.glob("*.html")))) == (0, 1)
