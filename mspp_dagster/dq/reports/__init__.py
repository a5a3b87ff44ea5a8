"""What stored assessments say, from the overview down to the record."""
