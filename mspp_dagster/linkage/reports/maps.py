"""The areas of a stratum, from the GeoJSON file that its concept names."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mspp_dagster.errors import DataError, Problem, suggest
from mspp_dagster.model.linkage.definitions import Semantics
from mspp_dagster.model.linkage.entries import ConceptEntry

if TYPE_CHECKING:
    from numpy.typing import NDArray

_GRID = 700
"""Points are rounded to this many across the map, so that a detailed file makes no larger a page."""


class Area(NamedTuple):
    """The outline of one area of a map, with the stratum's value that it stands for."""

    value: str | None
    name: str | None
    rings: list[list[list[int]]]
    """From the top left. A hole runs the other way round than an outline."""
    middle: tuple[float, float]
    size: float


@dataclass(frozen=True, eq=False)
class Map:
    """The areas of a GeoJSON file, scaled for drawing."""

    description: str
    width: int
    height: int
    areas: list[Area]


def read_map(root: Path, concept: ConceptEntry) -> Map:
    """The map that a concept names. Raises DataError if it cannot be read."""
    path = root / str(concept.map)
    try:
        found = path.stat()
        return _read(path, concept.map_key, (found.st_mtime_ns, found.st_ctime_ns, found.st_size))
    except OSError as error:
        raise DataError(f"{concept.map} cannot be read: {error.strerror}.") from None
    except DataError as error:
        raise DataError(f"{concept.map}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise DataError(f"{concept.map} is not a GeoJSON FeatureCollection with polygons.") from None


def map_warnings(root: Path, semantics: Semantics) -> Iterator[Problem]:
    """A warning for each map that cannot be read. No rate depends on a map, so a bad one stops nothing."""
    for name, place in semantics.maps.items():
        try:
            read_map(root, semantics.concepts[name])
        except DataError as error:
            yield place.problem(f"concept {name}: {error}")


@lru_cache(maxsize=8)
def _read(path: Path, key: str | None, stamp: object) -> Map:
    import numpy as np

    document = json.loads(path.read_bytes())
    features = [
        (feature, list(_rings(feature["geometry"])))
        for feature in document["features"]
        if feature["geometry"]
    ]
    points = np.concatenate([ring for _, rings in features for ring, _ in rings])
    low, high = points.min(0), points.max(0)
    if not np.isfinite(points).all() or not (high > low).all():
        raise ValueError
    in_degrees = bool((np.abs(points).max(0) <= (360, 90)).all())
    stretch = np.array([np.cos(np.radians(low[1] + high[1]) / 2) if in_degrees else 1, -1])
    stretch *= _GRID / np.abs((high - low) * stretch).max()

    def placed(ring: "NDArray[Any]") -> "NDArray[Any]":
        return np.asarray(np.rint((ring - (low[0], high[1])) * stretch), int)

    areas = [
        _area(feature, key, [(placed(ring), is_hole) for ring, is_hole in rings])
        for feature, rings in features
        if rings
    ]
    if all(area.value is None for area in areas):
        known = {name for feature, _ in features for name in feature.get("properties") or {}}
        lack = f'the property "{key}".{suggest(key, known)}' if key else "an id. Name a property as map_key."
        raise DataError(f"no feature has {lack}")
    width, height = placed(np.array([high[0], low[1]])).tolist()
    return Map(str(document.get("description") or ""), width, height, areas)


def _rings(geometry: dict[str, Any]) -> Iterator[tuple["NDArray[Any]", bool]]:
    """Each with whether it is a hole."""
    import numpy as np

    for part in geometry.get("geometries", ()):
        yield from _rings(part)
    if geometry["type"] in ("Polygon", "MultiPolygon"):
        for polygon in (
            [geometry["coordinates"]] if geometry["type"] == "Polygon" else geometry["coordinates"]
        ):
            yield from ((np.array(ring, float)[:, :2], number > 0) for number, ring in enumerate(polygon))


def _area(feature: dict[str, Any], key: str | None, rings: list[tuple["NDArray[Any]", bool]]) -> Area:
    import numpy as np

    kept, largest, size = [], rings[0][0], 0.0
    for ring, is_hole in rings:
        ring = ring[np.append(True, np.diff(ring, axis=0).any(1))]
        signed = float((ring[:-1, 0] * ring[1:, 1] - ring[1:, 0] * ring[:-1, 1]).sum()) / 2
        if signed:
            kept.append((ring if (signed < 0) == is_hole else ring[::-1]).tolist())
        if abs(signed) > size:
            largest, size = ring, abs(signed)
    properties = feature.get("properties") or {}
    value, name = properties.get(key) if key else feature.get("id"), properties.get("name")
    x, y = ((largest.min(0) + largest.max(0)) / 2).tolist()
    return Area(
        None if value is None else str(value), None if name is None else str(name), kept, (x, y), size
    )
