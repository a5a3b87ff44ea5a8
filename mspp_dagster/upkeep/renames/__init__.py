"""Lets the history of a dataset follow it to a new name."""
