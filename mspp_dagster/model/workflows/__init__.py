"""Workflows as a model declares them: where their events come from, and what those mean."""
