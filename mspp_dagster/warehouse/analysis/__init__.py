"""Questions to the stored facts."""
