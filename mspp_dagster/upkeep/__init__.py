"""Backing up, restoring, verifying and pruning what the four capabilities store."""
