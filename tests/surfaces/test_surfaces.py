"""What users see or have stored changes only on purpose."""

import difflib

import pytest

from tests.surfaces.surfaces import NAMES, SNAPSHOTS, describe_all

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    return describe_all(tmp_path_factory.mktemp("surfaces"))


@pytest.mark.parametrize("name", NAMES)
def test_a_surface_is_as_its_snapshot(described, name):
    pinned = (SNAPSHOTS / f"{name}.txt").read_text(encoding="utf-8")
    changes = difflib.unified_diff(pinned.splitlines(), described[name].splitlines(), lineterm="")
    report = "\n".join(changes)
    assert not report, f"{report}\nIf this change is meant, run: python -m tests.surfaces"
