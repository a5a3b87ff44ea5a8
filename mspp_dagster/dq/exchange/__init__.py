"""Quality metadata in files: DQME messages, the definition workbook and dbt's test results."""
