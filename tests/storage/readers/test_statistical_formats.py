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
