"""Lines in OSRM's encodings."""

from collections.abc import Sequence

import numpy as np
import polyline

from app.schemas.osrm.options import ShapeOptions
from app.schemas.osrm.replies import Geometry
from planner.guidance.bearings import Line
from planner.routing.results import LineString

_OVERVIEW_PIXELS = 2000  # a simplified line is true to a pixel on a screen this wide


def joined(lines: Sequence[Line]) -> Line:
    """Each begins where the one before it ends."""
    return [lines[0][0], *(point for line in lines for point in line[1:])]


def simplified(line: Line) -> Line:
    import shapely  # slow to import

    tolerance = np.ptp(line, axis=0).max() / _OVERVIEW_PIXELS
    return shapely.get_coordinates(shapely.simplify(shapely.linestrings(line), tolerance)).tolist()


def encoded(line: Line, options: ShapeOptions) -> Geometry:
    if options.geometries == "geojson":
        return LineString("LineString", np.round(line, 6).tolist())
    precision = 6 if options.geometries == "polyline6" else 5
    return polyline.encode([(lon, lat) for lon, lat in line], precision, geojson=True)


def location(point: Sequence[float]) -> list[float]:
    return [round(degrees, 6) for degrees in point]
