import json
from decimal import Decimal

import duckdb
import pytest
import time_machine

from mspp_dagster.linkage.kernel import computing
from tests.linkage.bank import LOANS, MONTHS, bank, linked, overall
from tests.site import names


def test_the_report_has_every_level_and_counts_a_row_once(site):
    bank(site)
    assert site.cli("linkage", "compute").code == 0
    rows = site.cli("linkage", "report", "loans", "entities", "-p", "2024-03", "--json").json
    assert {name: rows[0][name] for name in list(rows[0])[:11]} == {
        "left": "loans",
        "right": "entities",
        "identifier": "lei",
        "period": "2024-03",
        **dict.fromkeys(["stratum", "stratum_value", "measure", "aggregate"]),
        "total": 3,
        "linked": 1,
        "rate": 1 / 3,
    }
    cells = {
        (row["stratum_value"], row["level"], row["measure"]): (row["total"], row["linked"]) for row in rows
    }
    assert cells[None, None, "amount"] == (200, 30)
    assert [cells[*cell, None] for cell in (("DE", 3), ("PT", 3), ("EA", 2), ("EU", 1))] == [
        (2, 1),
        (1, 1),
        (2, 1),
        (3, 1),
    ]
    assert overall(site.project.linkage.report("loans", "entities")) == [(3, 2), (3, 2), (3, 1)]
    assert overall(site.project.linkage.report("entities", "loans")) == [(3, 2)]


def test_only_what_changed_is_computed_again_and_until_then_the_rate_says_so(site):
    site.write("firms.csv", "lei\nA\n")
    project = bank(site, "  firms: {periods: none, file: firms.csv, columns: {lei: {concept: lei}}}")
    project.update()
    assert (project.update().ran, project.linkage.report().caveats) == ([], [])

    site.write("loans_2024-02.csv", LOANS + "Z,DE,1\n")
    shown = site.cli("linkage", "report", "loans", "entities", "--by", "none")
    assert ("out of date" in shown.out, "not current: loans to entities 2024-02" in shown.err) == (True, True)
    stale = {
        (rate.left, rate.right, rate.period)
        for rate in project.linkage.report()
        if rate.timeliness != "current"
    }
    assert names(project.update().ran) == [
        *(f"linkage:{left}.{right} {period or ''}".strip() for left, right, period in sorted(stale)),
        "load_loans 2024-02",
    ]
    assert (len(stale), overall(project.linkage.report("loans", "entities", "2024-02"))) == (4, [(4, 3)])

    site.edit("aggregates: [sum]", "aggregates: [sum, mean]")
    assert {run.process for run in project.update().ran} == {"linkage:loans.entities", "linkage:loans.firms"}
    assert len(project.linkage.compute(force=True).ran) == 10


def test_a_report_never_opens_the_records(folder):
    project = bank(folder)
    project.update()
    before = project.linkage.report()
    for path in folder.stored_files():
        path.unlink()
    assert project.linkage.report() == before
    assert "no longer matches its checksum" in project.linkage.compute(force=True).failed[0].error


def test_a_file_that_has_not_come_holds_up_only_the_rates_that_need_it(folder):
    project = bank(folder)
    (folder.root / "loans_2024-03.csv").unlink()
    result = folder.cli("linkage", "compute", "--json")
    assert (result.code, {row["period"] for row in result.json}) == (0, set(MONTHS[:2]))
    assert "not been computed: loans to entities 2024-03, entities to loans" in result.err
    assert "loans 2024-03 is not built" in project.update().waiting[-1].reason


def test_a_month_waits_for_the_quarter_that_has_not_ended(folder):
    for name in ("m_2024-03", "m_2024-04", "q_2024-Q1"):
        folder.write(f"{name}.csv", "id\n1\n")
    project = folder.model("""
        concepts: {id: identifier}
        datasets:
          m: {periods: {from: 2024-03}, file: "m_{period}.csv", columns: {id: {concept: id}}}
          q: {periods: {from: 2024-Q1}, file: "q_{period}.csv", columns: {id: {concept: id}}}
    """)
    with time_machine.travel("2024-05-10"):
        assert [wait.reason for wait in project.update().waiting] == [
            "q 2024-Q2 is not due yet: its period has not come"
        ]
        assert [(rate.period, rate.rate) for rate in project.linkage.report("m", "q")] == [("2024-03", 1.0)]


