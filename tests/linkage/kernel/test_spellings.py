"""What a file's spelling says about a time or an identifier reaches linkage."""

import json
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

TIMED = {"id": {"concept": "id"}, "at": {"concept": "at"}}
DECLARED = {**TIMED, "at": {"type": "timestamp", "concept": "at"}}
AROUND_MIDNIGHT = "id,at\n1,2024-02-01T00:30:00+01:00\n2,2024-01-31T22:30:00Z\n3,\n"


def model(site, visits, zone="Europe/Warsaw", **more):
    for month in ("2024-01", "2024-02"):
        site.write(f"people_{month}.csv", "id,weight\n1,1\n2,10\n3,100\n")
    people = {
        "file": "people_{period}.csv",
        "periods": {"from": "2024-01", "to": "2024-02"},
        "columns": {"id": {"concept": "id"}, "weight": {"concept": "weight"}},
    }
    return site.model(
        json.dumps(
            {
                "settings": {"timezone": zone},
                "concepts": {"id": "identifier", "at": "time", "weight": "measure"},
                "datasets": {"people": people, "visits": visits, **more.pop("datasets", {})},
                **more,
            }
        )
    )


def visitors(project):
    """The weights of those who link in January and in February, by the kernel and by the printed SQL."""
    assert project.update().failed == []
    stored = [rate.linked for rate in project.linkage.report("people", "visits") if rate.measure]
    rows = duckdb.connect().execute("SET TimeZone = 'UTC'").sql(project.linkage.sql("people", "visits"))
    assert [total or 0 for (total,) in rows.order("period").select("weight_sum_linked").fetchall()] == [
        total or 0 for total in stored
    ]
    return [total or 0 for total in stored]


@pytest.mark.parametrize("columns", [TIMED, DECLARED])
def test_a_time_with_an_offset_counts_in_the_projects_zone_whichever_that_becomes(folder, columns):
    folder.write("visits.csv", AROUND_MIDNIGHT)
    for zone, expected in (
        ("UTC", [11, 0]),
        ("Europe/Warsaw", [10, 1]),
        ("Asia/Tokyo", [0, 11]),
        ("UTC", [11, 0]),
    ):
        project = model(folder, {"file": "visits.csv", "columns": columns}, zone)
        assert visitors(project) == expected, zone
    assert project.update().ran == []


def test_a_time_without_an_offset_is_local(folder):
    folder.write("visits.csv", "id,at\n1,2024-02-01 00:30\n2,2024-01-31 23:30\n")
    assert visitors(model(folder, {"file": "visits.csv", "columns": DECLARED})) == [10, 1]


def test_an_offset_in_a_pattern_of_ones_own_counts(folder):
    folder.write("visits.csv", "id,at\n1,31/01/24 23.30 +0000\n2,31/01/24 23.30 +0100\n")
    visits = {"file": "visits.csv", "columns": TIMED, "read": {"date_format": "%d/%m/%y %H.%M %z"}}
    assert visitors(model(folder, visits)) == [10, 1]


@pytest.mark.parametrize("form", [pa.timestamp("us", "UTC"), pa.string()])
def test_a_declared_timestamp_keeps_the_instants_of_a_parquet_file(folder, form):
    times = pa.array([datetime(2024, 1, 31, hour, 30, tzinfo=UTC) for hour in (23, 22)]).cast(form)
    pq.write_table(pa.table({"id": [1, 2], "at": times}), folder.root / "visits.parquet")
    assert visitors(model(folder, {"file": "visits.parquet", "columns": DECLARED})) == [10, 1]


