"""What a file may cost to read. `docs/files.md` lists the same limits."""

MAX_LINE = 1_000_000
MAX_COLUMNS = 2_000
MAX_DEPTH = 100

TOO_LONG = f"the row is longer than {MAX_LINE:,} characters, which is the limit."
TOO_WIDE = f"there are more than {MAX_COLUMNS:,} columns, which is the limit."
TOO_DEEP = f"the nesting is deeper than {MAX_DEPTH} levels, which is the limit."
TOO_LARGE = "it unpacks to more than 100 MB and more than 200 times its size, which is the limit."


def allowance(size: int) -> int:
    """The number of bytes to which a file of this size may unpack."""
    return max(100_000_000, 200 * size)
