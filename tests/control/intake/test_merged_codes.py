import pytest

MONTHS = """
periods: {frequency: month, from: 2024-01, to: 2024-02}
datasets: {s: {file: "s_{period}.csv"}}
"""
FIGURES = [
    pytest.param(("9.50", "12.25"), ("9.5", "12.3"), id="one has fixed decimals"),
    pytest.param(("10.20", "47.11"), ("10.3", "47.1"), id="no number in two spellings"),
    pytest.param(("12.0", "10.5"), ("12", "10.5"), id="a whole number"),
    pytest.param(("10.20", "47.11"), ("10.2", "-0.5"), id="a negative fraction"),
]


def column(*values):
    return "unit,nace\n" + "".join(f"u,{value}\n" for value in values)


def test_codes_in_two_files_of_one_delivery_stay_apart(folder, send):
    folder.model("datasets: {s: {file: 'in/*.csv'}}")
    folder.write("in/a.csv", column("10.2", "47.1"))
    assert send("in/b.csv", column("10.20", "47.11")) == ""
    assert [code for _, code in folder.rows("s")] == ["10.2", "47.1", "10.20", "47.11"]


def test_two_spellings_that_would_sort_wrongly_as_text_are_refused_across_files(folder, send):
    folder.model("datasets: {s: {file: 'in/*.csv'}}")
    folder.write("in/a.csv", column("10.2", "9.1"))
    assert '"10.2" and "10.20" are two codes' in send("in/b.csv", column("10.20", "9.3"))


@pytest.mark.parametrize(("first", "second"), FIGURES)
def test_figures_in_two_files_stay_numbers(folder, send, first, second):
    folder.model("datasets: {s: {file: 'in/*.csv'}}")
    folder.write("in/a.csv", column(*first))
    assert send("in/b.csv", column(*second)) == ""
    assert [value for _, value in folder.rows("s")] == [float(value) for value in (*first, *second)]


@pytest.mark.parametrize("are_loaded_together", [False, True])
def test_a_code_that_another_period_spells_otherwise_is_refused_until_it_is_declared(
    folder, send, are_loaded_together
):
    project = folder.model(MONTHS)
    folder.write("s_2024-01.csv", column("10.20", "47.11"))
    if not are_loaded_together:
        project.update()
    assert '"10.2" and "10.20" are two codes' in send("s_2024-02.csv", column("10.2", "47.1"))
    folder.edit("file:", "columns: {nace: text}, file:")
    assert project.update().failed == []
    assert [row[-1] for row in folder.rows("s")] == ["10.20", "47.11", "10.2", "47.1"]


@pytest.mark.parametrize(("first", "second"), FIGURES)
def test_figures_in_two_periods_are_loaded(folder, send, first, second):
    folder.model(MONTHS)
    assert send("s_2024-01.csv", column(*first)) + send("s_2024-02.csv", column(*second)) == ""


@pytest.mark.parametrize(
    ("options", "codes"),
    [
        ("", ("10.2", "10.20")),
        ("", ("110.2", "110.20")),
        ("", ("10.2", "47.1")),
        (", key: [code]", ("10.2", "10.3")),
        (", key: [code]", ("1.1", "2.1")),
    ],
)
def test_the_point_in_a_code_does_not_settle_how_figures_are_read(folder, send, options, codes):
    folder.model(f"datasets: {{s: {{file: s.csv{options}}}}}")
    content = "code;persons\n{};1.200\n{};950\n".format(*codes)
    assert '"1.200" has either decimals or thousands' in send("s.csv", content)


@pytest.mark.parametrize(("shares", "rate"), [(("10.2", "7.1"), "1.200"), (("10,2", "47,1"), "1,200")])
def test_other_figures_settle_how_figures_are_read(folder, send, shares, rate):
    folder.model("datasets: {s: {file: s.csv}}")
    assert send("s.csv", f"share;rate\n{shares[0]};{rate}\n{shares[1]};\n") == ""
    assert folder.rows("s")[0] == (10.2, 1.2)


def test_figures_with_a_decimal_comma_settle_thousands_beside_codes(folder, send):
    folder.model("datasets: {s: {file: s.csv, key: [code]}}")
    assert send("s.csv", "code;persons;share\n10.2;1.200;0,5\n10.20;950;1,25\n") == ""
    assert folder.rows("s") == [("10.2", 1200, 0.5), ("10.20", 950, 1.25)]


def test_periods_of_plain_figures_are_not_read_again_to_compare_their_spellings(folder, send, monkeypatch):
    monkeypatch.setattr("mspp_dagster.control.intake.checks.as_one_column", None)
    folder.model(MONTHS)
    assert send("s_2024-01.csv", column("9.50", "12.25")) + send("s_2024-02.csv", column("9.5", "1.25")) == ""
