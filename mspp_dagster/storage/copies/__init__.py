"""Copies of a repository: a snapshot, the file of a backup, and one for a trial."""
