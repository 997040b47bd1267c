"""What tells places of one name apart: the settlement, and a street near by."""

import re
from collections import Counter
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from planner.arrays import Floats
from planner.assumed import ROAD_CLASSES
from planner.geocoding.spelling import key_of, words_of
from planner.network.core import Network
from planner.network.gazetteer import PLACE_KINDS
from planner.units import METRES_PER_DEGREE

# How far a settlement's name holds from its centre, and that of an address's settlement from the address.
_RADIUS_M = {"city": 8000.0, "town": 4000.0, "village": 2000.0, "site": 1200.0, "address": 1200.0}
_SETTLEMENTS_TRIED, _EDGES_TRIED = 12, 200
_LOCAL_STREET_M = 300.0  # a main road is better known than a local street that is this much nearer


def in_metres(points: Floats) -> Floats:
    """In three dimensions, so that distances hold anywhere on the globe."""
    lon, lat = np.radians(points).T
    unit = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
    return np.asarray(np.degrees(unit) * METRES_PER_DEGREE)


class Surroundings:
    def __init__(self, network: Network) -> None:
        places, edges = network.places, network.edges
        kinds = [PLACE_KINDS[kind] for kind in places.kind.tolist()]
        # A million addresses name a few thousand localities.
        spellings = Counter(map(cache(_without_region), places.localities)).most_common()
        usual_spelling = cache(self.usual_spelling)
        self._spellings = {key_of(words_of(name)): name for name, _ in reversed(spellings)}
        told = [
            (row, usual_spelling(locality or name), _RADIUS_M[kind])
            for row, (kind, name, locality) in enumerate(
                zip(kinds, places.names, places.localities, strict=True)
            )
            if (locality if kind in ("site", "address") else kind in _RADIUS_M)
        ]
        self._localities = [(name, radius_m) for _, name, radius_m in told]
        self._locality_tree = _tree(places.points[[row for row, _, _ in told]])
        self._edges = edges
        self._named = np.flatnonzero(np.array(list(map(bool, edges.names))) & (edges.geometry.sizes > 0))
        self._street_tree = _tree(edges.geometry.values[edges.geometry.first[self._named]])

    def usual_spelling(self, locality: str) -> str:
        return self._spellings.get(key_of(words_of(_without_region(locality))), locality)

    def locality(self, point: Floats) -> str | None:
        """The map has no borders, so it is the one that is nearest for its size."""
        near = _nearest(self._locality_tree, point, _SETTLEMENTS_TRIED)
        shares = [(metres / self._localities[row][1], self._localities[row][0]) for metres, row in near]
        share, name = min(shares, default=(np.inf, ""))
        return name if share <= 1 else None

    def street(self, point: Floats, other_than: str) -> str | None:
        edges, local = self._edges, ROAD_CLASSES.index("local")
        near = [
            (metres, self._named[row]) for metres, row in _nearest(self._street_tree, point, _EDGES_TRIED)
        ]
        streets = [
            (metres + _LOCAL_STREET_M * (edges.road_class[edge] == local), edges.names[edge])
            for metres, edge in near
            if edges.names[edge] != other_than
        ]
        return min(streets)[1] if streets else None


def _without_region(locality: str) -> str:
    """Mappers write Columbus, OH and Balzers (FL)."""
    return re.split("[,(]", locality)[0].strip()


def _tree(points: Floats) -> KDTree:
    return KDTree(in_metres(points), balanced_tree=False, compact_nodes=False)


def _nearest(tree: KDTree, point: Floats, count: int) -> list[tuple[float, int]]:
    metres, rows = tree.query(in_metres(point), count)
    return [
        (m, row)
        for m, row in zip(np.ravel(metres).tolist(), np.ravel(rows).tolist(), strict=True)
        if row < tree.n
    ]
