"""Periods: their arithmetic, their calendars, and how data and file names spell them."""
