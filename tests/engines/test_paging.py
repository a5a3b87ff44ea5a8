import pytest

from mspp_dagster import UsageError
from mspp_dagster.engines.paging import Window

ROWS = "name,n,day\nŁódź,1,2014-01-05\nit's,2,2014-02-05\n100%,2,\n,10,2014-03-05\n"


@pytest.fixture
def data(folder):
    folder.write("a.csv", ROWS)
    folder.model("datasets: {a: {file: a.csv}}").update()
    return folder.project.show("a")


@pytest.mark.parametrize(
    ("column", "text", "expected"),
    [
        ("name", "łÓ", [1]),
        ("name", "'", [2]),
        ("name", "%", [2]),
        ("name", "=", [10]),
        ("name", "!=it's", [1, 2, 10]),
        ("n", "1", [1]),
        ("n", ">1.5", [2, 2, 10]),
        ("day", "2014-02", [2]),
        ("day", ">=2014-02-05", [2, 10]),
    ],
)
def test_filters(data, column, text, expected):
    rows, total = data.page(Window({column: text}))
    assert ([row["n"] for row in rows], total) == (expected, len(expected))


def test_sorted_pages_cover_each_row_once(data):
    pages = [data.page(Window(sort="n", descending=True, offset=offset, limit=2))[0] for offset in (0, 2)]
    assert [row["name"] for page in pages for row in page] == [None, "it's", "100%", "Łódź"]


@pytest.mark.parametrize("window", [Window({"n": "1 OR true"}), Window({"day": ">soon"}), Window(sort='n"')])
def test_what_cannot_be_meant_is_refused(data, window):
    with pytest.raises(UsageError):
        data.page(window)
