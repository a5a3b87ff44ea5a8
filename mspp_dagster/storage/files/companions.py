"""The files beside a delivery that also decide what is read. `mspp status` asks, so this imports little."""

from pathlib import Path

COMPANION_SUFFIXES = ("cpg", "dbt", "fpt")


def may_have_companions(name: str) -> bool:
    """Whether a file of this name is read together with files beside it. Only a DBF is."""
    return name.lower().endswith(".dbf")


def companions(path: Path) -> list[Path]:
    """A DBF's code page and memo files, with their suffixes in any letter case."""
    if not may_have_companions(path.name):
        return []
    try:
        names = sorted(entry.name for entry in path.parent.iterdir())
    except OSError:
        return []
    found = []
    for suffix in COMPANION_SUFFIXES:
        alike = [name for name in names if name.lower() == f"{path.stem}.{suffix}".lower()]
        # Where both a.dbf and A.dbf exist, each keeps its own.
        own = [name for name in alike if name.startswith(path.stem)]
        found += [path.with_name(name) for name in own or alike]
    return [companion for companion in found if companion.is_file()]
