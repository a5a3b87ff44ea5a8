"""The readers of tables in plain text."""
