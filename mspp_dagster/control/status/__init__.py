"""How collections stand, why, and what waits for a person."""
