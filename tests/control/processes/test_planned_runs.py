"""What a run does is settled when it is claimed."""

from datetime import UTC, datetime, timedelta

import time_machine

from mspp_dagster import Actor, Observer
from mspp_dagster.control.approvals import releases
from mspp_dagster.work.due.board import Board

MODEL = """
periods: {from: 2020, to: 2020}
datasets:
  births: {file: "{period}.csv", columns: {region: text, births: integer}, key: region}
processes:
  final: {kind: virtual, release: "final {date}", sets: {births: {acceptance: accepted}}}
"""


def loaded(site):
    site.write("2020.csv", "region,births\nnorth,8120\n")
    project = site.model(MODEL)
    assert project.update().failed == []
    return project


class Asker(Observer):
    """Asks each started item for its obstacles, on a board where nothing has been loaded."""

    def __init__(self):
        self.answers = []

    def started(self, item):
        self.answers.append(item.obstacles(Board(lambda _: None), Actor.local()))


def test_asking_for_obstacles_does_not_change_a_run_that_is_under_way(site):
    project = loaded(site)
    (site.root / "2020.csv").unlink()
    project.observer = asker = Asker()
    project.correct("births", 2020, key={"region": "north"}, values={"births": "812"}, reason="Phoned in")
    assert [len(answer) for answer in asker.answers] == [1]
    assert site.rows("births", 2020) == [("north", 812)]


def test_a_release_gets_the_name_that_was_checked_though_the_day_ends_meanwhile(site, monkeypatch):
    project, checked, check = loaded(site), [], releases.taken_name_obstacles
    with time_machine.travel(datetime.now(UTC), tick=False) as clock:

        def check_for_a_day(repository, board, name, targets):
            checked.append(name)
            clock.shift(timedelta(days=1))
            return check(repository, board, name, targets)

        monkeypatch.setattr(releases, "taken_name_obstacles", check_for_a_day)
        assert project.run("final", 2020).failed == []
    assert [release.release for release in project.releases()] == checked[-1:]
