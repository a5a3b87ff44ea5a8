"""Alembic migrations of the repository."""
