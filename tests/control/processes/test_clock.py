"""A query or a rule that uses the clock is due again each day, until its collection is settled."""

import json
from contextlib import closing
from datetime import UTC, date, datetime

import pytest
import sqlalchemy as sa
import time_machine

from mspp_dagster.project.cache import ProjectCache
from mspp_dagster.project.unattended import UnattendedProject
from mspp_dagster.storage.schema import runs
from mspp_dagster.work.items import Actor
from tests.site import names

MODEL = """
statuses: {published: [no, yes]}
datasets:
  people: {file: people.csv}
  ages: {}
  adults: {}
processes:
  derive: {reads: people, writes: ages, sql: ages.sql}
  count: {reads: ages, writes: adults, sql: SELECT count(*) AS n FROM ages}
  accept: {kind: virtual, sets: {ages: {acceptance: accepted}}}
  archive: {kind: virtual, sets: {ages: {acceptance: archival}}}
  release: {kind: virtual, release: first, sets: {ages: {published: yes}}}
  accept_people: {kind: virtual, sets: {people: {acceptance: accepted}}}
"""
DIMENSIONS = (
    "dimensions: {freshness: {metric: recent.passed / recent.total, "
    "assess: {normal: [0.9, 1], critical: [0, 0.9]}}}"
)
RECENT = "seen >= current_date - 1"


def at(day, hour=12, minute=0):
    return datetime(2024, 3, day, hour, minute, tzinfo=UTC)


@pytest.fixture
def clock():
    with time_machine.travel(at(1)) as traveller:
        yield traveller


def built(folder, value="year(age(born))", more="", people="born,seen\n2006-03-03,2024-03-01\n", **settings):
    folder.write("people.csv", people)
    folder.write("ages.sql", f"SELECT {value} AS value FROM people")
    project = folder.model(MODEL + more, **settings)
    assert project.update().failed == []
    return project


def judged(folder, subject=f"rules: {{recent: {RECENT}}}"):
    return built(folder, "1", f"quality:\n  visits: {{reads: people, {subject}, {DIMENSIONS}}}\n")


def test_a_query_is_due_each_day_and_only_new_content_goes_further(site, clock):
    project = built(site)
    clock.move_to(at(1, 23, 59))
    assert project.update().ran == []
    clock.move_to(at(2, 0, 1))
    assert site.timeliness() == {"people": "current", "ages": "out_of_date", "adults": "probably_out_of_date"}
    assert "its query uses the clock, and the day has changed" in site.cli("why", "adults").out
    assert (names(project.update().ran), site.status("ages").version) == (["derive"], 1)
    assert set(site.timeliness().values()) == {"current"}
    clock.move_to(at(3))
    assert (names(project.update().ran), site.rows("ages")) == (["count", "derive"], [(18,)])


@pytest.mark.parametrize("value", ["now", "'today()'", "age(seen, born)", '"current_date"', "current_date"])
def test_a_query_without_the_clock_stays_current(folder, clock, value):
    project = built(folder, value, people="born,seen,now,current_date\n2006-03-03,2024-03-01,1,2\n")
    clock.move_to(at(2))
    assert project.update().ran == []


def test_the_clock_is_found_in_a_macro(folder, clock):
    folder.write("macros.sql", "{% macro this_year() %}year(today()){% endmacro %}")
    project = built(folder, "{% from 'macros.sql' import this_year %}{{ this_year() }}")
    clock.move_to(at(2))
    assert names(project.update().ran) == ["derive"]


@pytest.mark.parametrize("process", ["accept", "archive", "release"])
def test_a_settled_collection_is_left_alone(folder, clock, process):
    project = built(folder)
    assert names(project.run(process).ran) == [process]
    clock.move_to(at(3))
    status = folder.status("ages")
    assert (status.timeliness, status.held_back, project.update().ran) == ("current", False, [])
    assert project.reproduce("ages")[0].matches


def test_a_version_after_the_released_one_is_due_again(folder, clock):
    project = built(folder)
    project.run("release")
    folder.edit("2006", "2005", "people.csv")
    project.update()
    clock.move_to(at(2))
    assert names(project.update().ran) == ["derive"]


