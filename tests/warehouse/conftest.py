import pytest

from tests.warehouse.logs import LOG


@pytest.fixture
def events(folder):
    """The verbs of a project whose workflow `w` is a log."""
    return folder.model(f"workflows: {{w: {{log: {LOG}}}}}").events
