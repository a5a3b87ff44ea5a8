import duckdb

from mspp_dagster.engines.queries.memory import LARGE, bounded_memory


def test_the_engine_is_limited_only_while_a_large_file_loads():
    with duckdb.connect(config={"memory_limit": "4GiB", "threads": 2}) as connection:

        def limit():
            return connection.execute("SELECT current_setting('memory_limit')").fetchone()[0]

        with bounded_memory(connection, LARGE, columns=5):
            assert limit() == "953.6 MiB"
        assert limit() == "4.0 GiB"
