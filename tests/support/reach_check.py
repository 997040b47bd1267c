"""Check a reach's areas against `route`, on the side streets just inside their edges."""

import numpy as np
import shapely

from planner.assumed import ROAD_CLASSES
from planner.errors import NoRouteError
from planner.units import METRES_PER_DEGREE

JUST_INSIDE_M = 150


def excesses_s(router, query, count, seed=0):
    """For each area, how much longer than its budget `route` takes to each of some such streets."""
    edges, random = router.network.edges, np.random.default_rng(seed)
    lines = edges.geometry.take(np.flatnonzero(edges.road_class == ROAD_CLASSES.index("local")))
    streets = shapely.linestrings(lines.values, indices=np.repeat(np.arange(len(lines)), lines.sizes))
    points = shapely.line_interpolate_point(
        streets, random.uniform(0.05, 0.95, len(streets)), normalized=True
    )
    trip, found = {name: value for name, value in query.items() if name != "budgets_s"}, []
    for area in router.reach(query).polygons.features:
        shape = shapely.geometry.shape(vars(area.geometry))
        assert shape.is_valid
        assert shape.contains(shapely.Point(query["origin"]["lon"], query["origin"]["lat"]))
        inside = points[shapely.contains(shape, points)]
        near_edge = inside[shapely.distance(shape.boundary, inside) < JUST_INSIDE_M / METRES_PER_DEGREE]
        for point in random.permutation(near_edge)[:count]:
            try:
                seconds = router.route(
                    trip | {"destination": {"lon": point.x, "lat": point.y}}
                ).certificate.value
            except NoRouteError:
                seconds = np.inf
            found.append(seconds - area.properties.budget_s)
    return np.array(found)
