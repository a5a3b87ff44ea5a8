"""Turns the entries of a model file into definitions, with every name resolved."""
