"""The files in dbt_target came from `dbt build` (dbt-core 1.10.23), and were cut down to a few keys."""

import json
import shutil
from pathlib import Path

import pytest

from mspp_dagster.dq.exchange.message_files import read_messages
from mspp_dagster.errors import UsageError
from mspp_dagster.model.quality.entries import SubjectEntry
from tests.dq.exchange.files import read, rows, written


@pytest.fixture
def target(tmp_path):
    return shutil.copytree(Path(__file__).with_name("dbt_target"), tmp_path / "target")


def imported(target, entry=None, subject="register"):
    return read_messages(target / "run_results.json", target, lambda _: entry, subject)


def replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("has_manifest", [True, False])
def test_each_test_is_one_record_and_only_a_pass_passes(has_manifest, target, tmp_path):
    if not has_manifest:
        (target / "manifest.json").unlink()
    made, results = imported(target)
    assert results.evaluation.totals == {
        "known_region": (1, 0),
        "not_null_persons_id": (1, 0),
        "not_null_persons_age": (1, 1),
        "unique_persons_id": (1, 1),
        "plausible_height": (1, 1),
        "not_null_adults_id": (1, 1),
    }
    verdicts = [row[1:3] for row in rows(results.evaluation.records)]
    assert verdicts == [("warn", "2"), ("error", None), ("fail", "1"), ("skipped", None)]
    assert (made.header.change, set(made.entry.rules)) == ("create", set(results.evaluation.totals))
    assert made.entry.dimensions["validity"].metric.startswith(
        "1 - (known_region.failed + not_null_adults_id"
    )
    back = read(written(results), tmp_path, read(written(made), tmp_path).entry).evaluation
    assert (back.totals, rows(back.violations)) == (
        results.evaluation.totals,
        rows(results.evaluation.violations),
    )


def test_a_subject_made_from_tests_follows_them(target):
    made, first = imported(target)
    [again] = imported(target, made.entry)
    assert again.digest == first.digest

    replace(target / "run_results.json", "register.plausible_height", "register.2nd")
    replace(target / "manifest.json", "plausible_height", "2nd")
    changed, _ = imported(target, made.entry)
    assert changed.header.change == "update"
    assert changed.entry.rules.keys() ^ made.entry.rules.keys() == {"plausible_height", "test_2nd"}
    assert "test_2nd.total" in changed.entry.dimensions["validity"].metric

    replace(target / "manifest.json", '"invocation_id": "', '"invocation_id": "later')
    assert {"plausible_height", "test_2nd"} <= imported(target, made.entry)[0].entry.rules.keys()


def test_a_test_that_was_not_selected_stays_a_rule_and_gets_no_counts(target):
    made, _ = imported(target)
    run = json.loads((target / "run_results.json").read_text())
    (target / "run_results.json").write_text(json.dumps(run | {"results": run["results"][:2]}))
    [results] = imported(target, made.entry)
    assert results.evaluation.totals == {"known_region": (1, 0)}


def test_a_subject_of_ones_own_takes_only_the_tests_that_it_names(target):
    [results] = imported(target, SubjectEntry(rules={"Unique persons ID": {"english": "x"}}))
    assert results.evaluation.totals == {"Unique persons ID": (1, 1)}
    with pytest.raises(UsageError, match="no test is a rule"):
        imported(target, SubjectEntry(rules={"other": {"english": "x"}}))
    with pytest.raises(UsageError, match="--subject"):
        imported(target, subject=None)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"empty": false', '"empty": true', "--empty"),
        ('"pass"', '"success"', "ran no tests"),
        ('"test.', '"unit_test.', "ran no tests"),
        ("run-results", "sources", "another of dbt's files"),
        ('"results"', '"nodes"', "results: Field required"),
        ('"results":', '"results"', "at line 10"),
        ('"env": {}', '"env": ' + "[" * 5_000, "recursion"),
    ],
    ids=["empty", "compile", "unit", "sources", "other", "malformed", "deep"],
)
def test_a_file_that_says_nothing_of_the_data_is_refused(old, new, said, target):
    replace(target / "run_results.json", old, new)
    with pytest.raises(UsageError, match=f"^run_results.json: .*{said}"):
        imported(target)
