"""Imports the project's modules from their fingerprinted text, never from disk or from bytecode."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from mspp_dagster.errors import DataError


def is_library(path: Path, library_folders: Sequence[Path]) -> bool:
    """Whether a file lies in one of the folders of installed code."""
    return any(path.is_relative_to(folder) for folder in library_folders)


def library_folders(root: Path) -> list[Path]:
    """Where installed code lives. A virtual environment may well be inside the project's folder."""
    package = str(Path(__file__).parents[2])
    folders = [Path(entry).resolve() for entry in [*sys.path, sys.prefix, sys.base_prefix, package] if entry]
    return [folder for folder in folders if not root.is_relative_to(folder)]


class _Loader(SourceFileLoader):
    """Compiles a module from the text that it is given, and not from its file."""

    text: str

    def get_code(self, fullname: str | None) -> CodeType:
        return compile(self.text, self.path, "exec", dont_inherit=True)


class _Finder:
    """Gives the project's modules their fingerprinted text, and refuses one that has none."""

    def __init__(self, root: Path, sources: Mapping[Path, str]) -> None:
        self._root = root
        self._sources = sources
        self._libraries = library_folders(root)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return None
        file = Path(spec.origin).resolve()
        if file in self._sources:
            spec.loader = loader = _Loader(name, spec.origin)
            loader.text = self._sources[file]
            return spec
        if is_library(file, self._libraries):
            return None
        shown = file.relative_to(self._root) if file.is_relative_to(self._root) else file
        raise DataError(
            f"{shown} is imported in a way that cannot be seen in the source, so editing it would go "
            f"unnoticed. List it under the process's uses."
        )


def import_from_project(root: Path, sources: Mapping[Path, str]) -> None:
    """Make this process import the project's modules from `sources` from now on."""
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _Finder(root, sources))
    sys.path.insert(0, str(root))
    importlib.invalidate_caches()
