"""Fitness for integration: how well the datasets that share an identifier link."""
