"""The demo's synthetic map: a hexagon for each voivodship, roughly where it lies."""

import json
import math
from collections.abc import Mapping

_ROWS = (
    ("32", "22", "28", "20"),
    ("08", "30", "04", "14"),
    ("02", "10", "26", "06"),
    ("16", "24", "12", "18"),
)
_INDENTS = (0.5, 0, 0.5, 1)


def tile_map(names: Mapping[str, str]) -> bytes:
    corners = [(math.sin(turn * math.pi / 3), math.cos(turn * math.pi / 3)) for turn in range(6, -1, -1)]
    features = []
    for row, (codes, indent) in enumerate(zip(_ROWS, _INDENTS, strict=True)):
        for column, code in enumerate(codes):
            east, north = 15 + (column + indent) * 2.07, 53.7 - row * 1.1
            ring = [[round(east + 1.195 * x, 3), round(north + 0.733 * y, 3)] for x, y in corners]
            geometry = {"type": "Polygon", "coordinates": [ring]}
            features.append(
                {"type": "Feature", "id": code, "properties": {"name": names[code]}, "geometry": geometry}
            )
    description = "Synthetic tiles, not real borders."
    return json.dumps(
        {"type": "FeatureCollection", "description": description, "features": features}
    ).encode()
