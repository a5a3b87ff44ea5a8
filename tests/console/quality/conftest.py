import pytest

from tests.dq.sites import AUDITED, survey

ALERT = "{end: critical, type: alert}"


@pytest.fixture
def shop(folder, console):
    """The console of a survey whose second month has 60 bad rows, 10 of them in the south."""
    survey(folder, bad=(0, 60), actions=[ALERT], more=AUDITED).update()
    return console(folder)