@pytest.mark.parametrize(("accepted", "ran"), [("dated", []), ("plain", ["both"])])
def test_of_several_targets_only_those_with_the_clock_count(folder, clock, accepted, ran):
    folder.model(f"""
        datasets: {{dated: {{}}, also_dated: {{}}, plain: {{}}}}
        processes:
          both:
            writes: [dated, also_dated, plain]
            sql: {{dated: SELECT today() AS d, also_dated: SELECT today() AS d, plain: SELECT 1 AS n}}
          accept: {{kind: virtual, sets: {{{accepted}: {{acceptance: accepted}}}}}}
    """).update()
    folder.project.run("accept")
    clock.move_to(at(2))
    assert folder.status("plain").timeliness == "current"
    assert (names(folder.project.update().ran), folder.status(accepted).acceptance) == (ran, "accepted")


@pytest.mark.parametrize(("zone", "midnight"), [("Asia/Tokyo", (1, 15)), ("America/New_York", (2, 5))])
def test_the_day_is_that_of_the_projects_zone(folder, clock, zone, midnight):
    project = built(folder, "current_date", timezone=zone)
    day, hour = midnight
    clock.move_to(at(day, hour - 1, 59))
    assert project.update().ran == []
    clock.move_to(at(day, hour, 1))
    project.update()
    assert folder.rows("ages") == [(date(2024, 3, 2),)]
    clock.move_to(at(2, 14))
    assert project.update().ran == []


def test_an_instant_that_was_still_yesterday_in_utc_does_not_stand_all_day(folder, clock):
    clock.move_to(at(1, 16))
    built(folder, "now()::DATE", timezone="Asia/Tokyo")
    with closing(ProjectCache(folder.root)) as project_cache:
        timeliness = []
        for moment in (at(1, 23), at(2, 1)):
            clock.move_to(moment)
            timeliness.append(
                project_cache.remembered(Actor("ann"), "ages", lambda project: project.status("ages"))[
                    0
                ].timeliness
            )
    assert timeliness == ["current", "out_of_date"]


def test_the_servers_project_and_unattended_work_notice_the_new_day(folder, clock):
    project = built(folder)
    with closing(ProjectCache(folder.root)) as project_cache:
        for day, timeliness, due in [(1, "current", []), (2, "out_of_date", ["derive"])]:
            clock.move_to(at(day))
            (status,) = project_cache.remembered(Actor("ann"), "ages", lambda project: project.status("ages"))
            assert status.timeliness == timeliness
            assert list(map(str, UnattendedProject(project.session()).due())) == due


def test_unattended_work_tries_a_failed_query_again_on_the_next_day(folder, clock):
    project = built(folder, "if(day(today()) = 2, error('not today'), 1)")
    clock.move_to(at(2))
    assert names(project.update().failed) == ["derive"]
    assert UnattendedProject(project.session()).due() == []
    clock.move_to(at(3))
    assert names(UnattendedProject(project.session()).catch_up().ran) == ["derive"]


def test_a_build_of_an_earlier_release_is_of_the_day_on_which_it_started(folder, clock):
    project = built(folder)
    with project.session().ledger.transaction() as changes:
        for run, notes in changes.connection.execute(sa.select(runs.c.id, runs.c.deliveries)).all():
            kept = {name: note for name, note in json.loads(notes).items() if name != "the day"}
            changes.connection.execute(
                sa.update(runs).where(runs.c.id == run).values(deliveries=json.dumps(kept))
            )
    assert project.update().ran == []
    clock.move_to(at(2))
    assert names(project.update().ran) == ["derive"]


@pytest.mark.parametrize(
    "subject",
    [
        f"rules: {{recent: {RECENT}}}",
        f"sql: SELECT {RECENT} AS is_recent FROM people, rules: {{recent: is_recent}}",
    ],
)
def test_an_assessment_stands_until_it_is_redone(folder, clock, subject):
    project = judged(folder, subject)
    clock.move_to(at(2))
    assert names(project.update().ran) == ["assess visits"]
    clock.move_to(at(3))
    assert (folder.status("people").quality, folder.status("ages").timeliness) == ("normal", "current")
    assert folder.cli("show", "ages", "-o", folder.root / "ages.csv").code == 0
    assert names(project.update().ran) == ["assess visits"]
    assert (folder.status("people").quality, project.update().ran) == ("critical", [])


def test_an_accepted_collection_is_not_judged_again(folder, clock):
    project = judged(folder)
    project.run("accept_people")
    clock.move_to(at(9))
    assert (project.update().ran, folder.status("people").quality) == ([], "normal")


def test_a_rule_without_the_clock_is_not_judged_again(folder, clock):
    project = judged(folder, "rules: {recent: seen > born}")
    clock.move_to(at(9))
    assert project.update().ran == []
