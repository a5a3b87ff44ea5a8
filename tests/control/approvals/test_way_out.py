"""What may leave the project: condemned sources, approvals, and the warnings that go with the data."""

import random

import pytest

from mspp_dagster import Project
from mspp_dagster.errors import UsageError
from tests.site import Site, names

MODEL = """
periods: {frequency: month, from: 2024-01, to: 2024-02}
datasets:
  sales: {file: "sales_{period}.csv", columns: {shop: text, amount: integer}, key: [shop]}
  by_shop: {key: [shop]}
  total: {key: [area]}
processes:
  copy: {reads: [sales], writes: [by_shop], sql: FROM sales}
  add_up: {reads: [by_shop], writes: [total], sql: "SELECT 'all' AS area, sum(amount) AS n FROM by_shop"}
  accept: {kind: virtual, sets: {total: {acceptance: accepted}}}
  reject: {kind: virtual, sets: {total: {acceptance: none}}}
  archive: {kind: virtual, sets: {total: {acceptance: archival}}}
  freeze: {kind: virtual, sets: {by_shop: {acceptance: archival}}}
  release: {kind: virtual, release: first, sets: {total: {acceptance: accepted}}}
"""
RULE = """
quality:
  amounts:
    reads: [sales]
    rules: {small: amount < 1000}
    dimensions:
      size:
        metric: small.passed / small.total
        assess: {normal: [1, 1], warning: [0.7, 0.99], critical: [0, 0.69]}
"""


def build(site, january="a,5000\nb,1", model=MODEL):
    site.write("sales_2024-01.csv", f"shop,amount\n{january}\n")
    site.write("sales_2024-02.csv", "shop,amount\na,2\nb,2\n")
    site.model(model).update()
    return site


def add_rule(site):
    site.write("mspp.yaml", (site.root / "mspp.yaml").read_text() + RULE)


@pytest.fixture
def condemned(folder):
    """January's total is current, and two steps below a source that a new rule finds critical."""
    add_rule(build(folder))
    folder.project.update()
    return folder


def export(site, *options, period="2024-01"):
    (site.root / "out.csv").unlink(missing_ok=True)
    result = site.cli(
        "show", "total", *(["-p", period] if period else []), "-o", site.root / "out.csv", *options
    )
    assert (site.root / "out.csv").exists() == (result.code == 0)
    return result


@pytest.mark.parametrize("process", ["accept", "archive", "release"])
def test_data_built_on_a_condemned_source_cannot_be_approved(condemned, process):
    refused = condemned.cli("run", process, "-p", "2024-01", "--force")
    assert refused.code == 3
    assert "total 2024-01 is built from sales 2024-01, and the quality of sales 2024-01 is" in refused.err
    assert names(condemned.project.run(process, "2024-02").ran) == [f"{process} 2024-02"]


def test_an_approval_of_condemned_data_can_still_be_taken_back(folder):
    build(folder).project.run("accept", "2024-01")
    add_rule(folder)
    folder.project.update()
    assert names(folder.project.run("reject", "2024-01").ran) == ["reject 2024-01"]


def test_condemned_data_is_exported_only_with_stale(condemned):
    assert (export(condemned).code, export(condemned, period=None).code) == (2, 2)
    assert export(condemned, "--as-of", "2999-01-01").code == 2
    assert export(condemned, period="2024-02").code == 0
    anyway = export(condemned, "--stale")
    assert (anyway.code, "is built from sales 2024-01" in anyway.err) == (0, True)


def test_the_critical_source_itself_can_be_taken_out_to_be_mended_but_not_for_outsiders(condemned):
    sales = condemned.project.show("sales", "2024-01")
    assert sales.export(condemned.root / "mend.xlsx") == []
    with pytest.raises(UsageError, match="the quality of sales 2024-01 is critical"):
        sales.export(condemned.root / "out.csv", format="sdmx-csv")


def test_the_board_and_a_strict_update_show_what_is_condemned(condemned):
    flagged = [(row.dataset, row.period) for row in condemned.project.status() if row.condemned]
    assert flagged == [("by_shop", "2024-01"), ("total", "2024-01")]
    assert "built on a condemned source" in condemned.cli("status").out
    strict = condemned.cli("update", "--strict", "--json")
    assert (strict.code, [found["dataset"] for found in strict.json["condemned"]]) == (
        3,
        ["by_shop", "total"],
    )
    assert (condemned.cli("update").code, condemned.cli("update", "--strict", "-p", "2024-02").code) == (0, 0)


def test_a_waiver_or_a_mended_source_clears_it(condemned):
    condemned.project.dq.waive("sales", "2024-01", reason="The shop is that large")
    released = condemned.cli("run", "release", "-p", "2024-01")
    assert (released.code, "is critical, and waived" in released.err, export(condemned).code) == (0, True, 0)
    condemned.write("sales_2024-01.csv", "shop,amount\na,5\n")
    assert (condemned.cli("update", "--strict").code, export(condemned).code) == (0, 0)