def test_instants_survive_several_files_a_process_and_a_correction(folder):
    header, *rows = AROUND_MIDNIGHT.splitlines()
    for number, row in enumerate(rows):
        folder.write(f"raw_{number}.csv", f"{header},note\n{row},a\n")
    raw = {"file": "raw_*.csv", "key": "id", "columns": {"at": "timestamp"}}
    copy = {"reads": "raw", "writes": "visits", "sql": "FROM raw"}
    project = model(folder, {"columns": DECLARED}, datasets={"raw": raw}, processes={"copy": copy})
    assert visitors(project) == [10, 1]
    project.correct("raw", key={"id": 3}, values={"at": "2024-02-01T00:10:00+01:00"}, reason="Found")
    assert visitors(project) == [10, 101]
    folder.write("edits.csv", "id,at\n1,2024-01-31 23:30\n2,2024-01-31 23:45\n")
    assert folder.cli("correct", "raw", "--from", folder.root / "edits.csv", "--reason", "Late").code == 0
    assert (visitors(project), len(project.corrections("raw"))) == ([0, 111], 2)
    assert [reproduction.matches for reproduction in project.reproduce("visits")] == [True]


def test_a_period_of_local_times_can_be_read_with_one_of_instants(folder):
    folder.write("visits_2024-01.csv", "id,at\n2,2024-01-31 23:30\n")
    folder.write("visits_2024-02.csv", "id,at\n1,2024-01-31T23:30:00Z\n")
    visits = {
        "file": "visits_{period}.csv",
        "periods": {"from": "2024-01", "to": "2024-02"},
        "columns": DECLARED,
    }
    assert visitors(model(folder, visits)) == [10, 1]


@pytest.mark.parametrize(
    ("zone", "column", "is_refused"),
    [("Europe/Warsaw", "at", True), ("Europe/Warsaw", "id", False), ("UTC", "at", False)],
)
def test_a_query_cannot_take_one_periods_local_times_for_utc(folder, zone, column, is_refused):
    folder.write("visits_2024-01.csv", "id,at\n2,2024-01-31 23:30\n")
    folder.write("visits_2024-02.csv", "id,at\n1,2024-01-31T23:00:00Z\n")
    visits = {"file": "visits_{period}.csv", "periods": {"from": "2024-01", "to": "2024-02"}}
    latest = {"reads": ["visits"], "writes": ["latest"], "sql": f'SELECT max("{column}") AS m FROM visits'}
    failed = model(folder, visits, zone, datasets={"latest": {}}, processes={"find": latest}).update().failed
    assert ["with an offset in 2024-02 and without" in run.error for run in failed] == (
        [True] if is_refused else []
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            ["1,2024-02-01T00:30:00Z\n2,2024-02-01 00:30\n"],
            'line 3, column at: "2024-02-01 00:30" is not written like',
        ),
        (
            ["1,2024-02-01T00:30:00Z\n", "2,2024-02-01 00:30\n"],
            "column at has times with and without an offset",
        ),
    ],
)
def test_times_with_and_without_an_offset_are_refused(folder, files, message):
    for number, rows in enumerate(files):
        folder.write(f"visits_{number}.csv", "id,at\n" + rows)
    [failed] = model(folder, {"file": "visits_*.csv", "columns": DECLARED}).update().failed
    assert message in failed.error


@pytest.mark.parametrize("spelled", ["+12", "123 456", '"1,234,567"'])
def test_an_identifier_keeps_its_spelling_even_if_it_gets_its_concept_later(folder, spelled):
    folder.write(
        "a.csv", "id,n\n" + "".join(f"{number},1\n" for number in range(2000, 4000)) + f"{spelled},1\n"
    )
    folder.write("b.csv", f"id,n\n{spelled},1\nX,1\n")
    datasets = {"a": {"file": "a.csv"}, "b": {"file": "b.csv"}}
    project = folder.model(json.dumps({"datasets": datasets}))
    assert project.update().failed == []
    tagged = {name: {**dataset, "columns": {"id": {"concept": "id"}}} for name, dataset in datasets.items()}
    project = folder.model(json.dumps({"concepts": {"id": "identifier"}, "datasets": tagged}))
    assert [run.process for run in project.update().ran if run.process.startswith("load")] == ["load_a"]
    assert [rate.linked for rate in project.linkage.report()] == [1, 1]
    assert project.update().ran == []
