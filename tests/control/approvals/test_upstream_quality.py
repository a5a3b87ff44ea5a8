"""Quality that changes, or is about to, under data that is already in use."""

from dataclasses import replace

import pytest

from mspp_dagster.dq.assessment import items
from tests.dq.messages.samples import definition
from tests.dq.sites import MONTHS, deliver, survey
from tests.site import names

REPORT = "  report: {reads: total, writes: summary, sql: FROM total}\nquality:"


@pytest.fixture
def built(folder):
    survey(folder)
    folder.edit("  total: {}", "  total: {}\n  summary: {}")
    folder.edit("quality:", REPORT)
    folder.project.update()
    return folder


def test_run_waits_for_a_corrected_lookup_that_is_not_loaded_yet(folder):
    project = survey(folder)
    project.update("sales")
    folder.write("codes.csv", "code\nB\n")
    refused = folder.cli("run", "add_up", "-p", "2024-01")
    assert refused.code == 3
    assert "must judge sales 2024-01 again: its lookup codes is not current" in refused.err
    assert "update sales -p 2024-01" in refused.err
    project.update("sales", period="2024-01")
    assert "is critical" in project.run("add_up", "2024-01").waiting[0].reason


def test_the_ways_round_a_bad_assessment_are_printed_once_and_are_in_each_reason(folder):
    project = survey(folder, bad=(20, 30, 0))
    printed = folder.cli("update").out
    assert (printed.count("waits: the quality of sales"), printed.count("waive it with")) == (2, 1)
    advice = (
        "To read it as it is, waive it with mspp dq waive, or allow it with requires: {sales: {quality: ["
    )
    assert [f". {advice}" in wait.reason for wait in project.update().waiting] == [True, True]
    assert advice in folder.cli("why", "total", "-p", "2024-01").out


def test_a_lookup_that_cannot_be_loaded_holds_back_an_update_too_unless_it_is_pinned(folder):
    project = survey(folder)
    project.update("sales")
    folder.write("codes.csv", 'code\n"B\n')
    assert names(project.update().ran) == []
    folder.edit("[sales, codes]", "[sales, codes pinned]")
    folder.write("codes.csv", "code\nA\n")
    project.update("sales")
    folder.write("codes.csv", "code\nB\n")
    assert names(project.run("add_up", "2024-01").ran) == ["add_up 2024-01"]


def test_why_and_show_tell_of_a_source_that_has_since_turned_critical(built):
    assert built.project.why("summary", "2024-01")[0].doubts == []
    built.write("codes.csv", "code\nB\n")
    assert len(built.project.update().condemned) == 6
    doubt = (
        "summary 2024-01 is built from sales 2024-01, and the quality of sales 2024-01 is critical: "
        "the accuracy of Sales records is 0"
    )
    (answer,) = built.project.why("summary", "2024-01")
    assert (answer.timeliness, answer.doubts) == ("current", [doubt])
    assert answer.next == ["mspp dq rules 'Sales records' -p 2024-01"]
    assert doubt in built.cli("why", "summary", "-p", "2024-01").out
    assert doubt in built.cli("show", "summary", "-p", "2024-01", "-o", built.root / "out.csv").err
    assert "is critical" in built.project.why("sales", "2024-01")[0].doubts[0]

    built.project.dq.waive("sales", "2024-01", reason="The list is wrong")
    assert ["and waived" in answer.doubts[0] for answer in built.project.why("summary")] == [
        True,
        False,
        False,
    ]


def test_a_rules_template_that_fails_in_one_period_is_an_error_and_no_crash(folder):
    project = survey(folder)
    folder.edit("code IN (SELECT code FROM codes)", '"id > {{ 1 // (period.month - 2) }} - 9"')
    assert "ZeroDivisionError" in project.validate().errors[0].message
    output = folder.cli("update")
    assert (output.code, "ZeroDivisionError" in output.err) == (2, True)
    assert folder.status("sales", "2024-02").quality == "undefined"


def test_a_process_that_may_read_critical_data_raises_no_doubt(built):
    built.edit("reads: sales,", "reads: sales, requires: {sales: {quality: [normal, critical]}},")
    built.write("codes.csv", "code\nB\n")
    built.project.update()
    assert built.project.show("summary").doubts == []


def test_a_bad_version_that_an_archived_figure_was_not_built_from_raises_no_doubt(built):
    built.edit("quality:", "  archive: {kind: virtual, sets: {total: {acceptance: archival}}}\nquality:")
    built.project.run("archive", "2024-01")
    deliver(built, "2024-01", bad=50)
    built.project.update()
    assert built.project.show("summary").doubts == []


def test_impact_lists_the_assessments_and_rates_that_would_be_redone(folder):
    survey(folder, more="concepts: {code: identifier}\n")
    folder.edit("code: text}", "code: {concept: code}}")
    folder.edit("file: codes.csv", "file: codes.csv, columns: {code: {concept: code}}")
    reached = folder.cli("impact", "sales", "-p", "2024-01", "--json").json
    assert {(affected["kind"], affected["process"], affected["period"]) for affected in reached} == {
        ("collection", "add_up", "2024-01"),
        ("quality", "assess Sales records", "2024-01"),
        ("linkage", "linkage:sales.codes", "2024-01"),
        ("linkage", "linkage:codes.sales", None),
    }
    assert [
        affected.period for affected in folder.project.impact("codes") if affected.kind == "quality"
    ] == MONTHS
    printed = folder.cli("impact", "codes").out
    assert "assessed again" in printed
    assert "rates computed again" in printed


def test_an_assessment_that_times_out_fires_its_action_once(folder, monkeypatch):
    project = survey(folder)
    sent = definition(folder, sql="id &gt;= 0")
    rule = '<ActionRule end="undefined"><Action type="alert"/></ActionRule></DataQualityDimension>'
    sent.write_text(sent.read_text().replace("</DataQualityDimension>", rule))
    assert folder.cli("dq", "import", sent).code == 0
    project.update()
    before = len(project.dq.actions())

    monkeypatch.setattr(items, "_IMPORTED_TERMS", replace(items._IMPORTED_TERMS, timeout=1e-6))
    deliver(folder, "2024-03", rows=99)
    for _ in range(2):
        (failed,) = project.update().failed
        assert "Simplify its rules" in failed.error
    (action,) = project.dq.actions()[before:]
    assert (action.period, action.start, action.end) == ("2024-03", "normal", "undefined")
    assert "The assessment timed out." in action.text


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [("code IN (SELECT code FROM codes)", "natural + 1 > 0", "natural"), ("count(*)", "sum(order)", "order")],
)
def test_a_column_named_like_a_word_of_sql_is_pointed_out(folder, old, new, word):
    project = survey(folder)
    folder.edit(old, new)
    (error,) = project.validate().errors
    assert f'if it names a column, write "{word}".' in error.message
