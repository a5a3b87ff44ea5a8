"""The store that several machines share: its bucket, each machine's cache, and their lock."""