def test_updating_the_output_assesses_a_source_that_a_new_rule_has_yet_to_judge(folder):
    add_rule(build(folder, "a,1"))
    assert "has yet to assess" in export(folder).err
    assert (folder.cli("update", "total", "--strict").code, export(folder).code) == (0, 0)


def test_a_released_version_stays_readable_by_its_name(folder):
    build(folder).project.run("release", "2024-01")
    add_rule(folder)
    folder.project.update()
    assert (export(folder).code, export(folder, "--release", "first", "--format", "sdmx-csv").code) == (2, 0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("reads: [sales],", "reads: [sales], requires: {sales: {quality: [none, normal, critical]}},"),
        ("reads: [sales],", "reads: [sales pinned],"),
    ],
    ids=["a process that cleans critical data", "a pinned read"],
)
def test_the_search_stops_at(folder, old, new):
    add_rule(build(folder, model=MODEL.replace(old, new)))
    assert folder.cli("update", "--strict").code == 0
    assert (folder.status("sales", "2024-01").quality, export(folder).code) == ("critical", 0)


def test_the_search_stops_at_the_archive(folder):
    build(folder).project.run("freeze", "2024-01")
    add_rule(folder)
    assert (folder.cli("update", "--strict").code, folder.cli("run", "release", "-p", "2024-01").code) == (
        0,
        0,
    )


def test_another_project_does_not_copy_condemned_data_and_doubts_its_earlier_copy(folder):
    build(folder)
    reader = (
        "periods: {frequency: month, from: 2024-01, to: 2024-02}\ndatasets: {total: {project: ../project}}"
    )
    early, late = Site(folder.root.parent / "early"), Site(folder.root.parent / "late")
    early.model(reader).update()
    add_rule(folder)
    folder.project.update()
    report = late.model(reader).update()
    assert (names(report.ran), "is built from sales 2024-01" in report.waiting[0].reason) == (
        ["load_total 2024-02"],
        True,
    )
    assert (export(early).code, export(early, period="2024-02").code) == (2, 0)
    folder.project.dq.waive("sales", "2024-01", reason="The shop is that large")
    assert (export(early).code, names(late.project.update().ran)) == (0, ["load_total 2024-01"])
    early.close()
    late.close()


def test_sdmx_refuses_unapproved_periods_and_other_formats_name_them(folder):
    build(folder).project.run("accept", "2024-01")
    refused = export(folder, "--format", "sdmx-csv", period=None)
    assert (refused.code, "total 2024-02 is not approved" in refused.err, "--draft" in refused.err) == (
        2,
        True,
        True,
    )
    assert export(folder, "--format", "sdmx-csv", "--stale", period=None).code == 2
    assert export(folder, "--format", "sdmx-csv", "--draft", period=None).code == 0
    assert "total 2024-02 is not approved" in export(folder, period=None).err
    approved = export(folder, "--format", "sdmx-csv")
    assert (approved.code, "not approved" in approved.err) == (0, False)


@pytest.mark.parametrize("dataset", ["sales", "by_shop"], ids=["no approval", "only an archive"])
def test_a_dataset_without_an_approval_needs_no_draft(folder, dataset):
    data = build(folder).project.show(dataset)
    assert data.export(folder.root / "out.csv", format="sdmx-csv") == []


def test_an_export_asks_when_it_is_written_and_not_when_the_rows_were_looked_up(folder):
    build(folder).project.run("accept", "2024-01")
    data = folder.project.show("total", "2024-01")
    with Project.open(folder.root) as colleague:
        colleague.run("reject", "2024-01")
    with pytest.raises(UsageError, match="not approved"):
        data.export(folder.root / "out.csv", format="sdmx-csv")


def test_approving_showing_and_why_tell_of_warnings_and_absences_upstream(folder):
    build(folder, "a,5000\nb,1\nc,1\nd,1", MODEL + RULE)
    warning = "total 2024-01 is built from sales 2024-01, and the quality of sales 2024-01 is warning"
    for command in (["run", "accept"], ["run", "release"], ["show", "total"], ["why", "total"]):
        told, quiet = (folder.cli(*command, "-p", period) for period in ("2024-01", "2024-02"))
        assert (told.code, warning in told.out + told.err, "warning" in quiet.out + quiet.err) == (
            0,
            True,
            False,
        )


def test_a_yearly_approval_names_the_months_that_never_came(folder):
    project = folder.model("""
        datasets:
          sales:
            periods: {frequency: month, from: 2024-01, to: 2024-12}
            file: "{period}.csv"
            columns: {n: integer}
          total: {periods: {frequency: year, from: 2024, to: 2024}}
        processes:
          add_up: {reads: [sales], writes: [total], sql: SELECT sum(n) AS n FROM sales}
          accept: {kind: virtual, sets: {total: {acceptance: accepted}}}
    """)
    for month in range(1, 11):
        folder.write(f"2024-{month:02}.csv", "n\n1\n")
    project.skip("sales", "2024-11..2024-12", reason="Closed")
    project.update()
    absent = "total 2024 is built on periods that are absent: sales 2024-11, sales 2024-12"
    assert (project.run("accept", 2024).warnings, project.show("total").doubts) == ([f"{absent}."], [absent])


