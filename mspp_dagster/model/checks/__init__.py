"""Checks of the model as a whole, and of its queries."""
