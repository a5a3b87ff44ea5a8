"""Importing an SMCube dictionary as the start of a model."""
