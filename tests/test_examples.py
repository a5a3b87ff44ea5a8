"""Each example's README is run block by block, and its figures are worked out again here."""

import csv
import shutil

import pytest

from tests.site import REPOSITORY, Site
from tests.test_docs import blocks, shell

pytestmark = pytest.mark.slow


@pytest.fixture
def example(request, tmp_path):
    site = Site(shutil.copytree(REPOSITORY / "examples" / request.param, tmp_path / "example"))
    scripts = blocks(site.root / "README.md", "sh")
    yield site, lambda: shell(scripts.pop(0), site.root)
    site.close()
    assert scripts == []


def march_index(bread_in_december, fuel_in_march):
    december = round(100 * (0.3 * bread_in_december / 4 + 0.2 * 6.2 / 6 + 0.5 * 960 / 900), 3)
    return round(
        december * (0.25 * 4.75 / bread_in_december + 0.25 * fuel_in_march / 6.2 + 0.5 * 975 / 960), 3
    )


@pytest.mark.parametrize("example", ["price_index"], indirect=True)
def test_the_price_index_keeps_its_flash_through_a_final_release_and_a_revision(example):
    site, run_block = example
    flash, final, revised = march_index(4.6, 6.4), march_index(4.6, 6.7), march_index(4.4, 6.7)
    assert f"2025-03  level   {flash:.3f}  {final:.3f}" in run_block()
    assert "4 collections would change, 3 of them approved" in run_block()
    assert "price_index 2025-03, version 1, matches" in run_block()
    with (site.root / "flash.csv").open() as file:
        assert [(row["_period"], float(row["level"])) for row in csv.DictReader(file)][2:] == [
            ("2025-03", flash)
        ]
    (figure,) = site.cli("revisions", "price_index", "--from", "flash", "-p", "2025-03", "--json").json[
        "figures"
    ]
    assert (figure["before"], figure["after"]) == (flash, revised)


@pytest.mark.parametrize("example", ["business_survey"], indirect=True)
def test_the_survey_goes_through_a_pin_a_late_respondent_a_correction_and_a_conflict(example):
    site, run_block = example
    assert "it is pinned to version 1 of register" in run_block()
    assert site.rows("estimates", "2024-Q1") == [("trade", 3, 10_000), ("transport", 2, 8_000)]
    assert site.status("estimates", "2024-Q1").held_back
    assert "the quality of returns 2024-Q2 is critical" in run_block()
    assert site.rows("estimates", "2024-Q2") == [("trade", 3, 10_500), ("transport", 2, 16_000)]
    assert 'conflict: it is now delivered as "3650"' in run_block()
    assert site.status("estimates", "2024-Q2").timeliness != "current"
    run_block()
    assert [row[-1] for row in site.rows("estimates")] == [10_000, 16_000, 10_650, 16_000]


@pytest.mark.parametrize("example", ["daily_feed"], indirect=True)
def test_the_daily_feed_is_rolled_up_past_a_holiday_and_a_skipped_day(example):
    site, run_block = example
    assert "deliveries/2024-05-14.csv has not arrived" in run_block()
    assert [row.period for row in site.project.status() if row.overdue] == ["2024-05-14"]
    run_block()
    days = [2, 3, *range(6, 11), 13, 15, 16, 17, *range(20, 25), *range(27, 32)]
    assert site.rows("monthly", "2024-05") == [("north", 21, 2100 + sum(days)), ("south", 21, 2 * sum(days))]
    assert sorted(site.rows("change", "2024-05-06")) == [("north", 3), ("south", 6)]
    assert not any(row.overdue for row in site.project.status())
