"""Process control for data that is produced period by period."""
