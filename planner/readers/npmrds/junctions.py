"""Find the junctions of an NPMRDS segment list, whose ends that meet are seldom drawn at quite one point."""

from collections.abc import Hashable, Sequence

import numpy as np

from planner.arrays import Floats
from planner.geometry import distances_m

_NEAR_M = 20.0
_GAP_M = 100.0  # along one road, where the list lacks the short segment through a junction
_NEIGHBOURS = 12


def junctions_of(points: Floats, ends: Sequence[tuple[int, int]], roads: Sequence[Hashable]) -> list[int]:
    """For each point, the one that stands for its junction.

    `ends` are each segment's two points. `roads` are their roads with their directions, or false.
    """
    junction = list(range(len(points)))
    members, joined = {point: [point] for point in junction}, [set[int]() for _ in junction]
    arriving, leaving = [set[Hashable]() for _ in junction], [set[Hashable]() for _ in junction]
    for (start, end), road in zip(ends, roads, strict=True):
        joined[start].add(end)
        joined[end].add(start)
        if road:
            leaving[start].add(road)
            arriving[end].add(road)

    def goes_on(end: int, start: int) -> bool:
        """Whether a road breaks off at one point, and begins again at the other."""
        return bool((arriving[end] - leaving[end]) & (leaving[start] - arriving[start]))

    for first, second, gap_m in _near_pairs(points):
        kept, merged = sorted((junction[first], junction[second]))
        is_gap = goes_on(kept, merged) or goes_on(merged, kept)
        # A short segment keeps its two ends, and a row of near points does not become one long junction.
        if (
            kept == merged
            or not (is_gap or gap_m <= _NEAR_M)
            or any(junction[other] == kept for other in joined[merged])
        ):
            continue
        if is_gap or distances_m(points[[kept]], points[[merged]])[0] <= 2 * _NEAR_M:
            for point in members[merged]:
                junction[point] = kept
            members[kept] += members.pop(merged)
            joined[kept] |= joined[merged]
            arriving[kept] |= arriving[merged]
            leaving[kept] |= leaving[merged]
    return junction


def _near_pairs(points: Floats) -> list[tuple[int, int, float]]:
    """Of points within a gap of each other, the nearest first."""
    from scipy.spatial import KDTree  # slow to import

    if len(points) < 2:
        return []
    flat = points * np.column_stack(
        [np.full(len(points), np.cos(np.radians(np.median(points[:, 1])))), np.ones(len(points))]
    )
    count = min(_NEIGHBOURS + 1, len(points))
    first, second = np.repeat(np.arange(len(points)), count), KDTree(flat).query(flat, count)[1].ravel()
    gaps_m = distances_m(points[first], points[second])
    order = np.argsort(gaps_m, kind="stable")
    order = order[(gaps_m[order] <= _GAP_M) & (first[order] != second[order])]
    return list(zip(first[order].tolist(), second[order].tolist(), gaps_m[order].tolist(), strict=True))
