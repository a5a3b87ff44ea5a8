"""Finds the project's own Python files that a module runs, without running any of them."""

import ast
from collections.abc import Iterator

from mspp_dagster.errors import ModelError, Problem
from mspp_dagster.model.files import ModelFiles


class PythonSources:
    """The project's Python files, and which of them each imports."""

    def __init__(self, files: ModelFiles, folder: str = "") -> None:
        """`folder` is where imports are looked for: empty, or a script's own with a final slash."""
        self._base = folder
        self._folder = files
        self._files: dict[str, tuple[bytes, list[str]]] = {}

    def file_of(self, module: str) -> str | None:
        """The module's path in the project folder. A package wins over a file, as in Python."""
        base = self._base + module.replace(".", "/")
        candidates = (f"{base}/__init__.py", f"{base}.py")
        return next((name for name in candidates if self._folder.find(name) is not None), None)

    def closure(self, module: str, files: tuple[str, ...] = ()) -> dict[str, bytes]:
        """The module, the extra `files` and all that they import from the project, at any depth.

        Raises ModelError for a file that is not Python.
        """
        found: dict[str, bytes] = {}
        pending = [*self._files_of(module), *files]
        while pending:
            name = pending.pop()
            if name not in found:
                found[name], imported = self._read(name)
                pending += imported
        return dict(sorted(found.items()))

    def _files_of(self, module: str) -> Iterator[str]:
        parts = [part for part in module.split(".") if part]
        for depth in range(1, len(parts) + 1):
            if name := self.file_of(".".join(parts[:depth])):
                yield name

    def _read(self, name: str) -> tuple[bytes, list[str]]:
        if name not in self._files:
            try:
                source = self._folder.read(name)
                tree = ast.parse(source, name)
            except (SyntaxError, ValueError, OSError) as error:
                line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
                raise ModelError([Problem(name, line, f"This cannot be read as Python: {cause}.")]) from None
            modules = _imported(tree, name.removeprefix(self._base).split("/")[:-1])
            self._files[name] = source, [file for module in modules for file in self._files_of(module)]
        return self._files[name]


def _imported(tree: ast.AST, package: list[str]) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                base = package[: len(package) - level + 1] if level else []
                # `from a import b` may name the submodule a.b.
                yield from (".".join([*base, module or "", alias.name]) for alias in names)
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(module)), *_],
            ):
                yield ".".join([*package, module]) if module.startswith(".") else module


def defined_names(source: bytes) -> set[str] | None:
    """Every name that a module might define, or None where a star import makes that unknowable."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.alias("*") | ast.FunctionDef("__getattr__") | ast.Name("globals"):
                return None
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name)
    return names
