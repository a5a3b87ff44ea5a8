"""Linkage in pieces gives what it gives in memory."""

import json

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mspp_dagster.errors import UsageError
from mspp_dagster.linkage import stored
from mspp_dagster.linkage.kernel import computing
from mspp_dagster.linkage.spilling import piecework
from tests.linkage.kernel.test_against_oracle import built, projects

pytestmark = pytest.mark.slow


def metrics(project, monkeypatch):
    """What is stored for each pair and period, when all are computed anew."""
    found = {}
    with monkeypatch.context() as patch:
        patch.setattr(
            stored,
            "save",
            lambda _, pair, period, run, text: found.update({(pair.name, period): json.loads(text)}),
        )
        assert project.linkage.compute(force=True).failed == []
    return found


def limit(project):
    path = project.root / "mspp.yaml"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"settings": {"memory": "500MB"}}))


def in_pieces(project, monkeypatch, count):
    limit(project)
    monkeypatch.setattr(computing, "pieces_for", lambda *_: count)
    monkeypatch.setattr(piecework, "_BATCH", 4)


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(projects(), st.integers(2, 3))
def test_pieces_add_up_to_the_whole(drawn, count):
    with built(*drawn) as project, pytest.MonkeyPatch.context() as monkeypatch:
        whole = metrics(project, monkeypatch)
        in_pieces(project, monkeypatch, count)
        assert metrics(project, monkeypatch) == whole != {}


def linked_with_itself(folder, rows, columns):
    duckdb.sql(rows).write_parquet(str(folder.root / "rows.parquet"))
    left = {name: {"concept": name} for name in ("id", *columns)}
    model = {
        "concepts": {"id": "identifier", **columns},
        "datasets": {
            "a": {"file": "rows.parquet", "columns": left},
            "b": {"file": "rows.parquet", "columns": {"id": {"concept": "id"}}},
        },
    }
    project = folder.model(json.dumps(model))
    assert project.update().failed == []
    return project


def test_amounts_that_cancel_between_pieces_sum_to_zero(folder, monkeypatch):
    rows = "SELECT range AS id, [0.1, 0.2, -0.3][1 + range % 3]::DOUBLE AS amount FROM range(30)"
    project = linked_with_itself(folder, rows, {"amount": "measure"})
    in_pieces(project, monkeypatch, 7)
    project.linkage.compute(force=True)
    [weighted] = [rate for rate in project.linkage.report("a") if rate.measure]
    assert (weighted.total, weighted.rate) == (0, None)


def test_only_what_would_not_fit_is_cut_and_nothing_is_left_on_disk(folder, monkeypatch):
    rows = "SELECT 'P' || range AS id, range % 7 AS region FROM range(600_000)"
    project = linked_with_itself(folder, rows, {"region": "stratum"})
    whole, counts, breakdowns = metrics(project, monkeypatch), [], piecework.PieceCalculator.breakdowns
    monkeypatch.setattr(
        piecework.PieceCalculator, "breakdowns", lambda *given: counts.append(given[2]) or breakdowns(*given)
    )
    limit(project)
    assert metrics(project, monkeypatch) == whole
    assert [1 < count < 5 for count in counts] == [True, True]
    assert list((folder.root / ".mspp/tmp").rglob("*")) == []
    with pytest.raises(UsageError, match=r"a and b need about 0\.\d GB more than settings"):
        project.linkage.explain("a", "b")
