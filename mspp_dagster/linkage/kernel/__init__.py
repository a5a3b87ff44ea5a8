"""The computation of linkage rates, in NumPy."""
