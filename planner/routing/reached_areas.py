"""From the times at which edges are entered and left to the areas of a reach."""

import numpy as np

from planner.arrays import Floats, Longs
from planner.graph.access import Access
from planner.graph.places import Place
from planner.network.core import Edges
from planner.routing.isochrones import Raster, TimedRoads, isochrones, sample_roads
from planner.routing.query import Point, ReachQuery
from planner.routing.results import Area, AreaProperties, Areas, MultiPolygon

_FRAMING_M = 100.0  # between the points that tell how far the reach extends; less than a raster's margin


def areas_of(access: Access, query: ReachQuery, origin: Place, times_s: Floats) -> Areas:
    """`times_s` has a row for each edge."""
    network, budgets_s = access.topology.network, sorted(set(query.budgets_s), reverse=True)
    edges, has_line = network.edges, network.edges.geometry.sizes > 0
    asked = [(query.origin.lon, query.origin.lat)] if isinstance(query.origin, Point) else []
    start = np.array([*asked, network.nodes.points[origin.node] if origin.point is None else origin.point])
    is_entered = has_line & (times_s[:, 0] <= budgets_s[0])
    if np.isnan(start).any() or not is_entered.any():
        return Areas("FeatureCollection", [])
    points, seconds = sample_roads(_roads(edges, np.flatnonzero(is_entered), times_s), _FRAMING_M)
    raster = Raster(np.r_[start, points[seconds <= budgets_s[0]]])

    # A trip to a closed road, or to a stub that cannot be reached, ends on a road near by.
    components, lines = access.components, edges.geometry
    is_served = has_line & access.snappable & (components.leads_out | components.is_island)
    drawn = np.flatnonzero(is_served | is_entered)
    ends = lines.values[lines.first[drawn]], lines.values[lines.first[drawn + 1] - 1]
    roads = _roads(edges, drawn[is_entered[drawn] | raster.meets(*ends, edges.length_m[drawn])], times_s)
    features = [
        Area("Feature", AreaProperties(budget_s, query.confidence), MultiPolygon("MultiPolygon", polygons))
        for budget_s, polygons in zip(budgets_s, isochrones(raster, roads, start, budgets_s), strict=True)
    ]
    return Areas("FeatureCollection", features)


def _roads(edges: Edges, numbers: Longs, times_s: Floats) -> TimedRoads:
    """The two directions of a road make one."""
    first, road = edges.roads_of(numbers)
    is_backward = edges.tail[numbers] != edges.tail[numbers[first]][road]
    is_backward |= (edges.tail == edges.head)[numbers] & (np.arange(len(road)) != first[road])  # a loop
    by_direction = np.full((2, len(first), 2), np.inf)
    np.minimum.at(by_direction, (is_backward.astype(int), road), times_s[numbers])
    node_s, own = np.full(max(edges.tail.max(), edges.head.max()) + 1, np.inf), numbers[first]
    np.minimum.at(node_s, edges.head, times_s[:, 1])
    junctions_s = node_s[np.column_stack([edges.tail[own], edges.head[own]])]
    return TimedRoads(edges.geometry.take(own), by_direction[0], by_direction[1], junctions_s)
