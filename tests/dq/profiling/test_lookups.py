import pytest

from mspp_dagster.errors import RunError

TABLES = {
    "d": "FROM (VALUES ('a', 1, 5), ('x', 2, 1)) t(code, n, most)",
    "c": "SELECT 'a' AS code, 1 AS size",
    "old": "SELECT 'a' AS kod, 1 AS amount",
}


@pytest.mark.parametrize(
    "rule",
    [
        "EXISTS (SELECT 1 FROM old WHERE code = d.code)",
        "NOT EXISTS (FROM old WHERE amount = 1 AND upper(d.code) <> upper(code))",
        "EXISTS (FROM old WHERE code = code)",
        "EXISTS (FROM old WHERE amount = 1 AND n <= d.most)",
        "EXISTS (FROM old WHERE code LIKE d.code)",
        "EXISTS (FROM old WHERE d.n BETWEEN n AND amount)",
        "EXISTS (FROM old a JOIN old b ON code = d.code)",
        "code IN (SELECT code FROM c UNION SELECT code FROM old)",
        "code IN (SELECT code FROM old a JOIN old b USING (kod))",
        "code IN (SELECT code FROM (SELECT * FROM old))",
        "code IN (SELECT code FROM (SELECT size FROM c))",
        "code IN (SELECT * FROM (SELECT code FROM old))",
        "code IN (WITH r AS (SELECT code FROM old) FROM r)",
        "code IN (WITH c AS (FROM old) SELECT code FROM c)",
        "code || n IN (SELECT kod || n FROM old)",
        "code IN (SELECT code FROM c WHERE code IN (SELECT code FROM old))",
        "n = (SELECT n FROM old)",
        "(SELECT count(*) FROM old WHERE code = d.code) > 0",
        "EXISTS (SELECT 1 FROM old WHERE kod = code)",
        "EXISTS (FROM old WHERE n = 1)",
        "EXISTS (FROM old WHERE kod = d.code AND n IS NOT NULL)",
        "most > (SELECT amount * n FROM old)",
        "most > (SELECT sum(amount) FILTER (n = 1) FROM old)",
        "most > (SELECT sum(amount) FROM old GROUP BY n)",
        "most > (SELECT amount FROM old ORDER BY n LIMIT 1)",
        "EXISTS (FROM old WHERE EXISTS (FROM c WHERE size = n))",
    ],
)
def test_a_column_that_a_lookup_lacks_is_not_taken_from_the_judged_row(bench, rule):
    with pytest.raises(RunError, match=r'^rule it looks up "(code|n)", which .* does not have'):
        bench.count(TABLES, rule)


def test_nor_is_it_in_the_query_of_a_subject(bench):
    with pytest.raises(RunError, match=r'^the query looks up "code"'):
        bench.count(TABLES, "known", query="SELECT code IN (SELECT code FROM old) AS known FROM d")


@pytest.mark.parametrize(
    "rule",
    [
        "EXISTS (SELECT 1 FROM old WHERE kod = d.code)",
        "EXISTS (SELECT kod AS n FROM old WHERE n = d.code ORDER BY n)",
        "EXISTS (FROM c WHERE EXISTS (FROM old WHERE kod = code) AND code = d.code)",
        "EXISTS (FROM c WHERE code = d.code)",
        "EXISTS (FROM old WHERE d.n = 1)",
        "code IN (SELECT d.code FROM old WHERE amount = d.n)",
        "(SELECT min(x) FROM (VALUES (n), (most)) v(x)) = n",
        "code IN (SELECT code FROM (SELECT kod AS code FROM old))",
        "code IN (SELECT code FROM (SELECT * RENAME (kod AS code) FROM old))",
        "code IN (SELECT code FROM old o(code))",
        "code IN (WITH r(code) AS (SELECT kod FROM old) SELECT code FROM r)",
        "code IN (SELECT code FROM (VALUES ('a')) v(code))",
        "code IN (SELECT code FROM unnest(['a']) u(code))",
        "code IN (SELECT code FROM c JOIN old ON kod = code)",
        "most > (SELECT amount * d.n FROM old)",
        "(SELECT n = 1)",
        "(SELECT list_transform([1], lambda n: n + 0)[1] FROM old) = n",
    ],
)
def test_a_correlated_subquery_runs(bench, rule):
    assert bench.count(TABLES, rule) == (2, 1)
