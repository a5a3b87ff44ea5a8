import re
from collections.abc import Iterable, Sequence

NOTICE = "<!-- Generated from the code. Edit that, and run `make docs`. -->"


def prose(text: str) -> str:
    """Help is plain text, in which * and < mean themselves."""
    return re.sub(r"([*<])", r"\\\1", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def page(title: str, *parts: str) -> str:
    return "\n\n".join([NOTICE, f"# {title}", *filter(None, parts)]) + "\n"
