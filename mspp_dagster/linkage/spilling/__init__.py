"""Linkage of more rows than fit in memory.

All rows of an identifier are put in one piece on disk, on both sides. The kernel then links piece by piece,
and since no identifier is in two of them, their counts and sums add up.
"""