def test_an_empty_denominator_has_no_rate(folder):
    columns = "{id: {type: text, concept: id}, n: {type: integer, concept: n}}"
    project = linked(folder, "id,n\n,5\n,-5\n", "id\n1\n", columns, more="n: measure")
    project.update()
    assert [rate[8:11] for rate in project.linkage.report("a", "b")] == [(0, 0, None), (0, 0, None)]


def test_sums_of_decimals_and_long_integers_stay_exact(folder):
    rows = f"id,d,n\n1,12345678901234567890.01,{2**63 - 1}\n1,0.10,{2**63 - 1}\n2,0.01,1\n"
    columns = '{id: {concept: id}, d: {type: "decimal(30,2)", concept: m}, n: {type: integer, concept: m}}'
    project = linked(folder, rows, "id\n1\n", columns, more="m: measure")
    project.update()
    printed = json.loads(folder.cli("linkage", "report", "a", "--json").out, parse_float=Decimal)
    assert [(row["measure_column"], row["total"], row["linked"]) for row in printed[1:]] == [
        ("d", Decimal("12345678901234567890.12"), Decimal("12345678901234567890.11")),
        ("n", 2**64 - 1, 2**64 - 2),
    ]
    assert project.linkage.report("a").to_pandas()["total"][2] == 2**64 - 1


@pytest.mark.parametrize(
    ("left", "right", "figures"),
    [
        (("text", f"7\n007\n{2**53 + 1}"), ("integer", f"7\n{2**53}"), (3, 1)),
        (("number", "7.0\n8"), ("text", "7\n8.0"), (2, 1)),
        (('"decimal(30,1)"', f"7.0\n{10**25}"), ("text", f"7\n{10**25}"), (2, 2)),
        (("integer", f"{-(2**63)}\n{2**63 - 1}\n0"), ("integer", f"{-(2**63)}\n{2**63 - 1}"), (3, 2)),
        (
            ("timestamp", "2024-01-01 00:00:00\n2024-01-02 10:00:00"),
            ("date", "2024-01-01\n2024-01-02"),
            (2, 1),
        ),
    ],
)
def test_identifiers_of_different_types_are_compared_without_loss(folder, left, right, figures):
    columns = (f"{{id: {{type: {form}, concept: id}}}}" for form, _ in (left, right))
    project = linked(folder, f"id\n{left[1]}\n", f"id\n{right[1]}\n", *columns)
    assert project.update().failed == []
    assert overall(project.linkage.report("a", "b")) == [figures]


@pytest.mark.parametrize(
    ("form", "value", "reason"),
    [
        ("number", "1.5", "holds 1.5, which is not a whole number"),
        ("number", "1e17", "more digits than a floating-point number keeps"),
        ("date", "2024-01-01", "has the type date"),
    ],
)
def test_identifiers_that_cannot_be_are_refused_with_the_reason(folder, form, value, reason):
    linked(folder, f"id\n{value}\n", "id\n1\n", f"{{id: {{type: {form}, concept: id}}}}")
    result = folder.cli("linkage", "compute", "--json")
    assert (result.code, result.json, reason in result.err, "Traceback" in result.err) == (1, [], True, False)


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("regions.csv", "member,parent\nDE,EU\nEU,DE\n", "the hierarchy regions runs in a circle"),
        ("regions.csv", "members,parent\nDE,EU\n", 'no column "member", which linkage needs. Did you mean'),
    ],
)
def test_a_bad_hierarchy_fails_its_pair_and_no_other(folder, file, text, reason):
    project = bank(folder)
    folder.write(file, text)
    report = project.update()
    assert (len(report.failed), reason in report.failed[0].error) == (3, True)
    assert "linkage:entities.loans" in names(report.ran)


def test_a_time_that_is_no_date_is_refused(folder):
    project = linked(
        folder,
        "id\n1\n",
        "id,at\n1,soon\n",
        right_columns="{id: {concept: id}, at: {concept: at}}",
        more="at: time",
    )
    assert (
        "column at of b holds 'soon', which is neither a date nor a period"
        in project.update().failed[0].error
    )


