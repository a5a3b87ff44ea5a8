"""Stored rates as they are reported, with small cells withheld."""
