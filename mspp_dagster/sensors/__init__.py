"""What runs unattended in Dagster: sensors, schedules and their jobs."""
