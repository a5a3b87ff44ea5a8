"""What users declare, and its validation."""
