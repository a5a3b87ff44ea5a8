"""The keys that a model file may have, and the values that each takes."""
