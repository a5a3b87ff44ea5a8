"""What the manual shows is run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from mspp_dagster.model.schema import model_file
from tests.site import REPOSITORY, Site

pytestmark = pytest.mark.slow

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.rglob("*.md"))]


def blocks(path, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", path.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def shell(script, folder):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "120",
    }
    result = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_readme_prints_what_it_says(tmp_path):
    printed = shell("".join(blocks(PAGES[0], "sh")), tmp_path)
    assert [shown in printed for shown in blocks(PAGES[0], "text")] == [True, True]
    assert (tmp_path / "population" / "birth_rates.xlsx").is_file()


def test_the_demos_walkthrough_and_the_python_examples_run(tmp_path, monkeypatch):
    site = Site(tmp_path / "demo")
    board = site.cli("demo", ".", "--no-serve", "--json").json
    assert (len(board), {row["timeliness"] for row in board}, board[-1]["rows"]) == (61, {"current"}, 16)
    assert site.cli("demo", ".", "--no-serve").code == 2

    monkeypatch.chdir(tmp_path)
    for example in blocks(DOCS / "python.md", "python") + blocks(DOCS / "dagster.md", "python"):
        exec(example, {})
    shell("".join(blocks(site.root / "README.md", "sh")), site.root)
    assert site.status("balance", "2014-Q2").held_back
    site.close()


def test_the_first_model_in_the_manual_is_valid(folder):
    assert folder.model(blocks(DOCS / "model.md", "yaml")[0]).validate().errors == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_every_model_fragment_fits_the_schema_and_every_link_leads_somewhere(page):
    for fragment in blocks(page, "yaml"):
        jsonschema.validate(yaml.safe_load(fragment), model_file.json_schema())
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
