"""Carrying out one run of a process, once it has been claimed."""
