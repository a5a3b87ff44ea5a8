"""What columns mean, and which datasets that lets link."""
