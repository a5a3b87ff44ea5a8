"""The query engines: DuckDB, which is embedded, and Spark."""
