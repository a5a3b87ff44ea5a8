"""The results of dbt's tests."""
