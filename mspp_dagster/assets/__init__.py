"""Datasets as Dagster assets, with their partitions, checks and automation."""
