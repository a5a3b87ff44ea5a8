"""The wheel, away from the checkout. Its dependencies are those of the running environment."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.site import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(REPOSITORY)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def files_of_package(root):
    found = (path for path in (root / "mspp_dagster").rglob("*") if path.is_file())
    return {path.relative_to(root) for path in found if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_template_and_static_file(unpacked):
    assert files_of_package(unpacked) == files_of_package(REPOSITORY)


def test_the_wheels_demo_fills_all_four_capabilities(unpacked, tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(unpacked)}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, check=True
        ).stdout

    def mspp(*arguments):
        return json.loads(python("-m", "mspp_dagster", *arguments, "--json"))

    assert os.fsencode(unpacked) in python("-c", "import mspp_dagster; print(mspp_dagster.__file__)")
    assert {row["timeliness"] for row in mspp("demo", ".", "--no-serve")} == {"current"}
    assert "normal" in {row["assessment"] for row in mspp("dq", "report")}
    assert any(
        0 < rate["rate"] < 1 for rate in mspp("linkage", "report", "deaths", "persons", "--by", "none")
    )
    assert mspp("events", "report", "ordering")["instances"] > 0