def test_a_hierarchy_with_periods_applies_as_it_was_then(folder):
    project = bank(folder)
    folder.edit("{periods: none, file: regions.csv}", '{file: "regions_{period}.csv"}')
    for month, parent in zip(MONTHS, ("EU", "EU", "EA"), strict=True):
        folder.write(f"regions_{month}.csv", f"member,parent\nDE,EA\nPL,{parent}\n")
    project.update()
    stored = [
        (rate.period, rate.total) for rate in project.linkage.report("loans") if rate[5:7] == ("EA", None)
    ]
    assert stored == list(zip(MONTHS, (2, 2, 3), strict=True))
    rows = (
        project.reader(project.session().store)
        .connection.sql(project.linkage.sql("loans", "entities"))
        .fetchall()
    )
    assert [(row[3], row[7]) for row in rows if row[6] == "EA"] == stored


def test_starting_the_dictionary_of_text_identifiers_afresh_changes_no_rate(folder, monkeypatch):
    project = bank(folder)
    project.update()
    before = [rate[:11] for rate in project.linkage.report()]
    sizes = (9**power for power in range(99))
    monkeypatch.setattr(computing.Matcher, "texts_seen", property(lambda _: next(sizes)))
    monkeypatch.setattr(computing, "_MANY_TEXTS", 0)
    assert len(project.linkage.compute(force=True).ran) == 4
    assert [rate[:11] for rate in project.linkage.report()] == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "loan"], '"loan" is not a dataset. Did you mean "loans"?'),
        (["report", "loans", "entities", "-p", "2025-01"], "loans has no period 2025-01"),
        (["report", "--by", "county"], 'Did you mean "country"?'),
        (
            ["sql", "loans", "regions"],
            "loans and regions share no identifier: loans has lei, and regions has none",
        ),
        (
            ["sql", "loans", "entities", "--dialect", "oracle"],
            "Choose from: duckdb, postgresql, spark, sqlserver",
        ),
        (["explain", "loans", "loans"], "two different datasets"),
        (["explain", "loans", "entities", "--identifier", "isin"], "Choose from: lei"),
    ],
)
def test_wrong_arguments_exit_with_2(folder, arguments, message):
    bank(folder)
    result = folder.cli("linkage", *arguments)
    assert (result.code, message in result.err) == (2, True), result.err


def test_closed_days_and_skipped_periods_have_nothing_to_link(folder):
    folder.write("holidays.csv", "date\n2024-01-01\n")
    folder.write("week_2024-W01.csv", "id\n2\n3\n4\n")
    for day in (2, 3, 5):
        folder.write(f"day_2024-01-0{day}.csv", f"id,n\n{day},1\n")
    project = folder.model("""
        concepts: {id: identifier}
        datasets:
          week:
            periods: {from: 2024-W01, to: 2024-W01}
            file: week_{period}.csv
            columns: {id: {concept: id}}
          day:
            periods: {from: 2024-01-01, to: 2024-01-07, weekdays: mon-fri, except: holidays.csv}
            file: day_{period}.csv
            columns: {id: {concept: id}, n: integer}
    """)
    assert folder.cli("skip", "day", "-p", "2024-01-04", "--reason", "Strike").code == 0
    assert folder.cli("update", "--trial").code == 0
    assert len(project.linkage.report()) == 0
    assert folder.cli("update", "--strict").code == 0
    assert overall(project.linkage.report()) == [(3, 2), (1, 1), (1, 1), (0, 0), (1, 0)]
    with duckdb.connect() as database:
        assert database.sql(project.linkage.sql("week", "day")).select("total, linked").fetchall() == [(3, 2)]


