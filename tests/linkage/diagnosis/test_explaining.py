import re

import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from mspp_dagster.linkage.diagnosis.near_matches import near_matches
from tests.linkage.bank import bank, linked
from tests.site import REPOSITORY


def test_each_unlinked_row_has_one_cause_with_the_gain_of_its_repair(folder):
    left = "id,n\nAB12,1\nab12,1\nab 12,1\n4711,1\n0815,1\nQRST9,1\nQRST9,1\nWXYZ,1\n,1\nKL10,1\n"
    project = linked(folder, left, "id\nAB12\n004711\n815\nQRTS9\nKL11\nKL12\n")
    project.update()
    (found,) = folder.cli("linkage", "explain", "a", "b", "--json").json["links"]
    assert (found["total"], found["linked"], found["warnings"]) == (8, 1, [])
    assert [tuple(cause.values()) for cause in found["causes"]] == [
        ("no_identifier", 1, 0, None, []),
        ("case_and_spaces", 2, 2, 2 / 8, ["ab12", "ab 12"]),
        ("leading_zeros", 2, 2, 2 / 8, ["4711", "0815"]),
        ("near_match", 2, 1, 1 / 8, ["QRST9 ~ QRTS9"]),
        ("absent", 2, 2, None, ["WXYZ", "KL10"]),
    ]


def test_zeros_that_an_integer_column_lost_are_found(folder):
    project = linked(folder, "id\n201\n1465\n", "id\n0201\n1465\n")
    project.update()
    (found,) = project.linkage.explain("a", "b").links
    assert (found.rate, [(cause.cause, cause.gain) for cause in found.causes]) == (
        0.5,
        [("leading_zeros", 0.5)],
    )


def test_a_validity_gap_and_a_multiplying_join_are_named(folder):
    project = bank(folder)
    project.update()
    (march,) = project.linkage.explain("loans", "entities", "2024-03").links
    assert [(cause.cause, cause.examples) for cause in march.causes[1:]] == [
        ("validity_gap", ["B"]),
        ("absent", ["C"]),
    ]
    assert (march.linked_rows, march.joined_rows) == (2, 4)
    folder.write("entities.csv", "lei,opened,closed\nA,,\n")
    result = folder.cli("linkage", "explain", "loans", "entities", "-p", "2024-03")
    assert "the 2 that link would become 4, as A matches 2 rows of entities" in result.out
    assert "not current: entities" in result.err


def test_a_route_counts_what_goes_all_the_way_at_the_right_time(folder):
    folder.write("holdings_2024.csv", "isin\nX1\nX2\nX3\nX4\nX5\n")
    folder.write("issues.csv", "isin,issuer,until\nX1,A,\nX2,B,\nX3,A,2023-12-31\nX4,C,\nX1,B,\n")
    folder.write("ratings.csv", "lei,day\nA,2024-05-01\nC,2025-01-01\n")
    project = folder.model("""
        concepts: {isin: identifier, lei: identifier, until: valid_to, day: time}
        datasets:
          holdings:
            periods: {from: 2024, to: 2024}
            file: holdings_{period}.csv
            columns: {isin: {concept: isin}}
          issues:
            file: issues.csv
            columns: {isin: {concept: isin}, issuer: {concept: lei}, until: {concept: until}}
          ratings: {file: ratings.csv, columns: {lei: {concept: lei}, day: {concept: day}}}
    """)
    project.update()
    found = project.linkage.explain("holdings", "ratings")
    assert found.links == []
    assert [
        (route.bridge, route.period, route.total, route.bridged, route.linked, route.rate)
        for route in found.routes
    ] == [("issues", "2024", 5, 3, 1, 0.2)]
    assert "issues: isin to issuer" in folder.cli("linkage", "explain", "holdings", "ratings").out


def test_suggestions_are_keys_and_not_chance_overlaps_or_names(folder):
    people = "".join(f"{number},P{number:05},Anna Nowak{'a' * number}\n" for number in range(1, 61))
    visits = "".join(
        f"{n % 50 + 1},{n % 40 + 1},P{n % 30 + 41:05},Anna Nowak{'a' * (n % 60)}\n" for n in range(200)
    )
    folder.write("people.csv", "id,code,name\n" + people)
    folder.write("visits.csv", "people_id,age,patient,name\n" + visits)
    project = folder.model("datasets: {people: {file: people.csv}, visits: {file: visits.csv}}")
    assert folder.cli("linkage", "suggest").code == 2
    project.update()
    assert [tuple(row.values())[:6] for row in folder.cli("linkage", "suggest", "--json").json] == [
        ("visits", "people_id", "people", "id", 50, 1.0),
        ("visits", "patient", "people", "code", 20, 2 / 3),
    ]
    folder.model("""
        concepts: {person: identifier, code: identifier}
        datasets:
          people: {file: people.csv, columns: {id: {concept: person}, code: {concept: code}}}
          visits: {file: visits.csv, columns: {people_id: {concept: person}}}
    """)
    assert [
        (suggestion.left_column, suggestion.concept) for suggestion in project.linkage.suggest("visits")
    ] == [("patient", "code")]


@given(*[st.sets(st.text("ABł1", min_size=3, max_size=5), max_size=30)] * 2)
def test_near_matches_are_those_that_comparing_every_pair_finds(unlinked, candidates):
    close = {value: [other for other in candidates if OSA.distance(value, other) == 1] for value in unlinked}
    found = near_matches(*(pl.Series(list(texts), dtype=pl.String) for texts in (unlinked, candidates)))
    assert found == {value: others[0] for value, others in close.items() if len(others) == 1}


def test_the_demo_shows_what_the_manual_says(folder):
    assert folder.cli("demo", ".", "--no-serve").code == 0
    page = (REPOSITORY / "docs" / "linkage.md").read_text(encoding="utf-8")
    command, shown = re.search(r"```sh\nmspp (.*?)\n```\s*```text\n(.*?)```", page, re.DOTALL).groups()
    assert folder.cli(*command.split()).out == shown
    (found,) = folder.project.linkage.explain("deaths", "persons", "2015-Q4").links
    assert {"case_and_spaces", "validity_gap", "near_match"} < {cause.cause for cause in found.causes}
