"""Other accounts are kept out of the folders that hold a project's data."""

import os
import stat

import pytest

from tests.site import Site

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no such permissions")

MODEL = "datasets: {a: {}}\nprocesses: {make: {writes: a, sql: SELECT 1 AS n}}"


@pytest.fixture(autouse=True)
def _open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode) & 0o777


@pytest.mark.parametrize(
    ("project", "state"), [(0o700, 0o700), (0o705, 0o700), (0o755, 0o750), (0o777, 0o770)]
)
def test_the_group_has_what_the_projects_folder_gives_it_and_others_have_nothing(
    folder, tmp_path, project, state
):
    folder.root.chmod(project)
    (store := tmp_path / "store").mkdir()
    folder.model(MODEL, store={"folder": str(store)}).update()
    assert [mode(path) for path in (folder.root / ".mspp", store / "data", store)] == [state, state, 0o777]


def test_a_project_from_an_earlier_release_is_closed_by_its_first_command(folder, tmp_path):
    (store := tmp_path / "store").mkdir()
    folder.model(MODEL, store={"folder": str(store)}).update()
    folder.root.chmod(0o755)
    for path in (folder.root / ".mspp", store / "data"):
        path.chmod(0o755)
    folder.cli("status")
    assert (mode(folder.root / ".mspp"), mode(store / "data")) == (0o750, 0o750)


def test_a_folder_that_its_owner_closed_further_stays_so(folder):
    folder.model(MODEL).update()
    (folder.root / ".mspp").chmod(0o700)
    folder.cli("status")
    assert mode(folder.root / ".mspp") == 0o700


def test_a_backup_and_what_is_restored_from_it_are_closed(folder, tmp_path):
    folder.model(MODEL).update()
    folder.project.backup(backup := tmp_path / "backup.zip")
    elsewhere = Site(tmp_path / "elsewhere")
    elsewhere.root.chmod(0o701)
    assert elsewhere.cli("restore", backup).code == 0
    assert (mode(backup), mode(elsewhere.root / ".mspp")) == (0o600, 0o700)


def test_the_group_is_that_of_the_projects_folder_or_none(folder, monkeypatch):
    others = [group for group in (os.getgroups() if os.geteuid() else [4242]) if group != os.getegid()]
    if not others:
        pytest.skip("this account has only one group")
    os.chown(folder.root, -1, others[0])
    folder.model(MODEL).update()
    state = folder.root / ".mspp"
    assert (state.stat().st_gid, mode(state)) == (others[0], 0o770)

    def refuse(*_):
        raise PermissionError

    os.chown(state, -1, os.getegid())
    state.chmod(0o775)
    monkeypatch.setattr(os, "chown", refuse)
    folder.cli("status")
    assert mode(state) == 0o700
