"""The macro library that processes and mapping templates share."""

from pathlib import Path

from mspp_dagster.model.files import ModelFiles

LIBRARY = "mspp/macros.sql"


def macro_source(files: ModelFiles, name: str) -> str | None:
    """What a template gets for importing this name: the library, or a file of the project."""
    if name == LIBRARY:
        return Path(__file__).with_name("macros.sql").read_text(encoding="utf-8")
    return None if files.find(name) is None else files.text(name)
