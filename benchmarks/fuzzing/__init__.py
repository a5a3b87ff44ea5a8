"""Seeded fuzzing of the parsers that the project wrote: python -m benchmarks.fuzzing."""
