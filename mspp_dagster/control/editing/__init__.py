"""Edits of the model: what they would break and put out of date, and saving them."""
