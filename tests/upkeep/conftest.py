from contextlib import closing

import pytest

from tests.site import Site
from tests.upkeep.offices import stored_office


@pytest.fixture
def office(site):
    """The stored project with all four capabilities, on each kind of repository."""
    return stored_office(site)


@pytest.fixture
def local(folder):
    return stored_office(folder)


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.zip"


@pytest.fixture
def elsewhere(tmp_path):
    with closing(Site(tmp_path / "elsewhere")) as site:
        yield site
