import pytest
from hypothesis import settings

from tests.servers import MailServer, postgres_server
from tests.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def site(request, tmp_path):
    """An empty project folder, once on each kind of repository."""
    database = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    site = Site(tmp_path / "project", database)
    yield site
    site.close()


@pytest.fixture
def folder(tmp_path):
    """The same on SQLite alone, for behaviour that has nothing to do with the repository."""
    site = Site(tmp_path / "project")
    yield site
    site.close()


@pytest.fixture
def mail_server():
    """Not started yet."""
    server = MailServer()
    yield server
    server.stop()
