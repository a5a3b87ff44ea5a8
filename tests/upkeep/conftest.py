import pytest

from tests.upkeep.offices import stored_office


@pytest.fixture
def office(site):
    """The stored project with all four capabilities, on each kind of repository."""
    return stored_office(site)


@pytest.fixture
def local(folder):
    return stored_office(folder)