def test_a_dataset_of_several_tables_is_broken_down_by_the_strata_that_all_have(folder):
    for month in MONTHS:
        folder.write(f"pledges_{month}.csv", "pledger,seat,kind\nA,DE,x\nB,PL,x\nD,DE,y\n")
    project = bank(
        folder,
        """  pledges:
    file: pledges_{period}.csv
    columns: {pledger: {concept: lei}, seat: {concept: country}, kind: {concept: kind}}
linkage: {tables: {credit: [loans, pledges]}}""",
    )
    folder.edit("  lei: identifier", "  lei: identifier\n  kind: stratum")
    project.update()
    wanted = {None: (4, 2), "EU": (4, 2), "EA": (3, 2), "DE": (3, 2), "PT": (1, 1), "PL": (2, 1)}
    rates = project.linkage.report("credit", "entities", "2024-01")
    assert {rate.stratum_value: (rate.total, rate.linked) for rate in rates} == wanted
    assert {(rate.stratum_column, rate.measure) for rate in rates} == {(None, None)}
    with duckdb.connect() as database:
        rows = database.sql(project.linkage.sql("credit", "entities", "2024-01")).fetchall()
    assert {row[6]: row[7:9] for row in rows} == wanted
    folder.edit(
        "seat: {concept: country}, kind: {concept: kind}", "seat: {concept: kind}, kind: {concept: country}"
    )
    assert {rate.timeliness for rate in project.linkage.report("credit", "entities")} == {"out_of_date"}


def test_amounts_that_cancel_give_no_rate(folder):
    left = "id,g,n\n1,x,0.1\n2,x,0.2\n3,x,-0.3\n4,y,1e-20\n5,y,-4e-20\n"
    columns = "{id: {concept: id}, g: {concept: g}, n: {type: number, concept: n}}"
    more = "g: stratum, n: {role: measure, aggregates: [sum, mean]}"
    project = linked(folder, left, "id\n1\n4\n", columns, more=more)
    project.update()
    rates = {(rate.stratum_value, rate.aggregate): rate for rate in project.linkage.report("a", "b")}
    assert rates["x", "sum"][8:11] == (0, 0.1, None)
    assert (rates["x", "mean"].rate, rates["y", "sum"].rate) == (None, pytest.approx(-1 / 3))
    with duckdb.connect() as database:
        found = database.sql(project.linkage.sql("a", "b")).select("n_sum_rate, n_mean_rate").fetchall()
    assert found == [(None, None), (None, None), pytest.approx((-1 / 3, -2 / 3))]


@pytest.mark.parametrize(
    ("form", "value"), [('"decimal(9,8)"', "0.00000001"), ("timestamp", "2024-01-01 10:00:00.5")]
)
def test_a_stratum_is_spelled_as_in_the_data_and_in_sql(folder, form, value):
    columns = f"{{id: {{concept: id}}, g: {{type: {form}, concept: g}}}}"
    project = linked(folder, f"id,g\n1,{value}\n", "id\n1\n", columns, more="g: stratum")
    project.update()
    assert [rate.stratum_value for rate in project.linkage.report("a", "b")] == [None, value]
    with duckdb.connect() as database:
        assert [row[6] for row in database.sql(project.linkage.sql("a", "b")).fetchall()] == [None, value]


def test_the_ends_of_time_are_open_among_periods(folder):
    project = linked(
        folder,
        "id,f,t\n1,0001-01-01,2024-01\n2,2024-03,9999-12-31 23:59:59\n3,0001-01-01,2023\n4,2025,99991231\n",
        "id,at\n1,2024\n2,2024\n3,2024\n4,2024\n",
        "{id: {concept: id}, f: {concept: f}, t: {concept: t}}",
        "{id: {concept: id}, at: {concept: at}}",
        "f: valid_from, t: valid_to, at: time",
    )
    project.update()
    assert overall(project.linkage.report()) == [(4, 2), (4, 2)]
    with duckdb.connect() as database:
        assert database.sql(project.linkage.sql("a", "b")).select("total, linked").fetchall() == [(4, 2)]


def test_computing_with_json_says_what_it_waits_for(folder):
    bank(folder)
    (folder.root / "loans_2024-03.csv").unlink()
    result = folder.cli("linkage", "compute", "loans", "--json")
    assert (result.code, {row["period"] for row in result.json}) == (0, {"2024-01", "2024-02"})
    assert "load_loans 2024-03 waits: loans_2024-03.csv has not arrived" in result.err
