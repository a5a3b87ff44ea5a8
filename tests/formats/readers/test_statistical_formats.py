import pytest

HEADER = "unit,geo\\TIME_PERIOD\t2023 \t2024 \n"


def test_eurostat_cells_become_rows_with_their_flags(load):
    table = load(HEADER + "10.10,PL\t1.234 ep\t: c\n10.20,NA\t: \t-5 \n", name="a.tsv", with_line=True)
    assert list(table.types) == ["unit", "geo", "TIME_PERIOD", "OBS_VALUE", "OBS_FLAG", "_line"]
    assert table.rows == [
        ("10.10", "PL", 2023, 1.234, "ep", 2),
        ("10.10", "PL", 2024, None, "c", 2),
        ("10.20", "NA", 2023, None, None, 3),
        ("10.20", "NA", 2024, -5, None, 3),
    ]


def test_eurostat_may_have_another_dimension_across(load):
    table = load("unit,time\\geo\tPL\nNR,2024Q1\t5 e\n")
    assert (table["TIME_PERIOD"], table["geo"], table["OBS_FLAG"]) == (["2024Q1"], ["PL"], ["e"])


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("NR\t1\t2", "line 2: the row has 1 keys"),
        ("NR,PL\t1", "1 values"),
        ("NR,PL\t1\tx", 'OBS_VALUE: "x" is not'),
    ],
)
def test_a_malformed_eurostat_row_is_refused(refusal, row, expected):
    assert expected in refusal(HEADER + row)


def test_nan_is_a_missing_observation_in_sdmx_csv(load):
    table = load("DATAFLOW,geo,OBS_VALUE\nESTAT:X(1.0),NA,NaN\nESTAT:X(1.0),PL,1.5\n")
    assert (table["geo"], table["OBS_VALUE"]) == (["NA", "PL"], [None, 1.5])


def message(*rows, measures="OBS_VALUE"):
    lines = [
        f"STRUCTURE[;],STRUCTURE_ID,ACTION,GEO,{measures}",
        *(f"dataflow,A:B(1.0),{row}" for row in rows),
    ]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_both_words_for_no_value_are_null_in_every_measure(load, encoding):
    table = load(message("M,PL,NaN,1", "M,DE,5.5,#N/A", measures="PRICE,WEIGHT").encode(encoding))
    assert (table["PRICE"], table["WEIGHT"]) == ([None, 5.5], [1, None])


def test_rows_that_add_or_replace_observations_are_data(load):
    assert load(message("I,PL,1", "A,DE,2", "R,FR,3", "M,IT,4", ",ES,5"))["OBS_VALUE"] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("key", [(), ("GEO",)])
@pytest.mark.parametrize("deletion", ["D,PL,100", "d,PL,-", "Delete,,"])
def test_a_deletion_is_refused(refusal, deletion, key):
    found = refusal(message("I,DE,5", "I,FR,6", deletion), {"OBS_VALUE": "number"}, key)
    assert found.startswith("data.csv, line 4, column ACTION: ")
    assert "asks for a deletion" in found


def test_an_unknown_action_is_refused(refusal):
    assert 'line 3, column ACTION: "X" is not one of' in refusal(message("I,DE,5", "X,PL,6"))


def test_a_row_that_replaces_an_earlier_one_is_not_loaded_beside_it(refusal):
    assert "line 4: its ACTION would change the observation of line 2" in refusal(
        message("I,DE,5", "I,PL,6", "R,DE,7")
    )


def test_with_action_in_the_key_the_rows_are_loaded_as_they_are(load):
    assert load(message("R,DE,5", "D,PL,"), key=("ACTION", "GEO"))["ACTION"] == ["R", "D"]


def test_an_action_column_means_nothing_outside_sdmx(load):
    assert load("ACTION,v\nD,NaN\n").rows == [("D", "NaN")]
