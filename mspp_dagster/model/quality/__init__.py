"""Quality subjects: what users declare of them, their metrics and their bands."""
