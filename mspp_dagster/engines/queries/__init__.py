"""How the engine's queries are put together, and kept reproducible and within memory."""
