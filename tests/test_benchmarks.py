"""The benchmarks keep up with the product. Nothing is timed here."""

from benchmarks import everything
from benchmarks.__main__ import ALL
from tests.site import REPOSITORY


def test_every_command_and_route_has_a_timing_or_a_reason():
    assert everything.forgotten() == [], "Add a call, or a reason, in benchmarks/everything_calls.py."


def test_a_command_or_route_without_either_is_found(monkeypatch):
    monkeypatch.setattr(everything, "DEMO", [step for step in everything.DEMO if step[1] != "dq/ack"])
    assert everything.forgotten() == ["/api/dq/ack", "mspp dq ack"]


def test_one_command_runs_every_benchmark():
    folder = REPOSITORY / "benchmarks"
    scripts = {path.stem for path in folder.glob("[!_]*.py") if '"__main__"' in path.read_text("utf-8")}
    assert scripts | {path.parent.name for path in folder.glob("*/__main__.py")} == set(ALL)
