"""What the readings of the whole network, of an edge's area and of its neighbours say of that edge."""

import numpy as np
from scipy.sparse import csr_array

from planner.arrays import Ints, Longs, Singles
from planner.live.sums import Sums
from planner.network.core import Network
from planner.network.dynamics import DAYS, POOLS, lasting_excess

_AREA_DEGREES = 0.009  # a kilometre
_WIDE_EXCESS = 0.5  # a jam's excess over this is its own, and is not told to the area or the network


class Pools:
    def __init__(self, network: Network) -> None:
        edges, nodes = network.edges, len(network.nodes.ids)
        tail, head = edges.tail.astype(np.int64), edges.head.astype(np.int64)
        # The edges that lead into an edge or on from it, but not the way back, which is both.
        pairs, pair = np.unique(np.r_[tail * nodes + head, head * nodes + tail], return_inverse=True)
        forward, back = np.split(pair, 2)
        self._links = [
            (1, _groups(head, nodes), tail),
            (1, _groups(tail, nodes), head),
            (-2, _groups(forward, len(pairs)), back),
        ]
        lon, lat = ((network.nodes.points[tail] + network.nodes.points[head]) / 2).T
        self._is_placed = ~np.isnan(lon)
        row = np.floor(lat / _AREA_DEGREES)
        column = np.floor(lon * np.cos(np.radians(row * _AREA_DEGREES)) / _AREA_DEGREES)
        areas, self._area = np.unique(np.nan_to_num(row * 100_000 + column, nan=-1e12), return_inverse=True)
        self._areas = _groups(self._area, len(areas))

    def evidence(self, sums: Sums, edges: Longs | Ints | slice = slice(None)) -> Singles:
        """As `Dynamics.outlook` takes it."""
        own = sums.values.copy()
        own[1, :DAYS] -= own[0, :DAYS] * lasting_excess(self._pooled(own[:, DAYS:], slice(None)))
        return self._pooled(own, edges)

    def _pooled(self, own: Singles, edges: Longs | Ints | slice) -> Singles:
        told = own / np.maximum(own[0], 1)  # each edge has one voice, however often it is read
        by_edge = np.ascontiguousarray(told.reshape(-1, own.shape[2]).T)
        neighbours = sum(sign * (groups @ by_edge)[at[edges]] for sign, groups, at in self._links)
        sums = by_edge[:, own.shape[1] :]
        np.clip(sums, -_WIDE_EXCESS, _WIDE_EXCESS, out=sums)
        by_area = self._areas @ by_edge
        pooled = np.empty((len(POOLS), *own[..., edges].shape), np.float32)
        flat = pooled.reshape(len(POOLS), by_edge.shape[1], -1)
        flat[0] = by_area.sum(axis=0)[:, None]
        flat[1] = by_area[self._area[edges]].T * self._is_placed[edges]
        flat[2] = np.transpose(neighbours)
        pooled[2, 0] = np.maximum(pooled[2, 0], 0)  # against rounding
        pooled[3] = own[..., edges]
        return pooled


def _groups(group: Longs, count: int) -> csr_array:
    """A matrix that sums the edges of each group."""
    return csr_array((np.ones(len(group), np.float32), (group, np.arange(len(group)))), (count, len(group)))
