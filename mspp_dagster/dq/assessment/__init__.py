"""Assessing a subject in a period, and storing the result."""
