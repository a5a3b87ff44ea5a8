"""Copies a template into a folder without overwriting anything."""

from pathlib import Path

from mspp_dagster.errors import UsageError


def template_files(name: str) -> dict[str, bytes]:
    source = Path(__file__).with_name(name)
    files = (path for path in sorted(source.rglob("*")) if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(source).as_posix(): path.read_bytes() for path in files}


def write_files(root: Path, files: dict[str, bytes]) -> None:
    if root.exists() and not root.is_dir():
        raise UsageError(f"{root} is a file. Name a folder.")
    if taken := [name for name in files if (root / name).exists()]:
        raise UsageError(f"{root / taken[0]} exists already. Name another folder. Nothing was changed.")
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
