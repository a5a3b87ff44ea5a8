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


@pytest.fixture
def dagster_instance(tmp_path):
    import dagster as dg

    from mspp_dagster.resources.internals import NO_COMPUTE_LOGS

    (tmp_path / "dagster").mkdir()
    overrides = {"telemetry": {"enabled": False}, "compute_logs": NO_COMPUTE_LOGS}
    with dg.instance_for_test(
        overrides, set_dagster_home=False, temp_dir=str(tmp_path / "dagster")
    ) as instance:
        yield instance


@pytest.fixture
def platform(folder, dagster_instance):
    from tests.platform import Platform

    return Platform(folder, dagster_instance)
