"""What a project keeps: the repository of statuses and history, and the store of Parquet files."""
