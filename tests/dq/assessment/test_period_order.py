"""The order of periods while two commands are at work."""

import pytest

from tests.dq.sites import deliver, fired, survey
from tests.site import names

ALERT = "{start: normal, end: critical, type: alert}"


def hold(session, collection):
    with session.ledger.transaction() as changes:
        item = session.writer(collection)
        return item, changes.claim(item, session.ledger.holder)


@pytest.mark.parametrize("held", ["load", "assessment"])
def test_a_period_waits_for_an_earlier_one_that_another_command_holds(site, held):
    project = survey(site, bad=(0, 0), actions=[ALERT])
    project.update()
    deliver(site, "2024-02", 50)
    deliver(site, "2024-03", 50)
    other = project.session()
    (february,) = other.quality.of(other.model.subjects["sales_records"], "2024-02")
    claim = hold(other, february.inputs[0] if held == "load" else february.build_keys[0])
    assert "assess Sales records 2024-03" in names(project.update().waiting)
    with other.ledger.transaction() as changes:
        changes.close(claim[1], "cancelled")
    project.update()
    assert fired(site) == [("2024-02", "normal", "critical")]


def test_a_command_does_not_wait_for_a_period_that_it_does_not_cover(site):
    project = survey(site, actions=[ALERT])
    other = project.session()
    hold(other, other.quality.of(other.model.subjects["sales_records"])[0].inputs[0])
    assert "assess Sales records 2024-03" in names(project.update(period="2024-03").ran)


def test_overlapping_updates_fire_once_and_leave_nothing_undone(folder):
    project = survey(folder, bad=(0, 0), actions=[ALERT])
    project.update()
    deliver(folder, "2024-02", 200_000, rows=400_000)
    deliver(folder, "2024-03", 50)
    with folder.spawn("update") as first, folder.spawn("update") as second:
        first.communicate()
        second.communicate()
    assert (fired(folder), project.update().ran) == ([("2024-02", "normal", "critical")], [])
