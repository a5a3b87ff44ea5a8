"""Writing and reading what has happened: runs, builds, versions and journal entries."""
