"""The examples on published files. Their figures are worked out again here, without the product."""

import csv
import shlex
import shutil

import openpyxl
import pytest

from tests.site import REPOSITORY, Site, shared
from tests.test_docs import blocks


@pytest.fixture
def example(tmp_path):
    """Gives the site, and a function that runs the README's next block and returns what it printed."""
    site, scripts = Site(tmp_path / "example"), []

    def run_block():
        outputs = [site.cli(*shlex.split(line)[1:]) for line in scripts.pop(0).splitlines()]
        assert [output.err for output in outputs if output.code] == []
        return "".join(output.out for output in outputs)

    def copy(name, *files):
        shutil.copytree(REPOSITORY / "examples" / name, site.root, dirs_exist_ok=True)
        (site.root / "deliveries").mkdir()
        for file in files:
            shutil.copy(file, site.root / "deliveries")
        scripts.extend(blocks(site.root / "README.md", "sh"))
        return site, run_block

    yield copy
    site.close()
    assert scripts == []


@pytest.mark.parametrize("name", ["australian_population", "bank_register"])
def test_the_model_is_valid_without_its_files(name):
    found = Site(REPOSITORY / "examples" / name).project.validate()
    assert (found.errors, found.warnings) == ([], [])


def test_australias_growth_is_the_sum_of_the_published_changes_and_follows_a_correction(example):
    file = shared("data/demography/310102.xlsx")
    site, run_block = example("australian_population", file)
    titles, *rows = openpyxl.load_workbook(file)["Data1"].values
    changes = [place for place, title in enumerate(titles) if title and title.startswith("Change")]
    states = ["NSW", "VIC", "QLD", "SA", "WA", "TAS", "NT", "ACT", "AUS"]
    growth = {state: sum(row[at] for row in rows[-18:]) for state, at in zip(states, changes, strict=True)}

    def published():
        return {state: since for state, _, since in site.rows("bulletin", "2025-Q4")}

    run_block()
    assert published() == growth
    assert ("NSW", 6508, 17918, -5842, 18584) in site.rows("components", "2025-Q4")
    assert "the quality of components 2025-Q3 is critical" in run_block()
    assert site.status("bulletin", "2025-Q4").timeliness == "out_of_date"
    run_block()
    assert published() == growth | {state: growth[state] + 100 for state in ("TAS", "AUS")}
    assert [row.version for row in site.project.status("bulletin")] == [1] * 16 + [2, 2]


def test_the_bank_register_counts_who_stayed_and_catches_a_mistyped_lei(example):
    files = [shared(f"data/linkage/mfi_csv_{day}.csv") for day in ("201001", "240613")]
    site, run_block = example("bank_register", *files)
    run_block()
    assert [row.rows for row in site.project.status("register")] == [6197, 5577]
    moves = [row[-1] for row in site.rows("movements", "2024-06")]
    assert (moves.count("left"), moves.count("joined")) == (6197 - 5264, 5577 - 5264)
    rates = site.cli("linkage", "report", "register", "latest_list", "-p", "2020-10", "--json").json
    stayed = {rate["stratum_value"]: (rate["total"], rate["linked"]) for rate in rates}
    assert (stayed[None], stayed["DE"]) == ((6197, 5264), (1531, 1312))

    def leis():
        return {row[0]: row[1] for row in site.rows("register", "2024-06") if row[1]}

    assert "RORBPJR26020" in run_block()
    assert (site.status("institutions", "2024-06").quality, len(leis())) == ("critical", 4766)
    run_block()
    with files[0].open(encoding="utf-16", newline="") as lines:
        earlier = {row["RIAD_CODE"]: row["LEI"] for row in csv.DictReader(lines, delimiter="\t")}
    assert (leis()["RORBPJR26020"], len(leis())) == (earlier["RORBPJR26020"], 4767)