def test_a_board_that_is_kept_agrees_with_a_new_one_after_any_change(folder):
    """Findings stay on the board between questions, so they must be forgotten whenever they could differ."""
    chance = random.Random(15)
    lagged = "reads: [sales, by_shop@-1 as before], writes: [by_shop], periods: {from: 2024-02}"
    first = "  seed: {reads: [sales], writes: [by_shop], periods: {to: 2024-01}, sql: FROM sales}\n  copy:"
    model = MODEL.replace("reads: [sales], writes: [by_shop]", lagged).replace("  copy:", first)
    lookup = RULE.replace("[sales]", "[sales, most]").replace("1000", "(SELECT n FROM most)")
    folder.write("most.csv", "n\n9000\n")
    build(
        folder,
        model=model.replace("  total:", "  most: {periods: none, file: most.csv}\n  total:", 1) + lookup,
    )
    (folder.root / "most.csv").unlink()  # A session looks at a file only once.
    kept, seen = folder.project.session(), set()
    collections = [output for item in kept.items(["by_shop", "total"]) for output in item.outputs]
    for _ in range(12):
        if chance.random() < 0.3 and folder.status("sales", "2024-01").quality == "critical":
            folder.project.dq.waive("sales", "2024-01", reason="Checked")
        else:
            folder.write("most.csv", f"n\n{chance.choice([2, 3, 9000])}\n")
            folder.project.update()
            (folder.root / "most.csv").unlink()
        kept.ledger.catch_up()
        old, new = (
            [len(session.way_out.condemnations(collection)) for collection in collections]
            for session in (kept, folder.project.session())
        )
        assert old == new
        seen.add(tuple(new))
    assert len(seen) > 2


def test_another_project_neither_takes_nor_keeps_condemned_data(folder):
    build(folder).project.run("accept", "2024-02")
    (folder.root / "other").mkdir()
    (folder.root / "other" / "mspp.yaml").write_text(
        "periods: {frequency: month, from: 2024-01, to: 2024-02}\ndatasets: {total: {project: ..}}\n"
    )
    with Project.open(folder.root / "other") as other:
        assert len(other.update().ran) == 2
        add_rule(folder)
        folder.project.update()
        assert [row.timeliness for row in other.status()] == ["probably_out_of_date", "current"]
        (refused,) = other.run("load_total", "2024-01", force=True).waiting
        assert "total 2024-01 is built from sales 2024-01" in refused.reason
        folder.project.dq.waive("amounts", "2024-01", reason="The shop is that large.")
        assert [row.timeliness for row in other.status()] == ["current", "current"]


def test_revisions_to_condemned_data_take_stale(folder):
    build(folder).project.run("release", "2024-01..2024-02")
    add_rule(folder)
    folder.project.update()
    (caveat,) = folder.project.revisions("total", old="first").caveats
    assert caveat.startswith("total 2024-01 is built from sales 2024-01")
    assert not folder.project.revisions("total", "2024-02", old="first").caveats
    assert not folder.project.revisions("total", old="first", new="first").caveats


def test_a_strict_dry_run_fails_on_what_is_condemned_and_not_on_what_is_yet_to_be_judged(folder):
    add_rule(build(folder))
    assert folder.cli("update", "--dry-run", "--strict").code == 0
    folder.project.update()
    result = folder.cli("update", "--dry-run", "--strict")
    assert (result.code, "total 2024-01 is built from sales 2024-01" in result.err) == (3, True)
    assert folder.cli("update", "--dry-run", "--strict", "-p", "2024-02").code == 0


@pytest.mark.parametrize("kept_by", ["a pin", "the archive"])
def test_a_release_warns_of_a_critical_source_that_is_kept_by(folder, kept_by):
    if kept_by == "a pin":
        build(folder, model=MODEL.replace("reads: [sales],", "reads: [sales pinned],"))
    else:
        build(folder).project.run("freeze", "2024-01..2024-02")
    add_rule(folder)
    folder.project.update()
    (warning,) = folder.project.run("release", "2024-01").warnings
    assert "built from sales 2024-01, and the quality of sales 2024-01 is critical" in warning
    assert folder.project.run("release", "2024-02").warnings == []


def test_what_is_built_on_an_absent_delivery_is_reproduced(folder):
    folder.write("sales_2024-01.csv", "shop,amount\na,1\n")
    project = folder.model(MODEL.replace("key: [shop]}", "key: [shop], optional: true}", 1))
    project.update()
    findings = [[step.finding for step in found.steps] for found in project.reproduce("total")]
    assert (folder.rows("by_shop", "2024-02"), findings) == ([], [["matches", "matches", "delivered"]] * 2)
