"""The versions of the installed packages that a build used."""

import platform
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import Distribution

PYTHON = "python"
"""Stands for the interpreter among the names of modules."""


class Packages:
    """The installed packages. It looks each up once, so use one of these per plan."""

    def __init__(self) -> None:
        self._versions: dict[str, str | None] = {PYTHON: platform.python_version()}
        self._names: dict[str, list[str]] = {}

    def versions(self, modules: Iterable[str]) -> dict[str, str]:
        """The versions of the packages that these top-level modules come from."""
        names = {
            name
            for module in set(modules) - sys.stdlib_module_names
            if not module.startswith("_")
            for name in self._packages_of(module)
        }
        return {name: version for name in sorted(names) if (version := self._version(name))}

    def changes(self, used: Mapping[str, str]) -> Iterator[str]:
        """The packages that a build used and that have another version now, in words."""
        for name, was in used.items():
            if (now := self._version(name)) != was:
                yield f"{name} was {was} and is {now or 'not installed'} now"

    def _packages_of(self, module: str) -> list[str]:
        if module not in self._names:
            self._names[module] = (
                [module]
                if self._version(module)
                else [package.name for package in self._providers.get(module, ())]
            )
        return self._names[module]

    def _version(self, package: str) -> str | None:
        if package not in self._versions:
            from importlib import metadata

            try:
                self._versions[package] = metadata.version(package)
            except metadata.PackageNotFoundError:
                self._versions[package] = None
        return self._versions[package]

    @cached_property
    def _providers(self) -> Mapping[str, list["Distribution"]]:
        """The packages behind each top-level module. `metadata.packages_distributions` is far slower."""
        from importlib import metadata

        providers = defaultdict(list)
        for package in metadata.distributions():
            listed = package.read_text("top_level.txt") or package.read_text("RECORD") or ""
            for module in set(re.findall(r"(?m)^(\w+)(?:/|\.py,|$)", listed)):
                providers[module].append(package)
        return providers
