"""Find the place on the network that is nearest to a point."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from planner.arrays import Flags
from planner.errors import OffNetworkError
from planner.geometry import locality_order
from planner.graph.places import Place, SnappedPoint
from planner.graph.search_graph import SearchGraph
from planner.kernels.graph.nearest import FAN_OUT, EdgeIndex, nearest_edge, project
from planner.network.core import Network

ANY_EDGE = np.empty(0, np.bool_)
# Two edges between the same nodes are one road if a point on one is this near the other.
_SAME_ROAD_M = 0.05
_AT_NODE_SHARE = 1e-9


class Snapper:
    def __init__(self, network: Network, graph: SearchGraph) -> None:
        self._network, self._graph = network, graph

    def snap(self, lon: float, lat: float, radius_m: float, field: str, allowed: Flags = ANY_EDGE) -> Place:
        """The nearest place, or `OffNetworkError` naming `field`."""
        if place := self.nearest(lon, lat, radius_m, allowed):
            return place
        edge, distance_m = nearest_edge(self.index, lon, lat, allowed)
        if edge < 0:
            raise OffNetworkError(f"{field}: this network has no coordinates, so give a node id")
        advice = "check the point or raise snap_radius_m"
        if abs(lon) <= 90 and self.nearest(lat, lon, radius_m, ANY_EDGE):
            advice = f"lon and lat look swapped: try lon {lat}, lat {lon}"
        raise OffNetworkError(
            f"{field}: no road lies within {radius_m:g} m of lon {lon}, lat {lat} "
            f"(the nearest is about {float(f'{distance_m / 1000:.3g}'):,g} km away); {advice}"
        )

    def each_nearest(self, lon: float, lat: float, radius_m: float, allowed: Flags) -> Iterator[Place]:
        """The nearest place on each road in turn. A junction stands for all the roads that meet there."""
        allowed, graph = allowed.copy(), self._graph
        while place := self.nearest(lon, lat, radius_m, allowed):
            yield place
            allowed[[point.edge for point in place.on_edges]] = False
            if place.node is not None:
                allowed[graph.edges_from[place.node]] = allowed[graph.edges_to[place.node]] = False

    def nearest(self, lon: float, lat: float, radius_m: float, allowed: Flags) -> Place | None:
        edge, distance_m = nearest_edge(self.index, lon, lat, allowed)
        if edge < 0 or distance_m > radius_m:
            return None
        edges = self._network.edges
        tail, head = int(edges.tail[edge]), int(edges.head[edge])
        _, share, segment, along = project(self.index, edge, lon, lat)
        (lon1, lat1), (lon2, lat2) = edges.geometry[edge][segment : segment + 2].tolist()
        eastward = (lon2 - lon1 + 180) % 360 - 180
        point = ((lon1 + along * eastward + 180) % 360 - 180, lat1 + along * (lat2 - lat1))
        if min(share, 1 - share) < _AT_NODE_SHARE:
            return Place(tail if share < 0.5 else head, (), point, distance_m)

        on_edges = []
        for start, end in sorted({(tail, head), (head, tail)}):
            for twin in self._graph.edges_from[start].tolist():
                if (
                    edges.head[twin] == end
                    and len(edges.geometry[twin])
                    and (not len(allowed) or allowed[twin])
                ):
                    gap_m, share, segment, _ = project(self.index, twin, *point)
                    if twin == edge or gap_m < _SAME_ROAD_M:
                        on_edges.append(SnappedPoint(twin, share, segment))
        return Place(None, tuple(on_edges), point, distance_m)

    @cached_property
    def index(self) -> EdgeIndex:
        geometry = self._network.edges.geometry
        edges = np.flatnonzero(geometry.sizes)
        low = np.minimum.reduceat(geometry.values, geometry.first[edges])
        high = np.maximum.reduceat(geometry.values, geometry.first[edges])
        wraps = high[:, 0] - low[:, 0] > 180
        low[wraps, 0], high[wraps, 0] = -180, 180
        order = locality_order((low + high) / 2)
        low, high, levels = low[order], high[order], []
        for _ in range(3):
            levels.append(np.hstack([(low + high) / 2, (high - low) / 2 + 1e-12]))
            starts = np.arange(0, len(low), FAN_OUT)
            low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
        boxes, groups, regions = levels
        return EdgeIndex(
            edges[order].astype(np.int32), boxes, groups, regions, geometry.first, geometry.values
        )
