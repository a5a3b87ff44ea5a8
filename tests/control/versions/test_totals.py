"""Trials and revisions sum only what the model says can be summed, and count nothing twice."""

import pytest

MODEL = """
concepts:
  amount: measure
  price: {role: measure, aggregates: mean}
  branch: {role: stratum, hierarchy: branches}
datasets:
  branches: {file: branches.csv}
  sales: {file: sales.csv}
  table: TABLE
processes:
  tabulate: {reads: sales, writes: table, sql: "QUERY"}
  release: {kind: virtual, release: first, sets: {table: {acceptance: accepted}}}
"""
SALES = "branch,sex,v\nA1,f,100\nA1,m,170\nA2,f,40\nB1,m,300\n"
MEASURE = "v: {concept: amount}"
BY_BRANCH = "SELECT branch, sum(v) AS v FROM sales GROUP BY branch"
SECTIONS = f"{BY_BRANCH} UNION ALL SELECT branch[1], sum(v) FROM sales GROUP BY 1"
RIGHT = [("v", 610, 620, 10)]


def revised(site, table, query, sales=SALES, old="A1,f,100", new="A1,f,110"):
    """The trial's move of `table` and its revisions, after one figure has risen by 10."""
    site.write("branches.csv", "member,parent\nA1,A\nA2,A\nB1,B\nA,X\nB,X\n")
    site.write("sales.csv", sales)
    project = site.model(MODEL.replace("TABLE", table).replace("QUERY", query))
    assert project.update().failed == []
    project.run("release")
    site.edit(old, new, "sales.csv")
    move = project.trial().moves[-1]
    project.update()
    return move, project.revisions("table", old="first")


def with_total(label):
    return f"SELECT coalesce(branch, {label}) AS branch, sum(v) AS v FROM sales GROUP BY ROLLUP (branch)"


@pytest.mark.parametrize(
    ("columns", "query", "expected"),
    [
        ("", with_total("'_T'"), []),
        ("", BY_BRANCH, []),
        ("v: {concept: price}", BY_BRANCH, []),
        (MEASURE, BY_BRANCH, RIGHT),
        (MEASURE, "SELECT branch, sum(v) AS v, avg(v) AS mean FROM sales GROUP BY branch", RIGHT),
        (MEASURE, "SELECT 'Total' AS age, * FROM sales", RIGHT),
        (MEASURE, with_total("'_T'"), RIGHT),
        (MEASURE, with_total("'Total, all branches'"), RIGHT),
        (MEASURE, with_total("'Poland'"), []),
        (MEASURE, SECTIONS, []),
        (MEASURE, "SELECT if(branch = 'A2', 'A', branch || sex) AS branch, sex, v FROM sales", RIGHT),
        (MEASURE, "SELECT branch, sex, sum(v) AS v FROM sales GROUP BY CUBE (branch, sex)", RIGHT),
        (MEASURE, "SELECT branch, sex, sum(v) AS v FROM sales GROUP BY GROUPING SETS (branch, sex)", []),
        (MEASURE, "SELECT nullif(branch, 'A2') AS branch, sex, v FROM sales", []),
        (f"{MEASURE}, branch: {{concept: branch}}", BY_BRANCH, RIGHT),
        (f"{MEASURE}, branch: {{concept: branch}}", SECTIONS, RIGHT),
        (f"{MEASURE}, branch: {{concept: branch}}", with_total("'X'"), RIGHT),
        (f"{MEASURE}, branch: {{concept: branch}}", f"FROM ({SECTIONS}) WHERE branch <> 'A2'", []),
        ("", "SELECT sum(v) AS v FROM sales", RIGHT),
    ],
)
def test_a_total_is_right_or_is_not_given(folder, columns, query, expected):
    move, revisions = revised(folder, f"{{columns: {{{columns}}}}}", query)
    for totals in (move.totals, revisions.totals):
        assert [tuple(row.values())[:4] for row in totals] == expected
    assert 10 in [row["change"] for row in move.largest]


def test_a_record_that_is_half_of_the_sum_by_chance_is_no_total(folder):
    sales = "branch,sex,v\nA1,f,100\nA2,f,200\nB1,f,300\n"
    move, _ = revised(folder, f"{{key: branch, columns: {{{MEASURE}}}}}", BY_BRANCH, sales)
    assert [row["after"] for row in move.totals] == [610]


def test_the_largest_changes_are_shown_when_there_are_too_many_to_list(folder):
    sales = "branch,v\n" + "".join(f"b{number:02},{number + 1}\n" for number in range(60)) + "factor,1\n"
    query = (
        "SELECT branch, v * f AS v, v * f / 1000 AS share "
        "FROM sales, (SELECT v AS f FROM sales WHERE branch = 'factor')"
    )
    move, revisions = revised(folder, "{key: branch}", query, sales, "factor,1", "factor,2")
    expected = [("b59", "v"), ("b59", "share"), ("b58", "v")]
    for rows in (
        move.largest,
        revisions.largest,
        folder.cli("revisions", "table", "--from", "first", "--json").json["largest"],
    ):
        assert [(row["branch"], row["column"]) for row in rows][:3] == expected
    printed = folder.cli("revisions", "table", "--from", "first", "-n", 2).out
    assert ("b59" in printed, "b00" in printed, "the largest 2 of 122 changes" in printed) == (
        True,
        False,
        True,
    )
