import pytest

SDMX = "STRUCTURE,STRUCTURE_ID,ACTION,GEO,TIME_PERIOD,OBS_VALUE\n"


def observations(action, *rows):
    return SDMX + "".join(f"dataflow,A:B(1.0),{action},{row}\n" for row in rows)


@pytest.mark.parametrize("entry", ["", ", columns: {n: integer}, key: [shop]", ", period_column: year"])
def test_columns_in_another_order_make_no_new_version(folder, send, entry):
    folder.model(f"""
        periods: {{frequency: year, from: 2024, to: 2024}}
        datasets: {{s: {{file: "s_{{period}}.csv"{entry}}}}}
    """)
    send("s_2024.csv", "year,shop,n,m\n2024,a,1,2\n2024,b,3,4\n")
    assert send("s_2024.csv", "m,n,shop,year\n2,1,a,2024\n4,3,b,2024\n") == ""
    assert (folder.status("s").version, folder.status("s").timeliness) == (1, "current")
    send("s_2024.csv", "year,shop,m,n\n2024,a,1,2\n2024,b,3,4\n")
    assert folder.status("s").version == 2


def test_a_query_that_orders_its_columns_anew_makes_a_new_version(folder, send):
    folder.model("""
        datasets: {s: {file: s.csv}, t: {}}
        processes: {pick: {reads: s, writes: t, sql: "SELECT a, b FROM s"}}
    """)
    send("s.csv", "a,b\n1,2\n")
    folder.edit("a, b", "b, a")
    folder.project.update()
    assert folder.rows("t") == [(2, 1)]


@pytest.fixture
def sdmx(folder, send):
    folder.model("datasets: {a: {file: a.csv, key: [GEO, TIME_PERIOD]}}")
    assert send("a.csv", observations("M", "DE,2014,5", "PL,2014,7")) == ""


@pytest.mark.parametrize("rows", [["PL,2014,8"], ["DE,2014,", "PL,2014,8"]], ids=["a row", "a value"])
@pytest.mark.parametrize("action", ["A", "M"])
def test_an_sdmx_update_that_would_drop_what_it_leaves_unchanged_is_refused(folder, sdmx, send, action, rows):
    assert "--force" in send("a.csv", observations(action, *rows))
    assert folder.status("a").version == 1


@pytest.mark.parametrize(
    ("action", "rows"),
    [
        ("M", ["DE,2014,NaN", "PL,2014,8"]),
        ("M", ["DE,2014,6", "PL,2014,7", "FR,2014,"]),
        ("I", ["PL,2014,8"]),
    ],
)
def test_an_sdmx_file_that_holds_all_of_the_data_is_loaded(folder, sdmx, send, action, rows):
    assert (send("a.csv", observations(action, *rows)), folder.status("a").rows) == ("", len(rows))


def test_a_corrected_collection_keeps_its_version_when_its_columns_move(folder, send):
    project = folder.model("datasets: {s: {file: s.csv, key: [shop]}}")
    send("s.csv", "shop,n\na,1\n")
    assert folder.cli("correct", "s", "--key", "shop=a", "--set", "n=2", "--reason", "Phoned in").code == 0
    send("s.csv", "n,shop\n1,a\n")
    assert (project.status("s")[0].version, folder.rows("s")) == (2, [("a", 2)])
