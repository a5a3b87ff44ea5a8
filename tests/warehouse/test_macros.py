from contextlib import closing

import psycopg2
import pytest

from mspp_dagster.model.definitions import Query
from mspp_dagster.model.files import ModelFiles
from mspp_dagster.model.templates import Templates
from mspp_dagster.model.yaml.document import Place
from mspp_dagster.warehouse.mappings.explaining import translated

TABLES = """
WITH old_rows(k, v, previous_v, valid_from, valid_to, sk) AS (
    VALUES (1, 'a', 'z', 0, CAST(NULL AS INT), 7), (2, 'b', 'y', 0, NULL, 8), (3, 'c', NULL, 0, NULL, 9)
), new_rows(k, v) AS (VALUES (1, 'a'), (2, NULL), (4, 'd')
), long_rows(k, year, n) AS (VALUES (1, 2020, 5), (1, 2021, 6), (NULL, 2020, 1), (5, 2020, 2))
"""
PAIR = '"old_rows", "new_rows", ["k"], ["v"]'
CALLS = {
    'diff("new_rows", "old_rows", ["k"], ["v"])': [
        ("delete", 3, "c"),
        ("insert", 4, "d"),
        ("update", 2, None),
    ],
    'surrogate_keys("new_rows", "old_rows", ["k"], "sk")': [(7, 1), (8, 2), (9, 3), (10, 4)],
    f"scd1({PAIR})": [(1, "a"), (2, None), (3, "c"), (4, "d")],
    f"scd2({PAIR}, 9)": [
        (1, "a", 0, None),
        (2, "b", 0, 9),
        (2, None, 9, None),
        (3, "c", 0, None),
        (4, "d", 9, None),
    ],
    f"scd3({PAIR})": [(1, "a", "z"), (2, None, "b"), (3, "c", None), (4, "d", None)],
    'pivot("long_rows", ["k"], "year", "n", [2020, 2021])': [(1, 5, 6), (5, 2, None), (None, 1, None)],
    'normalize("old_rows", ["k"], ["valid_from", "sk"])': [
        (k, *pair) for k in (1, 2, 3) for pair in (("valid_from", 0), ("sk", 6 + k))
    ],
    'lookup("new_rows", "old_rows", ["k"], ["sk"])': [(1, "a", 7), (2, None, 8), (4, "d", None)],
    'null_violations("new_rows", ["k", "v"])': [(2, None)],
    'unique_violations("long_rows", ["k"])': [(1, 2020, 5), (1, 2021, 6)],
    'key_violations("long_rows", ["k"])': [(1, 2020, 5), (1, 2021, 6), (None, 2020, 1)],
    'reference_violations("long_rows", "old_rows", ["k"])': [(5, 2020, 2)],
}


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call.partition("(")[0])
def test_each_macro_gives_the_same_rows_in_a_process_and_in_postgresql(folder, postgres, call):
    template = f'{{% import "mspp/macros.sql" as mspp %}}{TABLES}{{{{ mspp.{call} }}}}'
    folder.write("query.sql", template)
    assert (
        folder.model("datasets: {out: {}}\nprocesses: {p: {writes: out, sql: query.sql}}").update().failed
        == []
    )
    assert sorted(folder.rows("out"), key=repr) == sorted(CALLS[call], key=repr)

    sql = Templates(ModelFiles(folder.root)).render("p", Query(template, Place("", {})), None)
    with closing(psycopg2.connect(host="127.0.0.1", port=postgres.port, user="postgres")) as connection:
        cursor = connection.cursor()
        cursor.execute(translated(sql, "postgresql"))
        assert sorted(cursor.fetchall(), key=repr) == sorted(CALLS[call], key=repr)
