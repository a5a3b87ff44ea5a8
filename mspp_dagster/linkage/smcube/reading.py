"""Reads the CSV export of an SMCube dictionary, such as the ECB's SDD or BIRD."""

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from mspp_dagster.engines.engine import Engine, explained
from mspp_dagster.engines.quoting import identifier
from mspp_dagster.errors import RunError, UsageError, suggest
from mspp_dagster.formats import readers
from mspp_dagster.model.linkage import integrability
from mspp_dagster.model.linkage.definitions import Key
from mspp_dagster.model.linkage.entries import ConceptEntry
from mspp_dagster.model.linkage.integrability import Integrable
from mspp_dagster.model.linkage.resolution import Tag, keys_of
from mspp_dagster.model.tables import ReadOptions, Shape


@dataclass(frozen=True)
class SmcubeDictionary:
    """The size of an SMCube export, and which of its cubes can be linked."""

    cubes: int
    structure_items: int
    variables: int
    members: int
    hierarchies: int
    concepts: dict[str, list[str]]
    """The cubes that have each concept."""
    pairs: list[Integrable]
    written: list[str]
    warnings: list[str]


class SmcubeExport:
    """A folder with a file for each table. Only the cubes and their structure items must be there."""

    def __init__(self, folder: Path, engine: Engine) -> None:
        if not folder.is_dir():
            raise UsageError(f"{folder} is not a folder. Name the one that holds cube.csv.")
        self._folder = folder
        self._files = {path.name.lower(): path for path in folder.iterdir()}
        self._engine = engine

    def rows(self, table: str, *columns: str, required: bool = False) -> list[tuple[Any, ...]]:
        """These columns of a table, as text.

        A table that is not there has no rows, unless it is `required`.
        """
        path = self._files.get(f"{table}.csv")
        if path is None:
            if required:
                raise UsageError(f"{self._folder} has no {table}.csv, so it is not an SMCube export.")
            return []
        delivery = readers.InputFile(path, path.name, Shape(dict.fromkeys(columns, "text")), ReadOptions())
        connection, names = self._engine.connection, ", ".join(map(identifier, columns))
        try:
            with tempfile.TemporaryDirectory() as scratch, explained():
                return readers.read(
                    delivery,
                    connection,
                    Path(scratch),
                    lambda sql: connection.execute(f"SELECT {names} FROM ({sql})").fetchall(),
                )
        except RunError as error:
            raise UsageError(str(error)) from None

    @cached_property
    def items(self) -> list[tuple[Any, ...]]:
        """The structure and the variable of each structure item."""
        return self.rows("cube_structure_item", "CUBE_STRUCTURE_ID", "VARIABLE_ID", required=True)

    @cached_property
    def cubes(self) -> dict[str, list[str]]:
        """The variables of each cube."""
        structures: dict[str, dict[str, None]] = {}
        for structure, variable in self.items:
            if structure and variable:
                structures.setdefault(structure, {})[variable] = None
        cubes = self.rows("cube", "CUBE_ID", "CUBE_STRUCTURE_ID", required=True)
        return {cube: list(structures.get(structure, ())) for cube, structure in cubes if cube}

    @cached_property
    def variables(self) -> list[tuple[Any, ...]]:
        """The id and the domain of each variable."""
        return self.rows("variable", "VARIABLE_ID", "DOMAIN_ID")

    @cached_property
    def members(self) -> list[tuple[Any, ...]]:
        """The id and the code of each member."""
        return self.rows("member", "MEMBER_ID", "CODE")

    @cached_property
    def hierarchies(self) -> list[tuple[Any, ...]]:
        """The id and the domain of each hierarchy."""
        return self.rows("member_hierarchy", "MEMBER_HIERARCHY_ID", "DOMAIN_ID")


def tags_of(
    export: SmcubeExport, concepts: Mapping[str, ConceptEntry], cubes: Sequence[str]
) -> dict[str, list[Tag]]:
    """The concepts of the variables of these cubes, or else of all.

    A concept without `variables` is the variable of its own name.
    """
    for cube in cubes:
        if cube not in export.cubes:
            raise UsageError(f'The export has no cube "{cube}".{suggest(cube, export.cubes)}')
    patterns = {part: [part] for concept in concepts.values() for part in concept.parts}
    patterns |= {name: concept.variables or [name] for name, concept in concepts.items() if not concept.parts}
    meanings = {
        variable: [
            name
            for name, own in patterns.items()
            if any(fnmatchcase(variable.lower(), column.lower()) for column in own)
        ]
        for variable in {variable for variables in export.cubes.values() for variable in variables}
    }
    return {
        cube: [Tag(variable, name) for variable in export.cubes[cube] for name in meanings[variable]]
        for cube in cubes or export.cubes
    }


def survey(
    export: SmcubeExport, concepts: Mapping[str, ConceptEntry], tags: Mapping[str, Sequence[Tag]]
) -> SmcubeDictionary:
    """Count an export's parts, and find the pairs of cubes that share an identifier."""
    warnings: list[str] = []
    keys: list[Key] = []
    for cube, own in tags.items():
        doubts: list[str] = []
        keys += keys_of(cube, own, concepts, lambda column, _: doubts.append(column))  # noqa: B023
        if doubts:
            warnings.append(
                f"{cube} has several variables for more than one part of a composite: {doubts[0]}."
            )
    index = integrability.inverted_index(keys, {})
    holders = {
        name: list(index.get(name, ()))
        if concept.role == "identifier"
        else [cube for cube, own in tags.items() if any(tag.concept == name for tag in own)]
        for name, concept in concepts.items()
    }
    usage = Counter(variable for cube in tags for variable in export.cubes[cube])
    warnings += [
        f"No cube has the concept {name}. Name its variables with variables: [...].{suggest(name, usage)}"
        for name, cubes in holders.items()
        if not cubes
    ]
    if not index:
        likely = [name for name, _ in usage.most_common() if name.endswith("_ID")][:8]
        commonest = f" The commonest that end in _ID: {', '.join(likely)}." if likely else ""
        warnings.append(
            "No cube has an identifier, so none link. Give variables their roles in the model, like "
            f"concepts: {{{likely[0] if likely else 'LEI'}: identifier}}.{commonest}"
        )
    sizes = map(len, (export.cubes, export.items, export.variables, export.members, export.hierarchies))
    cubes, items, variables, members, hierarchies = sizes
    pairs = integrability.integrable(index)
    return SmcubeDictionary(cubes, items, variables, members, hierarchies, holders, pairs, [], warnings)
