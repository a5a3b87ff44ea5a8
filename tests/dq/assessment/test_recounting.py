"""An assessment of an earlier release turns due exactly if its rules count otherwise today."""

import shutil

import pytest

from mspp_dagster.dq.assessment import recounting
from mspp_dagster.dq.profiling import conditions, evaluating, verdicts
from mspp_dagster.dq.profiling.syntax import expression_of
from mspp_dagster.work.journal import notes

ROWS = "a,b,total,staff,code\n0.1,0.2,0.3,1,2\n1.5,1.5,3,0,1\n1,2,4,2,9\n"
MODEL = """
datasets: {d: {file: d.csv}, codes: {file: codes.csv}}
quality:
  q: {reads: [d, codes], scopes: code, rules: {it: "RULE"}}
"""


def assessed_as_before(site, rule):
    """With plain SQL, and without the note of today's assessments."""
    site.write("d.csv", ROWS)
    site.write("codes.csv", "kod\n1\n2\n")
    site.model(MODEL.replace("RULE", rule))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(verdicts, "with_sound_arithmetic", lambda sql, *_: sql)
        patch.setattr(verdicts, "check_lookups", lambda *_: None)
        patch.setattr(verdicts, "condition_of", conditions.condition_of.__wrapped__)
        for module in (conditions, evaluating):
            patch.setattr(module, "rule_tree", expression_of)
        patch.setattr(notes, "_SOUND_ARITHMETIC", "another note")
        assert not site.project.update().failed


def failing(site):
    return [row["code"] for row in site.project.dq.violations("q", "it")]


@pytest.mark.parametrize(
    ("rule", "codes"),
    [
        ("a + b = total", [9]),
        ("total / staff > 0", [1]),
        ("code NOT IN (9, NULL)", [9]),
        ("total / staff >= a + b", [1, 9]),  # As many fail as before, but not the same.
    ],
)
def test_one_that_counts_otherwise_is_due_until_it_is_assessed_again(folder, rule, codes):
    assessed_as_before(folder, rule)
    assert folder.status("d").quality == "undefined"
    assert len(folder.project.update().ran) == 1
    assert (failing(folder), folder.project.update().ran) == (codes, [])


def test_so_is_one_whose_rule_is_now_an_error(folder):
    assessed_as_before(folder, "EXISTS (FROM codes WHERE kod = code)")
    assert folder.status("d").quality == "undefined"
    assert len(folder.project.update().failed) == 1


@pytest.mark.parametrize(
    "rule",
    ["code < 5", "code IN (SELECT kod FROM codes)", "total / code > 0.2", "a + b < total + 1 - 0.5 * code"],
)
def test_one_that_counts_the_same_stands(folder, rule):
    assessed_as_before(folder, rule)
    assert (folder.status("d").quality, folder.project.update().ran) == ("warning", [])


def test_the_rules_are_run_once_and_again_only_if_the_cache_is_lost(folder, monkeypatch):
    assessed_as_before(folder, "total / code > 0.2")
    assert folder.status("d").quality == "warning"
    monkeypatch.setattr(recounting.Recounts, "_counts_the_same", lambda *_: False)
    assert folder.status("d").quality == "warning"
    shutil.rmtree(folder.root / ".mspp" / "cache")
    assert folder.status("d").quality == "undefined"
