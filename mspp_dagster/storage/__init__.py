"""The repository, the Parquet store, the file readers and the query engine."""
